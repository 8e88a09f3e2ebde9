"""MapReduce examples. Run one with `minihadoop run NAME IN OUT [ARGS]`."""
