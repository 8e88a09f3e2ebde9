"""The NameNode's side of heartbeats: which DataNodes are alive, and what each should do next."""

import functools
import logging
import random
from collections.abc import Callable

from minihadoop.base import keys
from minihadoop.base.config import Config
from minihadoop.base.errors import ProtocolError
from minihadoop.base.events import EVENT
from minihadoop.hdfs.namenode import block_placement
from minihadoop.hdfs.namenode.balancer import plan_moves
from minihadoop.hdfs.namenode.descriptor import DataNodeDescriptor
from minihadoop.hdfs.namenode.inodes import Block
from minihadoop.hdfs.namenode.namespace import Namespace
from minihadoop.hdfs.namenode.replica_map import ReplicaMap
from minihadoop.hdfs.namenode.replication_monitor import ReplicationMonitor
from minihadoop.hdfs.namenode.topology import Topology, names_of
from minihadoop.hdfs.protocol import (
    REPLICA,
    ClusterReport,
    Node,
    NodeReport,
    Orders,
    SafeMode,
    Usage,
    WrongCluster,
)
from minihadoop.runtime.failure_detector import FailureDetector
from minihadoop.runtime.replacement import class_for
from minihadoop.runtime.rpc.wire import Bulk

_HEARTBEATS_BEFORE_REPLICATION = 3  # After a start, a late report can look like a lost replica.
_REQUEUE_SECONDS = 30

log = logging.getLogger(__name__)


