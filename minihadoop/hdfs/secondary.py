"""The SecondaryNameNode. It is no standby: it folds the edit log into a new image, so that the
NameNode restarts quickly, and so happens to hold a recent copy of the namespace."""

import asyncio
import logging
import os
import time

from minihadoop.common import keys, stored
from minihadoop.common.config import Config
from minihadoop.common.daemon import Daemon
from minihadoop.common.errors import MinihadoopError, describe
from minihadoop.common.rpc.client import namenode_client
from minihadoop.common.rpc.server import Server
from minihadoop.common.rpc.wire import Bulk
from minihadoop.hdfs.namenode.storage import Storage
from minihadoop.hdfs.protocol import TRANSFER_PIECE, CheckpointProtocol, SecondaryProtocol

_POLL = 5  # seconds between looks at how long the log has grown
_MOST_BUSY = 0.1  # of the time

log = logging.getLogger(__name__)


class Checkpointer:
    """Implements `SecondaryProtocol`."""

    def __init__(self, folder: str, conf: Config) -> None:
        self._storage = Storage(folder)
        self._namenode = namenode_client(conf)
        self._conf = conf
        self._working = asyncio.Lock()

    async def run(self) -> None:
        period, last = self._conf[keys.CHECKPOINT_PERIOD], None
        while True:
            started = time.monotonic()
            is_due = last is None or started - last >= period
            try:
                await self._checkpoint_after(1 if is_due else self._conf[keys.CHECKPOINT_EDITS])
                last = started if is_due else last
            except (MinihadoopError, OSError) as error:
                log.warning("no checkpoint this time: %s", describe(error))
            await asyncio.sleep(max(min(_POLL, period), (time.monotonic() - started) / _MOST_BUSY))

    async def checkpoint(self) -> int:
        return await self._checkpoint_after(1)

    async def _checkpoint_after(self, edits: int) -> int:
        async with self._working:
            return await asyncio.to_thread(self._merge, edits)

    def _merge(self, edits: int) -> int:
        """Returns the last edit in our copy, which it renews if that is `edits` or more behind."""
        storage = self._storage
        manifest = self._namenode.call(CheckpointProtocol.manifest)
        if storage.is_formatted() and storage.cluster_id() != manifest.cluster_id:
            log.warning(
                "the NameNode is of a new cluster; the old copy is in %s", storage.set_aside()
            )
        if (
            storage.is_formatted()
            and 0 <= manifest.txid - (ours := storage.txids("fsimage")[-1]) < edits
        ):
            return ours
        self._namenode.call(CheckpointProtocol.roll_edit_log)
        manifest = self._namenode.call(CheckpointProtocol.manifest)
        if manifest.image not in storage.txids("fsimage"):
            self._download("fsimage", manifest.image)
        for first in manifest.segments:
            self._download("edits", first)
        namespace = storage.load()
        storage.save_image(namespace)
        storage.join(manifest.cluster_id)
        if namespace.txid > manifest.image:
            self._upload(namespace.txid)
        log.info("made a checkpoint as of edit %d", namespace.txid)
        return namespace.txid

    def _download(self, kind: str, txid: int) -> None:
        with stored.replacing(self._storage.path(kind, txid)) as file:
            while piece := self._namenode.call(
                CheckpointProtocol.read_file, kind, txid, file.tell()
            ).data:
                file.write(piece)

    def _upload(self, txid: int) -> None:
        with open(self._storage.path("fsimage", txid), "rb") as file:
            size = os.path.getsize(file.name)
            for offset in range(0, size, TRANSFER_PIECE):
                piece = Bulk(file.read(TRANSFER_PIECE))
                is_last = offset + TRANSFER_PIECE >= size
                self._namenode.call(CheckpointProtocol.put_image, txid, offset, piece, is_last)


async def serve(daemon: Daemon) -> None:
    checkpointer = Checkpointer(daemon.folder, daemon.conf)
    with Server(daemon.listening, daemon.key) as server:
        server.serve(SecondaryProtocol, checkpointer)
        daemon.ready()
        await checkpointer.run()
