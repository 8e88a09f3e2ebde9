"""Vertex programs. Run one with `start-graphlite NAME IN OUT [ARGS]`."""
