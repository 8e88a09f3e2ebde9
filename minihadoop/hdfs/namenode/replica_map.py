"""Which DataNode holds which replica, as far as their reports and writers' commits tell.

Every change of a replica's state goes through the table `TRANSITIONS`. A replica is ABSENT, GOOD,
STALE (behind its block), CORRUPT, or PENDING (its deletion is decided, and not yet confirmed).

A deletion cannot be undone, so it is checked again when it leaves with a heartbeat's reply. The
replicas that are to remain must still be good, and their nodes must have been heard from since the
decision. A DataNode in turn obeys an order before it sends its next report.
"""

import enum
import logging
from collections.abc import Callable, Iterable
from functools import cached_property

from minihadoop.hdfs import protocol
from minihadoop.hdfs.namenode.descriptor import DataNodeDescriptor, QueuedDeletion, ReplicaState
from minihadoop.hdfs.namenode.inodes import Block
from minihadoop.hdfs.namenode.namespace import Namespace
from minihadoop.hdfs.protocol import Delete, LocatedBlock, Node, Trim, Usage

log = logging.getLogger(__name__)


class Event(enum.StrEnum):
    REPORTED_INTACT = enum.auto()
    REPORTED_BEHIND = enum.auto()  # Its generation or length is less than the block's.
    CONFIRMED_BEHIND = enum.auto()  # It is behind in a report that was asked for after the commit.
    REPORTED_CORRUPT = enum.auto()
    REPORTED_GONE = enum.auto()
    IN_COMMIT = enum.auto()  # The writer's commit names this node.
    MISSED_COMMIT = enum.auto()  # The block has grown, and the commit does not name this node.
    DELETION_DECIDED = enum.auto()
    NODE_DIED = enum.auto()


ABSENT, GOOD, STALE, CORRUPT, PENDING = ReplicaState

# Each row is an event, each column a present state, and each entry the next state.
# - A GOOD replica stays good when it is reported behind, because a report can be older than the
#   commit that named the node. But a late commit can also be older than a report. So if no report
#   confirms a commit, we ask the node, and its answer decides.
# - A report replaces PENDING, because it shows what is really there. The monitor then decides anew.
# - PENDING survives the node's death, because the node may have had the order, and obey it yet.
# fmt: off
TRANSITIONS = {
    event: dict(zip(ReplicaState, row, strict=True)) for event, row in {
        # The present state is:  ABSENT   GOOD     STALE    CORRUPT  PENDING
        Event.REPORTED_INTACT:  (GOOD,    GOOD,    GOOD,    GOOD,    GOOD),
        Event.REPORTED_BEHIND:  (STALE,   GOOD,    STALE,   STALE,   STALE),
        Event.CONFIRMED_BEHIND: (STALE,   STALE,   STALE,   STALE,   STALE),
        Event.REPORTED_CORRUPT: (CORRUPT, CORRUPT, CORRUPT, CORRUPT, CORRUPT),
        Event.REPORTED_GONE:    (ABSENT,  ABSENT,  ABSENT,  ABSENT,  ABSENT),
        Event.IN_COMMIT:        (GOOD,    GOOD,    GOOD,    CORRUPT, PENDING),
        Event.MISSED_COMMIT:    (ABSENT,  STALE,   STALE,   STALE,   PENDING),
        Event.DELETION_DECIDED: (PENDING, PENDING, PENDING, PENDING, PENDING),
        Event.NODE_DIED:        (ABSENT,  ABSENT,  ABSENT,  ABSENT,  PENDING),
    }.items()
}
# fmt: on

_ANY_GENERATION = 1 << 63


