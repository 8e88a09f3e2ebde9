"""Which DataNode holds which replica, as far as their reports and writers' commits tell.

A node's replica of a block is in one of four conditions:

    good       in `block.holders` and `node.good`; served, and counted
    stale      in `bad`; behind the block's generation or length, so never served
    corrupt    in `bad`; served only as a last resort, since readers verify every chunk
    doomed     in `node.doomed`; its deletion has been ordered and not yet confirmed
"""

import logging
from collections.abc import Iterable
from functools import cached_property

from minihadoop.hdfs.namenode.inodes import Block
from minihadoop.hdfs.namenode.namespace import Namespace
from minihadoop.hdfs.protocol import (
    CORRUPT,
    GONE,
    REPLICA,
    Copy,
    Delete,
    LocatedBlock,
    Node,
    Usage,
)

log = logging.getLogger(__name__)


class DataNode:
    def __init__(self, info: Node, usage: Usage, now: float) -> None:
        self.info = info
        self.usage = usage
        self.last_heard = now
        self.alive = True
        self.retiring = False  # being decommissioned: still serves, but no longer counts
        self.good: set[int] = set()
        self.bad: set[int] = set()
        self.doomed: set[int] = set()
        self.receiving: dict[int, float] = {}  # copies under way, and when to give up on them
        self.copy_orders: list[Copy] = []
        self.delete_orders: list[Delete] = []


class ReplicaMap:
    def __init__(self, namespace: Namespace) -> None:
        self.nodes: dict[str, DataNode] = {}
        self.live: list[DataNode] = []
        self.bad: dict[int, dict[DataNode, bool]] = {}  # True if corrupt, False if stale
        self.changed: dict[int, None] = {}  # blocks for the healer to look at, in order
        self.unreported = {block.id for block in namespace.blocks.values() if block.length}
        self._namespace = namespace
        self._vanished: dict[int, set[DataNode]] = {}  # which a commit on its way cannot vouch for

    @cached_property
    def racks(self) -> dict[str, list[DataNode]]:
        """The live nodes of each. Whoever moves a node calls `racks_changed`."""
        racks: dict[str, list[DataNode]] = {}
        for node in self.live:
            racks.setdefault(node.info.rack, []).append(node)
        return racks

    def racks_changed(self) -> None:
        vars(self).pop("racks", None)

    def register(self, info: Node, usage: Usage, report: bytes, now: float) -> DataNode:
        if (old := self.nodes.get(info.name)) and old.alive:
            self.remove(old)
        node = self.nodes[info.name] = DataNode(info, usage, now)
        self.live.append(node)
        self.racks_changed()
        self.update(node, report)
        return node

    def remove(self, node: DataNode) -> None:
        node.alive = False
        self.live.remove(node)
        self.racks_changed()
        for block_id in [*node.good, *node.bad, *node.receiving]:
            self._forget(node, block_id)

    def update(self, node: DataNode, report: bytes) -> None:
        blocks = self._namespace.blocks
        for block_id, generation, length, condition in REPLICA.iter_unpack(report):
            block = blocks.get(block_id)
            node.doomed.discard(block_id)
            if node.receiving.pop(block_id, None):
                self.changed[block_id] = None
            self._vanished.get(block_id, set()).discard(node)
            if condition == GONE:
                self._forget(node, block_id)
                if block and block.being_written:
                    self._vanished.setdefault(block_id, set()).add(node)
            elif block is None:
                self.order_deletion(node, block_id)
            elif generation < block.generation or length < block.length:
                # A report can be older than a commit that vouched for this very replica.
                if block_id not in node.good:
                    self._mark_bad(node, block, corrupt=False)
            elif condition == CORRUPT:
                log.warning("blk_%d on %s is corrupt", block_id, node.info.name)
                self.unreported.discard(block_id)
                self._mark_bad(node, block, corrupt=True)
            else:
                self._mark_good(node, block)

    def commit(self, block: Block, names: list[str]) -> None:
        """The block has grown on these nodes, which leaves every other replica behind."""
        for node in (*block.holders, *self.bad.get(block.id, ())):
            if node.info.name not in names:
                self._mark_bad(node, block, corrupt=False)
        for name in names:
            if (holder := self.nodes.get(name)) and holder.alive and block.id not in holder.doomed:
                known_corrupt = self.bad.get(block.id, {}).get(holder)
                if not known_corrupt and holder not in self._vanished.get(block.id, ()):
                    self._mark_good(holder, block)
        self.changed[block.id] = None

    def drop(self, blocks: Iterable[Block]) -> None:
        """These blocks belong to no file any more."""
        for block in blocks:
            self._vanished.pop(block.id, None)
            self.unreported.discard(block.id)
            self.changed[block.id] = None
            for node in (*block.holders, *self.bad.get(block.id, ())):
                self.order_deletion(node, block.id)

    def order_deletion(self, node: DataNode, block_id: int) -> None:
        self._forget(node, block_id)
        node.doomed.add(block_id)
        known = block_id in self._namespace.blocks
        node.delete_orders.append(
            Delete(block_id, self._namespace.last_stamp if known else 1 << 63)
        )

    def corrupt_holders(self, block: Block) -> list[DataNode]:
        return [node for node, corrupt in self.bad.get(block.id, {}).items() if corrupt]

    def located(self, block: Block) -> LocatedBlock:
        nodes = block.holders or self.corrupt_holders(block)
        return LocatedBlock(
            block.state, [node.info for node in nodes], bool(nodes) and not block.holders
        )

    def _mark_good(self, node: DataNode, block: Block) -> None:
        if block.id in node.bad:
            self._forget(node, block.id)
        if block.id not in node.good:
            node.good.add(block.id)
            block.holders += (node,)
            self.unreported.discard(block.id)
            self.changed[block.id] = None

    def _mark_bad(self, node: DataNode, block: Block, *, corrupt: bool) -> None:
        self._forget(node, block.id)
        node.bad.add(block.id)
        self.bad.setdefault(block.id, {})[node] = corrupt

    def _forget(self, node: DataNode, block_id: int) -> None:
        self.changed[block_id] = None
        node.good.discard(block_id)
        if block := self._namespace.blocks.get(block_id):
            block.holders = tuple(holder for holder in block.holders if holder is not node)
        if block_id in node.bad:
            node.bad.remove(block_id)
            del self.bad[block_id][node]
            if not self.bad[block_id]:
                del self.bad[block_id]
