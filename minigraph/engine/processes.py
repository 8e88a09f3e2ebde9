"""The master's shell: starts each worker as a process, and moves messages over ZeroMQ.

It blocks on plain sockets. An event loop would triple the cost of a superstep with little work.
"""

import select
import socket
import tempfile
import time
from contextlib import ExitStack, suppress
from typing import NamedTuple

from minigraph.engine.master import Launch, Master
from minigraph.engine.protocol import REPLIES, Hello, RunResult, RunSpec
from minihadoop import Config
from minihadoop.common import keys, pipe, programs, schema
from minihadoop.common.forkserver import Child, ForkServer
from minihadoop.common.rpc.auth import ClusterKey
from minihadoop.common.rpc.mailbox import Mailbox, Sender
from minihadoop.common.rpc.sockets import Peer, remove_local_socket

WORKER_MODULE = "minigraph.engine.worker_process"
_TICK = 0.25


class Briefing(NamedTuple):
    """What a new worker is told over its private pipe."""

    spec: RunSpec
    me: int
    key: ClusterKey
    master: str
    code_folder: str


class WorkerProcesses:
    def __init__(self, spec: RunSpec, forks: ForkServer) -> None:
        self._spec = spec
        self._forks = forks
        self._key = ClusterKey.generate()  # for this run alone
        self._local_sockets = Config(spec.settings)[keys.LOCAL_SOCKETS]
        self._children: dict[int, Child] = {}
        self._senders: dict[int, Sender] = {}

    def drive(self, master: Master) -> RunResult:
        with ExitStack() as cleanup:
            self._mailbox = Mailbox(self._key, REPLIES, bulk=self._local_sockets)
            cleanup.callback(self._mailbox.close)
            self._code = ""
            if sources := self._spec.program.sources:
                self._code = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="minigraph-"))
                programs.write_files(sources, self._code)
            for worker in range(self._spec.workers):
                cleanup.callback(self._end, worker)
            return self._loop(master)

    def _loop(self, master: Master) -> RunResult:
        next_tick = 0.0
        while master.result is None:
            actions, master.actions = master.actions, []
            for action in actions:
                if isinstance(action, Launch):
                    self._launch(action.worker)
                elif action.worker in self._senders:
                    self._senders[action.worker].send(action.round, action.command)
            received = self._mailbox.receive(_TICK)
            if received and (not isinstance(received[1], Hello) or self._greet(received[1])):
                master.receive(*received)
            if master.result is None and (not received or time.monotonic() > next_tick):
                next_tick = time.monotonic() + _TICK
                for worker, child in list(self._children.items()):
                    if _has_closed(child.connection):
                        self._end(worker)
                        master.lost(worker, "died")
                master.tick()
        return master.result

    def _launch(self, worker: int) -> None:
        self._end(worker)
        child = self._children[worker] = self._forks.spawn()
        spec = self._spec._replace(program=self._spec.program._replace(sources={}))
        briefing = Briefing(spec, worker, self._key, self._mailbox.address, self._code)
        with suppress(OSError):  # if it is dead already, the loop will notice
            child.connection.sendall(pipe.framed(schema.pack(briefing)))
        self._mailbox.watch(child.connection)

    def _greet(self, hello: Hello) -> bool:
        """False for the late greeting of a process that has been replaced."""
        child = self._children.get(hello.worker)
        if child is None or child.pid != hello.pid:
            return False
        peer = Peer("worker", hello.address, self._key, self._local_sockets)
        self._senders[hello.worker] = Sender(peer)
        return True

    def _end(self, worker: int) -> None:
        if child := self._children.pop(worker, None):
            self._forks.kill(child)
            self._mailbox.watch(child.connection, watching=False)
            child.connection.close()
        if sender := self._senders.pop(worker, None):
            sender.close()
            remove_local_socket(sender.peer.address, self._key)


def _has_closed(connection: socket.socket) -> bool:
    """Workers never write to their pipe, so it is readable only at its end."""
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    return bool(poller.poll(0))
