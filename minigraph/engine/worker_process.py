"""A worker's process: it waits until a command's parcels have all arrived, then carries it out."""

import gc
import os
import select
import socket
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from typing import Any

from minigraph.engine import protocol
from minigraph.engine.processes import Briefing
from minigraph.engine.protocol import Alive, Command, Failed, GraphPiece, Hello, Mail, Parcel
from minigraph.engine.worker import Worker
from minihadoop import Config, ProgramError
from minihadoop.common import keys, pipe, programs, schema
from minihadoop.common.forkserver import end_own_group
from minihadoop.common.rpc.mailbox import Mailbox, Sender
from minihadoop.common.rpc.sockets import Peer
from minihadoop.common.titles import set_title


class _Process:
    def __init__(self, briefing: Briefing) -> None:
        self._briefing = briefing
        self._conf = Config(briefing.spec.settings)
        kinds = (*protocol.COMMANDS, GraphPiece, Mail)
        self._mailbox = Mailbox(briefing.key, kinds, bulk=self._conf[keys.LOCAL_SOCKETS])
        self._master = self._connect(briefing.master)
        self._peers: dict[int, Sender] = {}
        self._addresses: list[str] = []
        self._parcels: defaultdict[int, list[Parcel]] = defaultdict(list)  # by round
        self._round = 0
        self._worker: Worker | None = None

    def serve(self) -> None:
        self._master.send(0, Hello(self._briefing.me, os.getpid(), self._mailbox.address))
        waiting: Command | None = None
        while True:
            if not (received := self._mailbox.receive(60)):
                continue
            round, message = received
            if isinstance(message, GraphPiece | Mail):
                self._parcels[round].append(message)
            else:  # any command still waiting was overtaken by a rollback
                self._round, waiting = round, message
            if waiting and len(self._parcels[self._round - 1]) >= waiting.expect:
                reply = self._carry_out(waiting)
                with suppress(OSError, ValueError):
                    sys.stdout.flush()
                self._master.send(self._round, reply)
                waiting = None

    def keep_in_touch(self, master: socket.socket) -> None:
        """On a thread, so that a long superstep is no silence. The master's end is ours too."""
        heartbeats = self._connect(self._briefing.master)
        interval = min(self._conf[keys.HEARTBEAT], self._conf[keys.DEAD_AFTER] / 4) / 2
        while not select.select([master], [], [], interval)[0]:
            heartbeats.send(0, Alive(self._briefing.me, self._worker.doing if self._worker else ""))
        end_own_group()

    def _carry_out(self, command: Command) -> Any:
        spec, me, _, _, code_folder = self._briefing
        parcels = self._parcels[self._round - 1]
        for finished in [round for round in self._parcels if round < self._round]:
            del self._parcels[finished]
        if isinstance(command, protocol.Start):
            self._addresses = command.peers
            while self._peers:
                self._peers.popitem()[1].close()
        try:
            if self._worker is None:
                self._worker = Worker(
                    spec, programs.load(spec.program, code_folder), me, self._post
                )
            return self._worker.handle(command, parcels)
        except BaseException as error:
            if self._worker:
                return self._worker.failure(error, code_folder)
            text = programs.user_traceback(error, spec.program, code_folder)
            return Failed(me, ProgramError.__name__, f"worker {me + 1} failed to start:\n{text}")

    def _post(self, worker: int, parcel: Parcel) -> None:
        if worker == self._briefing.me:
            self._parcels[self._round].append(parcel)
            return
        if worker not in self._peers:
            self._peers[worker] = self._connect(self._addresses[worker])
        self._peers[worker].send(self._round, parcel)

    def _connect(self, address: str) -> Sender:
        return Sender(Peer("worker", address, self._briefing.key, self._conf[keys.LOCAL_SOCKETS]))


def main(master: socket.socket) -> None:
    if (message := pipe.receive(master)) is None:
        return
    briefing = schema.unpack(Briefing, message)
    set_title(f"graph-worker-{briefing.me + 1}")
    gc.set_threshold(100_000)  # a superstep makes millions of objects and hardly any cycles
    process = _Process(briefing)
    threading.Thread(target=process.keep_in_touch, args=(master,), daemon=True).start()
    process.serve()
