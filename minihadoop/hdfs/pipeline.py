"""Writes one block through a chain of DataNodes, and goes on without any that fail."""

from collections import deque
from collections.abc import Callable

from minihadoop.common.errors import MinihadoopError, describe
from minihadoop.common.rpc.client import Channel, Pending
from minihadoop.common.rpc.wire import Buffer, Bulk
from minihadoop.hdfs import checksums
from minihadoop.hdfs.protocol import (
    Commit,
    DataNodeProtocol,
    LocatedBlock,
    Packet,
    PipelineFault,
)
from minihadoop.hdfs.transfer import WINDOW, DataNodes

Recover = Callable[[LocatedBlock, PipelineFault], LocatedBlock]
"""Given the block as far as it is acknowledged, and who failed, says how to go on."""


class Pipeline:
    def __init__(self, start: LocatedBlock, datanodes: DataNodes, recover: Recover) -> None:
        self.length = start.block.length  # bytes sent
        self._acknowledged, self._nodes, _ = start
        self._datanodes = datanodes
        self._recover = recover
        self._unacknowledged: deque[Packet] = deque()  # kept to be sent again after a failure
        self._calls: deque[Pending[PipelineFault | None]] = deque()
        self._channel: Channel | None = None

    def send(self, data: Buffer, *, sync: bool = False, last: bool = False) -> None:
        """Send the block's next bytes. With `sync`, return only when all nodes have synced."""
        sums = checksums.compute(data, self.length)
        self._unacknowledged.append(Packet(0, 0, self.length, Bulk(data), sums, sync, last))
        self.length += len(data)
        while fault := self._advance(until_empty=sync):
            self.close()
            so_far = LocatedBlock(self._acknowledged, self._nodes)
            self._acknowledged, self._nodes, _ = self._recover(so_far, fault)

    def commit(self) -> Commit:
        return Commit(self._acknowledged, [node.name for node in self._nodes])

    def close(self) -> None:
        if self._channel:
            self._channel.close()
        self._channel = None
        self._calls.clear()

    def _advance(self, *, until_empty: bool) -> PipelineFault | None:
        """Send what is unsent, then collect acknowledgements until the window has room."""
        first, *downstream = self._nodes
        block_id, generation, _ = self._acknowledged
        try:
            self._channel = self._channel or self._datanodes.channel(first, len(downstream))
            while len(self._calls) < len(self._unacknowledged):
                packet = self._unacknowledged[len(self._calls)]
                packet = packet._replace(block_id=block_id, generation=generation)
                self._calls.append(self._channel.send(DataNodeProtocol.write, packet, downstream))
            while self._calls and (until_empty or self.length - self._acknowledged.length > WINDOW):
                if fault := self._channel.result(self._calls.popleft()):
                    return fault
                done = self._unacknowledged.popleft()
                length = done.offset + len(done.data.data)
                self._acknowledged = self._acknowledged._replace(length=length)
        except (MinihadoopError, OSError) as error:
            return PipelineFault(first.name, describe(error))
        return None
