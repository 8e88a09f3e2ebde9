"""A cluster across hosts. Each command opens a session to every host, and talks to its `agent`.

Nothing is assumed about disks. Each host is sent the key and the configuration, and keeps its
state under its own name, so it makes no difference whether homes are shared.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from minihadoop.cluster.daemons import DaemonStatus
from minihadoop.cluster.roster import Roster
from minihadoop.cluster.site import (
    Logs,
    PartialCluster,
    Report,
    Site,
    StartOptions,
    Survey,
    forget_cluster,
)
from minihadoop.cluster.ssh.hosts import Host
from minihadoop.cluster.ssh.session import Session, on_each
from minihadoop.common import keys
from minihadoop.common.config import read_site_files
from minihadoop.common.errors import MinihadoopError, UsageError
from minihadoop.common.home import CLUSTER_FORMAT, Home
from minihadoop.hdfs.namenode.topology import Topology

T = TypeVar("T")


class Lab(Site):
    def __init__(self, home: Home, report: Report, roster: Roster) -> None:
        super().__init__(home, report)
        self.roster = roster
        self.settings = home.recorded_settings()

    def start(self, options: StartOptions, only: Host | None = None) -> list[str]:
        from minihadoop.cluster.lab_start import LabStart

        if options.nodes is not None:
            raise UsageError("--nodes is for one machine; a lab has a node on each of conf/workers")
        self.home.create()
        with self.home.exclusively("lab"):
            self.settings = self.remembered(options.settings)
            return LabStart(self, options, [only] if only else self.roster.active()).run()

    def stop(self) -> list[str]:
        stopped, problems = [], {}
        for host, outcome in self.each(self.roster.everyone(), lambda s: s.call("stop", None)):
            if not isinstance(outcome, MinihadoopError):
                stopped += [f"{host.label}/{name}" for name in outcome]
                if outcome or host in self.roster.members():
                    self.report(host.label, f"stopped {', '.join(outcome) or 'nothing'}")
            elif host.label in self.roster.started and host in self.roster.members():
                problems[host.label] = self.failed(host, outcome)
        PartialCluster.check(problems, "daemons may still be running")
        return stopped

    def restart(self, node: str, options: StartOptions) -> list[str]:
        host = self.roster.find(node)
        self.ask(host, "stop", None)
        return self.start(options, host)

    def survey(self) -> Survey:
        roster, daemons = self.roster, list[DaemonStatus]()
        found, problems = self.gather(lambda s: s.call("status", roster.daemons_of(s.host)))
        for host in roster.members():
            silent = [
                (name.partition("-")[0], name, host.label, None, "", "", "")
                for name in roster.daemons_of(host)
            ]
            daemons += map(DaemonStatus._make, found.get(host.label, silent))
        return Survey(daemons, problems)

    def logs(self, lines: int) -> Logs:
        found, problems = self.gather(
            lambda s: s.call("logs", self.roster.daemons_of(s.host), lines)
        )
        texts = {(host, name): text for host in found for name, text in found[host].items()}
        return Logs(texts, problems)

    def reset(self) -> None:
        """The key goes last, and only if all went well, so that the command can be repeated."""
        hosts, problems, sessions = self.roster.everyone(), {}, []
        for host, outcome in on_each(hosts, self._wiped):
            if not isinstance(outcome, MinihadoopError):
                sessions.append(outcome)
                self.report(host.label, "wiped")
            elif host.label in self.roster.started and host in self.roster.members():
                problems[host.label] = self.failed(host, outcome)
        wiped = {session.host.label for session in sessions}
        self.save(started=[label for label in self.roster.started if label not in wiped])
        for session in sessions:
            with session:
                if not problems:
                    session.call("forget")
        PartialCluster.check(problems, "reset again when all are up, or `cluster remove --force`")
        forget_cluster(self.home)

    def _wiped(self, host: Host) -> Session:
        (session := self.open(host)).call("wipe", patience=600)
        return session

    # Talking to hosts

    def open(self, host: Host, *, to_start: bool = False, deploy: bool = False) -> Session:
        """Any build can stop daemons and report on them, but only ours may start them."""
        session = Session(host, self.conf.updated(self.settings))
        try:
            session.enter("minihadoop.cluster.agent", deploy=deploy, any_build=not to_start)
            session.call("attach", session.home, host.label, self.key())
        except BaseException:
            session.close()
            raise
        return session

    def ask(self, host: Host, request: str, *arguments: object) -> Any:
        try:
            with self.open(host) as session:
                return session.call(request, *arguments, patience=600)
        except MinihadoopError as error:
            raise MinihadoopError(f"{host.label}: {error}") from None

    def each(
        self, hosts: list[Host], work: Callable[[Session], T]
    ) -> Iterable[tuple[Host, T | MinihadoopError]]:
        def connected(host: Host) -> T:
            with self.open(host) as session:
                return work(session)

        return on_each(hosts, connected)

    def gather(self, work: Callable[[Session], T]) -> tuple[dict[str, T], dict[str, str]]:
        """The members' results and failures, by label, in the order of the roster."""
        outcomes = dict(self.each(members := self.roster.members(), work))
        ordered = {host.label: outcomes[host] for host in members}
        return (
            {label: it for label, it in ordered.items() if not isinstance(it, MinihadoopError)},
            {label: str(it) for label, it in ordered.items() if isinstance(it, MinihadoopError)},
        )

    def failed(self, host: Host, error: object) -> str:
        self.report(host.label, f"FAILED: {error}")
        return str(error)

    # What hosts are told

    def save(self, **changes: Any) -> None:
        self.roster = self.roster._replace(**changes)
        CLUSTER_FORMAT.write_json(
            self.home.cluster_file, settings=self.settings, lab=self.roster._asdict()
        )

    def configure(self, session: Session) -> None:
        site = read_site_files(self.home) | self.settings
        tables = self._tables() if session.host.label == self.roster.master.label else {}
        session.call("configure", site, tables)

    def send_topology(self) -> None:
        """The NameNode reads its tables from its own host."""
        try:
            with self.open(self.roster.master) as session:
                self.configure(session)
        except MinihadoopError as error:
            raise MinihadoopError(f"{self.roster.master.label}: {error}") from None

    def _tables(self) -> dict[str, str]:
        own = Topology.read(self.conf.updated(self.settings))
        hosts = self.roster.workers + self.roster.unlisted
        racks = {host.label: host.rack for host in hosts if host.rack} | own.racks
        excluded = {host.label for host in self.roster.removed} | own.excluded
        return {
            keys.RACK_TABLE.name: "".join(f"{name} {rack}\n" for name, rack in racks.items()),
            keys.EXCLUDED_NODES.name: "".join(f"{name}\n" for name in sorted(excluded)),
        }