class ReplicaMap:
    def __init__(self, namespace: Namespace, clock: Callable[[], float]) -> None:
        self.nodes: dict[str, DataNodeDescriptor] = {}
        self.live: list[DataNodeDescriptor] = []
        self.bad_holders: dict[int, list[DataNodeDescriptor]] = {}  # See also `Block.holders`.
        self.changed: dict[int, None] = {}  # These blocks await the monitor's review, in order.
        # No DataNode has reported these blocks since the NameNode started.
        self.unreported = {block.id for block in namespace.blocks.values() if block.length}
        self._namespace = namespace
        self._clock = clock
        # These nodes reported an open block deleted. A later commit must not mark them as holders.
        self._reported_gone: dict[int, set[str]] = {}
        # These nodes were given a block to write, and may have bytes that they have not reported.
        self._expected: dict[int, set[str]] = {}

    @cached_property
    def racks(self) -> dict[str, list[DataNodeDescriptor]]:
        """The live nodes of each rack. Whoever moves a node must call `racks_changed`."""
        racks: dict[str, list[DataNodeDescriptor]] = {}
        for node in self.live:
            racks.setdefault(node.info.rack, []).append(node)
        return racks

    def racks_changed(self) -> None:
        vars(self).pop("racks", None)

    def register(self, info: Node, usage: Usage, report: bytes) -> DataNodeDescriptor:
        """Replaces whatever was known about the node by its full block report."""
        if (old := self.nodes.get(info.name)) and old.alive:
            self.mark_dead(old)
        node = self.nodes[info.name] = DataNodeDescriptor(info, usage)
        node.unconfirmed_deletions = old.pending_deletion if old else set()
        # Its disk may be new, so only its report proves a replica of an open block. That holds for
        # every open block, because the NameNode forgets their pipelines when it restarts.
        for file in self._namespace.open_files.values():
            for block in file.blocks[-1:]:
                self._reported_gone.setdefault(block.id, set()).add(info.name)
        self.live.append(node)
        self.racks_changed()
        self.apply_report(node, report)
        return node

    def mark_dead(self, node: DataNodeDescriptor) -> None:
        node.alive = False
        self.live.remove(node)
        self.racks_changed()
        for block_id in [*node.good, *node.bad]:
            self._apply(Event.NODE_DIED, node, block_id)
        self.changed.update(dict.fromkeys(node.receiving))

    def apply_report(self, node: DataNodeDescriptor, report: bytes) -> None:
        blocks = self._namespace.blocks
        for block_id, generation, length, condition in protocol.REPLICA.iter_unpack(report):
            block = blocks.get(block_id)
            node.queued_deletions.pop(block_id, None)
            if node.receiving.pop(block_id, None):
                self.changed[block_id] = None
            if block_id in self._reported_gone:
                self._reported_gone[block_id].discard(node.info.name)
            is_trimmed = self._namespace.has_quotas or (block and block.file.truncations)
            if block and length > block.length and is_trimmed:
                node.overlong[block_id] = length
            if condition == protocol.GONE:
                self._apply(Event.REPORTED_GONE, node, block_id)
                if block and block.being_written:
                    self._reported_gone.setdefault(block_id, set()).add(node.info.name)
            elif block is None:
                self.order_deletion(node, block_id)
            elif generation < block.generation or length < block.length:
                is_answer = block_id in node.questioned
                event = Event.CONFIRMED_BEHIND if is_answer else Event.REPORTED_BEHIND
                self._apply(event, node, block_id)
            elif condition == protocol.CORRUPT:
                log.warning("blk_%d on %s is corrupt", block_id, node.info.name)
                self.unreported.discard(block_id)
                self._apply(Event.REPORTED_CORRUPT, node, block_id)
            else:
                node.unproven.discard(block_id)
                self._apply(Event.REPORTED_INTACT, node, block_id)

    def expect(self, block: Block, nodes: list[DataNodeDescriptor]) -> None:
        """Notes that a writer may be about to write the block to these nodes."""
        self._expected.setdefault(block.id, set()).update(node.info.name for node in nodes)

    def finish_writing(self, block: Block) -> None:
        self._expected.pop(block.id, None)
        self._reported_gone.pop(block.id, None)
        self.changed[block.id] = None

    def commit(self, block: Block, names: list[str], *, has_grown: bool) -> None:
        """The named nodes have synced the block. If it has grown, every other replica is stale."""
        for node in (*block.holders, *self.bad_holders.get(block.id, ())):
            if has_grown and node.info.name not in names:
                self._apply(Event.MISSED_COMMIT, node, block.id)
        for name in names:
            is_gone = name in self._reported_gone.get(block.id, ())
            if (holder := self.nodes.get(name)) and holder.alive and not is_gone:
                self._apply(Event.IN_COMMIT, holder, block.id)
                holder.unproven.add(block.id)
                holder.questioned.discard(block.id)
        self.changed[block.id] = None
        if not block.being_written:
            self.finish_writing(block)

    def drop(self, blocks: Iterable[Block]) -> None:
        """Orders the deletion of all replicas of these blocks, which belong to no file any more."""
        for block in blocks:
            expected = (self.nodes[name] for name in sorted(self._expected.get(block.id, ())))
            self.finish_writing(block)
            self.unreported.discard(block.id)
            for node in (*block.holders, *self.bad_holders.get(block.id, ()), *expected):
                self.order_deletion(node, block.id)

    def order_deletion(self, node: DataNodeDescriptor, block_id: int) -> None:
        block = self._namespace.blocks.get(block_id)
        node.queued_deletions[block_id] = QueuedDeletion(
            self._clock(), node.state_of(block_id), block.state if block else None
        )
        node.unconfirmed_deletions.discard(block_id)
        self._apply(Event.DELETION_DECIDED, node, block_id)

    def take_deletions(
        self, node: DataNodeDescriptor, last_heard: Callable[[str], float]
    ) -> list[Delete]:
        """Returns the orders that are safe to give now, and cancels those that are now unsafe."""
        orders = []
        for block_id, queued in list(node.queued_deletions.items()):
            if (block := self._namespace.blocks.get(block_id)) is None:
                orders.append(Delete(block_id, _ANY_GENERATION))
            elif len(block.holders) < block.file.replication or block.being_written:
                self._apply(_event_that_cancels(queued, block), node, block_id)
            elif all(last_heard(each.info.name) >= queued.decided_at for each in block.holders):
                # If a writer reopens the replica, it gets a newer generation, and so is spared.
                orders.append(Delete(block_id, self._namespace.last_stamp))
            else:
                continue
            del node.queued_deletions[block_id]
        return orders

    def take_questions(self, node: DataNodeDescriptor) -> list[int]:
        """Returns the replicas that a commit has named, and that no report has shown since."""
        node.questioned, node.unproven = node.unproven & node.good, set()
        return sorted(node.questioned)

    def note_truncation(self, block: Block, former_length: int) -> None:
        for node in block.holders:
            node.overlong[block.id] = former_length

    def take_trims(self, node: DataNodeDescriptor) -> list[Trim]:
        """While a block is being written, its replicas are rightly ahead of it."""
        orders = []
        for block_id, length in list(node.overlong.items()):
            if (block := self._namespace.blocks.get(block_id)) and length > block.length:
                if block.being_written:
                    continue
                orders.append(Trim(block_id, self._namespace.last_stamp, block.length))
            del node.overlong[block_id]
        return orders

    def with_unconfirmed_deletion(self, block: Block) -> DataNodeDescriptor | None:
        """Finds a holder that was told to delete the block, and registered without confirming."""
        holders = (node for node in block.holders if block.id in node.unconfirmed_deletions)
        return next(holders, None)

    def corrupt_holders(self, block_id: int) -> list[DataNodeDescriptor]:
        holders = self.bad_holders.get(block_id, ())
        return [node for node in holders if node.state_of(block_id) is CORRUPT]

    def located(self, block: Block) -> LocatedBlock:
        nodes = block.holders or self.corrupt_holders(block.id)
        is_corrupt = bool(nodes) and not block.holders
        return LocatedBlock(block.state, [node.info for node in nodes], is_corrupt)

    def _apply(self, event: Event, node: DataNodeDescriptor, block_id: int) -> None:
        before = node.state_of(block_id)
        if (after := TRANSITIONS[event][before]) is before:
            return
        self.changed[block_id] = None
        block = self._namespace.blocks.get(block_id)
        if before is GOOD:
            node.good.remove(block_id)
            if block:
                block.holders = tuple(holder for holder in block.holders if holder is not node)
        elif before is PENDING:
            node.pending_deletion.remove(block_id)
        elif before is not ABSENT:
            del node.bad[block_id]
            self.bad_holders[block_id].remove(node)
            if not self.bad_holders[block_id]:
                del self.bad_holders[block_id]
        if after is GOOD:
            assert block
            node.good.add(block.id)
            block.holders += (node,)
            self.unreported.discard(block_id)
        elif after is PENDING:
            node.pending_deletion.add(block_id)
        elif after is not ABSENT:
            node.bad[block_id] = after
            self.bad_holders.setdefault(block_id, []).append(node)


def _event_that_cancels(cancelled: QueuedDeletion, block: Block) -> Event:
    """A cancelled deletion is treated as a report of the replica as we last knew it."""
    if cancelled.earlier_state is GOOD and cancelled.earlier_block == block.state:
        return Event.REPORTED_INTACT
    return Event.REPORTED_CORRUPT if cancelled.earlier_state is CORRUPT else Event.REPORTED_BEHIND
