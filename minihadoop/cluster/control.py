"""A whole cluster on this machine."""

import fcntl
import os
import re
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from minihadoop.cluster.slots import Slot, has_ended, is_dying
from minihadoop.common import keys
from minihadoop.common.config import Config, Settings, checked
from minihadoop.common.errors import MinihadoopError, UsageError
from minihadoop.common.home import CLUSTER_FORMAT, Home
from minihadoop.common.rpc import sockets
from minihadoop.common.rpc.auth import ClusterKey
from minihadoop.common.rpc.client import Client
from minihadoop.web.tokens import token_of

DEFAULT_NODES = 3
MAX_NODES = 200
MASTERS = ("namenode", "jobtracker")
SERVICES = ("secondarynamenode", "web")
WORKERS = ("datanode", "tasktracker")
_START_TIMEOUT = 120
_STOP_TIMEOUT = 10


class DaemonStatus(NamedTuple):
    role: str
    name: str
    host: str
    pid: int | None  # None if it is not running
    address: str
    data_dir: str
    log: str


class Cluster:
    """The cluster whose state is in `home`, by default `$MINIHADOOP_HOME`."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self._home = Home(os.fspath(home) if home else Home.default_path())
        self.home = self._home.path

    @property
    def conf(self) -> Config:
        """The configuration with which clients reach this cluster."""
        return Config.load({keys.HOME.name: self.home})

    def status(self) -> list[DaemonStatus]:
        """Every daemon that the cluster should have."""
        host = os.path.basename(self._home.host_dir)
        return [
            DaemonStatus(
                slot.role, slot.name, host, slot.pid(), address, slot.folder, slot.log_file
            )
            for slot in self._slots(self._home.read_cluster().get("nodes", 0))
            if (address := slot.record().get("address"))
        ]

    def web(self) -> tuple[str, str] | None:
        """The URL of the WebHDFS gateway and the token that it asks for, if it is running."""
        slot = Slot(self._home, "web")
        if not slot.pid():
            return None
        return f"http://{slot.record()['address']}", token_of(ClusterKey.read(self._home.key_file))

    def is_running(self) -> bool:
        return any(slot.pid() for slot in self._existing_slots())

    def start(self, nodes: int | None = None, settings: Settings = ()) -> list[str]:
        """Start whichever daemons are missing, and return their names once the cluster is usable.

        The node count and `settings` are remembered; an empty value forgets a setting.
        """
        if nodes is not None and not 1 <= nodes <= MAX_NODES:
            raise UsageError(f"a local cluster has from 1 to {MAX_NODES} nodes, not {nodes}")
        given = dict(settings)
        changes = checked({name: value for name, value in given.items() if value != ""})
        self._home.create()
        with self._home.exclusively():
            recorded = self._home.read_cluster()
            nodes = nodes or recorded.get("nodes") or DEFAULT_NODES
            kept = {
                name: text
                for name, text in recorded.get("settings", {}).items()
                if name not in given
            }
            _eventually(self._none_is_dying, _STOP_TIMEOUT)
            was_running = self.is_running()
            self._refuse_lost_namenode()
            self._shrink_to(nodes)
            missing = [slot for slot in self._slots(nodes) if slot.pid() is None]
            try:
                self._launch(missing, nodes, kept | changes, masters_may_move=not was_running)
                self._wait_until_usable(nodes)
            except BaseException:
                if not was_running:
                    self._stop(missing)
                raise
        return [slot.name for slot in missing]

    def stop(self) -> list[str]:
        """Stop every daemon and task, and return the daemons' names. The data stays."""
        if not os.path.isdir(self._home.host_dir):
            return []
        with self._home.exclusively():
            return self._stop(self._existing_slots())

    @contextmanager
    def running(self) -> Iterator[Config]:
        """Use the running cluster; if there is none, start one for the length of the block.

        Several commands may borrow it at once, and the last to finish stops it.
        """
        self._home.create()
        borrowed = os.path.join(self._home.host_dir, "borrowed")
        with open(os.path.join(self._home.host_dir, "borrowers.lock"), "ab") as borrowers:
            fcntl.flock(borrowers, fcntl.LOCK_SH)
            try:
                if not self.is_running() or os.path.exists(borrowed):
                    open(borrowed, "wb").close()
                    self.start()
                yield self.conf
            finally:
                with suppress(BlockingIOError, FileNotFoundError):
                    fcntl.flock(borrowers, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    os.unlink(borrowed)
                    self.stop()

    def keep(self) -> None:
        """Let a cluster that `running` started outlive its borrowers."""
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(self._home.host_dir, "borrowed"))

    def _slots(self, nodes: int) -> list[Slot]:
        workers = [f"{role}-{number}" for number in range(1, nodes + 1) for role in WORKERS]
        return [Slot(self._home, name) for name in (*MASTERS, *workers, *SERVICES)]

    def _existing_slots(self) -> list[Slot]:
        names = os.listdir(self._home.host_dir) if os.path.isdir(self._home.host_dir) else []
        pattern = re.compile(rf"{'|'.join(MASTERS + SERVICES)}|({'|'.join(WORKERS)})-[0-9]+")
        return [Slot(self._home, name) for name in sorted(names) if pattern.fullmatch(name)]

    def _none_is_dying(self) -> bool:
        """A daemon that was killed a moment ago still holds its lock and its port."""
        return not any((pid := slot.pid()) and is_dying(pid) for slot in self._existing_slots())

    def _refuse_lost_namenode(self) -> None:
        """Only a new cluster is formatted without being asked."""
        slot = Slot(self._home, "namenode")
        if self._home.has_dfs_state() and not os.path.exists(os.path.join(slot.folder, "VERSION")):
            raise MinihadoopError(
                f"the NameNode's state in {slot.folder} is gone; restore it with `minihadoop "
                "namenode -importCheckpoint`, or start empty with `-format -force`"
            )

    def _shrink_to(self, nodes: int) -> None:
        before = self._home.read_cluster().get("nodes", 0)
        leaving = [slot for slot in self._slots(before) if slot.number > nodes]
        for slot in leaving:
            if any(files for _, _, files in os.walk(os.path.join(slot.folder, "blocks"))):
                raise MinihadoopError(
                    f"this cluster has {before} nodes and {slot.name} holds blocks, so it cannot "
                    f"shrink to {nodes}; set $MINIHADOOP_HOME to another folder for a new cluster"
                )
        self._stop(leaving)

    def _launch(
        self, slots: list[Slot], nodes: int, settings: dict[str, str], *, masters_may_move: bool
    ) -> None:
        if not os.path.exists(self._home.key_file):
            ClusterKey.generate().write(self._home.key_file)
        with ExitStack() as cleanup:
            bound = {}
            for slot in slots:
                may_move = masters_may_move or slot.role not in MASTERS
                chosen = self.conf.updated(settings)[keys.WEB_ADDRESS] if slot.role == "web" else ()
                bound[slot] = cleanup.enter_context(slot.listen(*chosen, may_move=may_move))
                address = "{}:{}".format(*bound[slot].getsockname())
                if slot.role == "namenode":
                    settings[keys.NAMENODE.name] = f"hdfs://{address}"
                elif slot.role == "jobtracker":
                    settings[keys.JOBTRACKER.name] = address
            CLUSTER_FORMAT.write_json(self._home.cluster_file, nodes=nodes, settings=settings)
            _ = self.conf  # a broken site file is named here, once, rather than by every daemon
            if slots:
                _wait_until_serving(self._fork_daemons(bound, cleanup))

    def _fork_daemons(
        self, bound: dict[Slot, socket.socket], cleanup: ExitStack
    ) -> dict[int, Slot]:
        """Returns the pipes on which the daemons will report."""
        command = [sys.executable, "-P", "-m", "minihadoop.cluster.launch", self.home]
        starting, passed = {}, []
        with ExitStack() as handed_over:
            for slot, listening in bound.items():
                ours, theirs = os.pipe()
                cleanup.callback(os.close, ours)
                handed_over.callback(os.close, theirs)
                starting[ours] = slot
                passed += [handed_over.enter_context(listening).fileno(), theirs]
                command.append(f"{slot.name}:{listening.fileno()}:{theirs}")
            launcher = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                pass_fds=passed,
                start_new_session=True,
            )
        if launcher.returncode:
            reason = launcher.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise MinihadoopError(f"cannot start the daemons: {reason}")
        return starting

    def _wait_until_usable(self, nodes: int) -> None:
        from minihadoop.hdfs.protocol import ClientProtocol
        from minihadoop.mapreduce.protocol import JobClientProtocol

        conf, names = self.conf, {slot.node for slot in self._slots(nodes) if slot.node}
        namenode = Client("NameNode", conf[keys.NAMENODE].removeprefix("hdfs://"), conf)
        jobtracker = Client("JobTracker", conf[keys.JOBTRACKER], conf)

        def absent() -> set[str]:
            report = namenode.call(ClientProtocol.report)
            storing = {
                each.node.name for each in report.nodes if each.alive and not report.starting
            }
            computing = {each.name for each in jobtracker.call(JobClientProtocol.trackers)}
            return names - (storing & computing)

        if not _eventually(lambda: not absent(), 3 * conf[keys.DEAD_AFTER]):
            raise MinihadoopError(
                f"{', '.join(sorted(absent()))} did not join; see the logs in {self._home.log_dir}"
            )

    def _stop(self, slots: list[Slot]) -> list[str]:
        running = {slot: pid for slot in slots if (pid := slot.pid())}
        for numbers in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
            for slot in running:
                for number in numbers:
                    slot.signal(number)
            if _eventually(lambda: not any(slot.pid() for slot in running), _STOP_TIMEOUT):
                break
        _eventually(lambda: all(map(has_ended, running.values())), _STOP_TIMEOUT)
        self._remove_local_sockets(slots)
        return [slot.name for slot in running]

    def _remove_local_sockets(self, slots: list[Slot]) -> None:
        """A daemon removes its own, unless it was killed."""
        for slot in slots:
            with suppress(MinihadoopError, OSError, KeyError):
                key = ClusterKey.read(self._home.key_file)
                sockets.remove_local_socket(slot.record()["address"], key)


def _wait_until_serving(starting: dict[int, Slot]) -> None:
    poller, deadline = select.poll(), time.monotonic() + _START_TIMEOUT
    for pipe in starting:
        poller.register(pipe, select.POLLIN)
    while starting:
        events = poller.poll(1000 * max(0, deadline - time.monotonic()))
        if not events:
            slot = next(iter(starting.values()))
            raise MinihadoopError(f"the {slot.name} is still not serving; see {slot.log_file}")
        for pipe, _ in events:
            poller.unregister(pipe)
            slot, word = starting.pop(pipe), os.read(pipe, 4096).decode(errors="replace")
            if word != "ready":
                reason = word or f"see {slot.log_file}"
                raise MinihadoopError(f"the {slot.name} could not start: {reason}")


def _eventually(condition: Callable[[], bool], timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
