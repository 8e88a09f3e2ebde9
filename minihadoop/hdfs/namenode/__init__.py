"""The NameNode.

`core` decides, and touches no socket, disk or clock. It keeps two kinds of state:

- `namespace`: the tree and each file's blocks. It changes only by applying `edits`, which
  `storage` makes durable as an `image` plus an `edit_log`.
- `replica_map`: which DataNode holds what. It is never stored, since DataNodes report it. `healing`
  compares it with what files ask for, and `block_placement` chooses nodes.

`daemon` is the shell around the core.
"""
