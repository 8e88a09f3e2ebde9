"""A worker's process: it waits until a command's parcels have all arrived, then carries it out."""

import gc
import select
import socket
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from typing import Any

from minigraph.engine import protocol
from minigraph.engine.protocol import Alive, Command, Failed, GraphPiece, Hello, Mail, Parcel
from minigraph.engine.worker import Worker
from minigraph.formats.files import File, is_shared
from minigraph.launchers.base import Briefing
from minihadoop import Config, ProgramError
from minihadoop.common import keys, network, pipe, programs, schema
from minihadoop.common.forkserver import end_own_group
from minihadoop.common.rpc.mailbox import Mailbox, Sender
from minihadoop.common.rpc.sockets import Peer
from minihadoop.common.titles import set_title
from minihadoop.fs import locate


class _Process:
    def __init__(self, briefing: Briefing) -> None:
        self._briefing = briefing
        self._conf = Config(briefing.spec.settings)
        kinds = (*protocol.COMMANDS, GraphPiece, Mail)
        host = network.own_address_toward(briefing.master)
        listening = network.listen(host, network.some_of(self._conf[keys.PORTS]))
        self._mailbox = Mailbox(listening, briefing.key, kinds, bulk=self._conf[keys.LOCAL_SOCKETS])
        self._master = self._connect(briefing.master)
        self._peers: dict[int, Sender] = {}
        self._addresses: list[str] = []
        self._parcels: defaultdict[int, list[Parcel]] = defaultdict(list)  # by round
        self._round = 0
        self._worker: Worker | None = None
        self._is_short_of_parcels = False

    def serve(self) -> None:
        self._master.send(0, Hello(self._briefing.me, self._briefing.launch, self._mailbox.address))
        waiting: Command | None = None
        while True:
            if not (received := self._mailbox.receive(60)):
                continue
            round, message = received
            if isinstance(message, GraphPiece | Mail):
                self._parcels[round].append(message)
            else:  # any command still waiting was overtaken by a rollback
                self._round, waiting = round, message
            arrived = len(self._parcels[self._round - 1])
            self._is_short_of_parcels = waiting is not None and arrived < waiting.expect
            if waiting and not self._is_short_of_parcels:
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
            doing = self._worker.doing if self._worker else ""
            if self._is_short_of_parcels:  # they have been sent, so the network has them
                doing = f"waiting for messages from other workers (round {self._round})"
            heartbeats.send(0, Alive(self._briefing.me, doing))
        end_own_group()

    def _carry_out(self, command: Command) -> Any:
        spec, me, code_folder = self._briefing.spec, self._briefing.me, self._briefing.code_folder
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
                    spec, programs.load(spec.program, code_folder), me, self._post, self._file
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

    def _file(self, uri: str) -> File:
        if not self._briefing.relay or is_shared(uri, self._conf):
            return locate(uri, self._conf)
        from minigraph.launchers.relay import RelayedFile

        return RelayedFile(Peer("master", self._briefing.relay, self._briefing.key), uri)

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