class BlockManager:
    """Implements `DataNodeReports`."""

    def __init__(
        self,
        cluster_id: str,
        namespace: Namespace,
        conf: Config,
        clock: Callable[[], float],
        rng: random.Random,
    ) -> None:
        self.replicas = ReplicaMap(namespace, clock)
        self.monitor = class_for(ReplicationMonitor)(namespace, self.replicas, rng)
        self.read_only = False  # This is the safe mode that an administrator enters.
        self._topology = Topology()
        self._cluster_id = cluster_id
        self._namespace = namespace
        self._clock = clock
        self._rng = rng
        self._detector = FailureDetector[str](conf[keys.DEAD_AFTER], clock)
        self._started = self._requeued_at = clock()
        self._replicate_from = self._started + _HEARTBEATS_BEFORE_REPLICATION * conf[keys.HEARTBEAT]

    @property
    def is_awaiting_registrations(self) -> bool:
        """True soon after a start, while a live DataNode might not have registered yet."""
        return self._clock() - self._started < self._detector.timeout

    @property
    def safe_mode(self) -> bool:
        return self.read_only or bool(self.replicas.unreported)

    def cluster_id(self) -> str:
        return self._cluster_id

    def register(self, cluster_id: str, node: Node, usage: Usage, replicas: Bulk) -> None:
        if cluster_id != self._cluster_id:
            log.warning("refused %s, which belongs to cluster %s", node.name, cluster_id)
            raise WrongCluster(
                f"the blocks of {node.name} belong to cluster {cluster_id}, but this NameNode is "
                f"of {self._cluster_id}. They are untouched. Restore that cluster's NameNode "
                "folder, or to let it join empty, move away its own"
            )
        joined = self.replicas.register(node, usage, _entries(replicas.data))
        self._detector.heard_from(node.name)
        self._apply_topology(joined)
        self.monitor.requeue_under_replicated()
        log.log(EVENT, "%s registered with %d good replicas", node.name, len(joined.good))

    def heartbeat(self, name: str, usage: Usage, changes: bytes) -> Orders | None:
        node = self.replicas.nodes.get(name)
        if node is None or not node.alive:
            return None  # This tells the DataNode to register again.
        node.usage = usage
        self._detector.heard_from(name)
        self.replicas.apply_report(node, _entries(changes))
        if self.safe_mode:
            return Orders([], [])
        if changes:
            self._replicate()
        copies, node.copy_orders = node.copy_orders, []
        deletions = self.replicas.take_deletions(node, self._detector.last_heard)
        trims, questions = self.replicas.take_trims(node), self.replicas.take_questions(node)
        return Orders(copies, deletions, trims, questions)

    def tick(self) -> None:
        now = self._clock()
        for name in self._detector.newly_dead():
            node = self.replicas.nodes[name]
            message = "%s is dead, after %.0f s of silence; it held %d replicas"
            log.warning(message, name, self._detector.silence(name), len(node.good))
            self.replicas.mark_dead(node)
        for node in self.replicas.live:
            for block_id in [each for each, limit in node.receiving.items() if limit < now]:
                del node.receiving[block_id]
                self.replicas.changed[block_id] = None
        if self.replicas.unreported and not self.is_awaiting_registrations:
            log.warning("leaving safe mode with %d blocks missing", len(self.replicas.unreported))
            self._stop_waiting_for_reports()
        if now - self._requeued_at > _REQUEUE_SECONDS:  # A full disk may have room again.
            self._requeued_at = now
            self.monitor.requeue_under_replicated()
        if not self.safe_mode:
            self._replicate()

    def leave_safe_mode(self) -> None:
        self.read_only = False
        self._stop_waiting_for_reports()

    def _stop_waiting_for_reports(self) -> None:
        self.replicas.changed.update(dict.fromkeys(self.replicas.unreported))
        self.replicas.unreported.clear()

    def set_topology(self, topology: Topology) -> list[str]:
        """Returns the names in `topology` that match no node."""
        self._topology, nodes = topology, self.replicas.nodes.values()
        for node in nodes:
            self._apply_topology(node)
        self.monitor.requeue_under_replicated()
        known = {name for node in nodes for name in names_of(node.info)}
        return sorted({*topology.racks, *topology.excluded} - known)

    def balance(self, threshold: float) -> int:
        if self.safe_mode:
            raise SafeMode("Name node is in safe mode, so no replica can move")
        live, monitor = self.replicas.live, self.monitor
        self._replicate()
        # While replicas are coming or going, the nodes' figures are not yet fit to plan on.
        if not any(node.receiving or node.pending_deletion for node in live):
            for move in plan_moves(live, self._namespace.blocks, threshold, monitor.is_busy):
                monitor.move(*move, self._clock())
        return sum(len(node.receiving) + len(node.pending_deletion) for node in live)

    def choose_pipeline(
        self, count: int, size: int, writer_node: str, excluded: list[str]
    ) -> list[DataNodeDescriptor]:
        """Chooses up to `count` nodes for a new block, starting with the writer's own."""
        own = self.replicas.nodes.get(writer_node)
        return self._choose(
            [own] if own and _may_join(own, size, excluded) else [], count, size, excluded
        )

    def choose_replacements(
        self, block: Block, count: int, pipeline: list[str], excluded: list[str]
    ) -> list[DataNodeDescriptor]:
        """Chooses up to `count` nodes to join a pipeline. Holders come first: they need no copy."""
        excluded = excluded + [
            node.info.name for node in self.replicas.live if block.id in node.pending_deletion
        ]
        members = [node for name in pipeline if (node := self.replicas.nodes.get(name))]
        holders = [node for node in block.holders if _may_join(node, 0, excluded + pipeline)]
        # A new member needs room for the block so far, and for at least one more byte.
        chosen = self._choose(members + holders, len(members) + count, block.length + 1, excluded)
        return chosen[len(members) :]

    def _choose(
        self, chosen: list[DataNodeDescriptor], count: int, size: int, excluded: list[str]
    ) -> list[DataNodeDescriptor]:
        eligible = functools.partial(_may_join, size=size, excluded=excluded)
        while len(chosen) < count and (
            node := block_placement.choose_next(self.replicas, chosen, eligible, self._rng)
        ):
            chosen.append(node)
        return chosen

    def report(self) -> ClusterReport:
        self.monitor.review(None, delete=self._may_replicate())
        under_replicated = self.monitor.under_replicated
        nodes = [self._describe(node) for _, node in sorted(self.replicas.nodes.items())]
        corrupt = sum(
            bool(self.replicas.corrupt_holders(each)) for each in self.replicas.bad_holders
        )
        missing = sum(not copies for copies in under_replicated.values())
        blocks = len(self._namespace.blocks)
        starting = bool(self.replicas.unreported)
        return ClusterReport(
            self.safe_mode, starting, nodes, blocks, len(under_replicated), corrupt, missing
        )

    def _apply_topology(self, node: DataNodeDescriptor) -> None:
        node.info = node.info._replace(
            rack=self._topology.rack_of(Node(node.info.name, node.info.address))
        )
        self.replicas.racks_changed()
        if node.decommissioning != (decommissioning := self._topology.excludes(node.info)):
            node.decommissioning = decommissioning
            self.replicas.changed.update(dict.fromkeys(node.good))

    def _describe(self, node: DataNodeDescriptor) -> NodeReport:
        status = "Normal"
        if node.decommissioning:
            needed = not node.good.isdisjoint(self.monitor.under_replicated) or any(
                block.id in node.good
                for file in self._namespace.open_files.values()
                for block in file.blocks[-1:]
            )
            status = "Decommission in progress" if needed else "Decommissioned"
        silence = self._detector.silence(node.info.name)
        return NodeReport(node.info, node.alive, node.usage, len(node.good), silence, status)

    def _may_replicate(self) -> bool:
        return not self.safe_mode and self._clock() >= self._replicate_from

    def _replicate(self) -> None:
        if self._may_replicate():
            self.monitor.review()
            self.monitor.order_copies(self._clock())


def _may_join(node: DataNodeDescriptor, size: int, excluded: list[str]) -> bool:
    usable = node.alive and not node.decommissioning and node.info.name not in excluded
    return usable and node.usage.remaining >= size


def _entries(report: bytes | bytearray | memoryview) -> bytes:
    if len(report) % REPLICA.size:
        raise ProtocolError("a block report is cut short")
    return bytes(report)
