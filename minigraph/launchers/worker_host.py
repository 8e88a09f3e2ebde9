"""Workers on another host than their master's, which must not outlive it."""

import socket
import time
from collections.abc import Callable
from contextlib import closing

import zmq

from minigraph.launchers.base import Briefing
from minigraph.launchers.local import LocalLauncher
from minihadoop import Config, MinihadoopError
from minihadoop.common import keys
from minihadoop.common.errors import describe
from minihadoop.common.rpc.sockets import Connection, Peer
from minihadoop.common.setting_types import host_and_port

_TICK = 0.02


class WorkerHost(LocalLauncher):
    def __init__(self, briefing: Briefing, settings: dict[str, str]) -> None:
        """`settings` are this host's own, and replace those of the master's machine."""
        patience = Config(briefing.spec.settings)[keys.DEAD_AFTER]
        try:
            socket.create_connection(host_and_port(briefing.master), patience).close()
        except OSError as error:
            raise MinihadoopError(
                f"it cannot connect back to the master at {briefing.master} ({describe(error)}); "
                "`minihadoop doctor` looks for the cause"
            ) from None
        super().__init__(briefing.key)
        self._settings = settings
        master = Peer("master", briefing.master, briefing.key)
        self._lifeline = Connection(master, zmq.PUSH, silence=patience)
        self._cleanup.callback(self._lifeline.close)

    def launch(self, briefing: Briefing) -> None:
        spec = briefing.spec._replace(settings=briefing.spec.settings | self._settings)
        self.start([briefing._replace(spec=spec)], None)

    def has_lost_master(self) -> bool:
        return self._lifeline.failure() is not None


def look_after(briefing: Briefing, settings: dict[str, str], tick: Callable[[], None]) -> None:
    """Runs one worker until its master goes away, and fails if the worker does."""
    with closing(WorkerHost(briefing, settings)) as host:
        host.launch(briefing)
        while not host.has_lost_master():
            if host.losses():
                raise MinihadoopError(f"the process of worker {briefing.me + 1} died")
            tick()
            time.sleep(_TICK)
