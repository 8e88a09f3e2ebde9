"""The distributed file system.

The NameNode knows the tree and which blocks make each file. DataNodes store the blocks. A client
asks the NameNode *where*, and moves the bytes to and from DataNodes itself.

Three rules keep data safe:

1. The NameNode answers only after the edits that the answer rests on are synced.
2. A block's *generation* and *length* change together, when its writer commits it, and only after
   every node of the pipeline has synced it. Committed bytes never change.
3. A replica is good if its generation and length are at least the block's. A writer takes a new
   generation whenever its pipeline changes, so a node that missed anything falls behind.

HDFS instead has DataNodes agree on the length of a dead writer's block, which can save bytes that
were never synced. We close the file at its last commit, so replicas need no recovery protocol.
"""
