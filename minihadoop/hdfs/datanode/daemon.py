"""The DataNode process: serves data, and sends heartbeats, whose replies carry orders."""

import asyncio
import logging
import os
from contextlib import suppress

from minihadoop.base import keys
from minihadoop.base.config import namenode_address
from minihadoop.base.errors import Unreachable
from minihadoop.hdfs.block_tokens import BlockTokenSigner
from minihadoop.hdfs.datanode.guard import DataNodeGuard
from minihadoop.hdfs.datanode.scanner import scan
from minihadoop.hdfs.datanode.service import DataNodeService
from minihadoop.hdfs.datanode.store import ReplicaStore
from minihadoop.hdfs.protocol import (
    DataNodeProtocol,
    DataNodeReports,
    NameNodeStopping,
    Node,
    WrongCluster,
)
from minihadoop.runtime import heartbeats
from minihadoop.runtime.background import Background
from minihadoop.runtime.daemon import Daemon
from minihadoop.runtime.disk_reserve import Ballast
from minihadoop.runtime.rpc.async_client import AsyncClient
from minihadoop.runtime.rpc.gatekeeper import Gatekeeper
from minihadoop.runtime.rpc.server import Server
from minihadoop.runtime.rpc.wire import Bulk
from minihadoop.runtime.transport.sockets import Peer

log = logging.getLogger(__name__)


class DataNode:
    def __init__(self, daemon: Daemon, server: Server) -> None:
        conf = self._conf = daemon.conf
        self._ready = daemon.ready
        self._interval = conf[keys.HEARTBEAT]
        self._node = Node(conf[keys.NODE_NAME], server.address)
        self._store = ReplicaStore(daemon.folder, conf)
        self._ballast = Ballast(os.path.dirname(daemon.folder))
        self.service = DataNodeService(self._store, conf, daemon.key)
        namenode = Peer("NameNode", namenode_address(conf), daemon.key)
        self._namenode = AsyncClient(namenode, conf[keys.DEAD_AFTER])
        self._background = Background()

    async def run(self) -> None:
        self._background.start(scan(self._store, self.service, self._conf))
        self._background.start(self._watch_disk())
        try:
            await heartbeats.run(
                self._register,
                self._heartbeat,
                interval=self._interval,
                news=self.service.has_changes,
                register_after_outage=True,
                outages=(Unreachable, NameNodeStopping),
            )
        except WrongCluster as error:
            raise WrongCluster(f"{error} ({self._store.folder})") from None

    async def _watch_disk(self) -> None:
        while True:
            await asyncio.sleep(self._interval)
            with suppress(OSError):
                await asyncio.to_thread(self._check_disk)

    def _check_disk(self) -> None:
        self._store.measure_disk()
        self._ballast.restore()

    async def _register(self) -> None:
        store = self._store
        theirs = await self._namenode.call(DataNodeReports.cluster_id)
        if store.cluster_id != theirs and not store.replicas:  # An empty node may join any cluster.
            store.join(theirs)
        replicas = Bulk(store.full_report())
        await self._namenode.call(
            DataNodeReports.register, str(store.cluster_id), self._node, store.usage(), replicas
        )
        log.info("registered with %d replicas", len(store.replicas))
        self._ready()

    async def _heartbeat(self) -> bool:
        """Reports what has changed, and starts on the NameNode's orders."""
        usage, changes = self._store.usage(), self._store.take_changes()
        orders = await self._namenode.call(
            DataNodeReports.heartbeat, self._node.name, usage, changes
        )
        if orders is None:
            return False
        for copy in orders.copy:
            self._background.start(self.service.copy(copy))
        for trim in orders.trim:
            self._background.start(self.service.trim(trim))
        for block_id in orders.report:
            self._store.note_change(block_id)
        if orders.delete:
            self.service.delete(orders.delete)
        if self.service.has_open_replicas:
            self._background.start(self.service.close_idle_replicas())
        return True


async def serve(daemon: Daemon) -> None:
    gatekeeper, bulk = Gatekeeper(daemon.conf, daemon.key), daemon.conf[keys.LOCAL_SOCKETS]
    with Server(daemon.listening, daemon.key, gatekeeper, bulk=bulk) as server:
        datanode = DataNode(daemon, server)
        tokens = BlockTokenSigner(daemon.key, daemon.conf[keys.BLOCK_TOKEN_LIFETIME])
        server.serve(DataNodeProtocol, DataNodeGuard(datanode.service, tokens, gatekeeper.namenode))
        await datanode.run()
