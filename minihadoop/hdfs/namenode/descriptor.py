"""What the NameNode knows about one DataNode. None of it is stored, since the node reports it."""

import enum
from typing import NamedTuple

from minihadoop.hdfs.protocol import BlockState, Copy, Node, Usage


class ReplicaState(enum.StrEnum):
    """The state of one node's replica of one block. `replica_map` has the transitions."""

    ABSENT = enum.auto()
    GOOD = enum.auto()  # Only good replicas are counted, and normally only they are read.
    STALE = enum.auto()  # It is behind the block's generation or length, so it is never read.
    CORRUPT = enum.auto()  # It is read only if no good one is left. Readers verify every chunk.
    PENDING_DELETION = enum.auto()  # Its deletion has been decided, and not yet confirmed.


class QueuedDeletion(NamedTuple):
    """A deletion that the DataNode has not been told of yet, so that it can still be cancelled."""

    decided_at: float
    earlier_state: ReplicaState
    earlier_block: BlockState | None  # This is None if the block itself has been deleted.


class DataNodeDescriptor:
    def __init__(self, info: Node, usage: Usage) -> None:
        self.info = info
        self.usage = usage
        self.alive = True
        self.decommissioning = False  # If True, its replicas are read, but no longer counted.
        # These hold the ids of the node's replicas, by state.
        self.good: set[int] = set()
        self.bad: dict[int, ReplicaState] = {}  # Each is stale or corrupt.
        self.pending_deletion: set[int] = set()
        self.unproven: set[int] = set()  # A commit has named these, and no report has since.
        self.questioned: set[int] = set()  # We have asked the node about these unproven replicas.
        self.receiving: dict[int, float] = {}  # This has the deadline of each copy under way.
        self.overlong: dict[int, int] = {}  # These replicas have had more bytes than their blocks.
        self.copy_orders: list[Copy] = []
        self.queued_deletions: dict[int, QueuedDeletion] = {}
        # These deletions were still pending when the node registered again.
        self.unconfirmed_deletions: set[int] = set()

    def state_of(self, block_id: int) -> ReplicaState:
        if block_id in self.good:
            return ReplicaState.GOOD
        if block_id in self.pending_deletion:
            return ReplicaState.PENDING_DELETION
        return self.bad.get(block_id, ReplicaState.ABSENT)
