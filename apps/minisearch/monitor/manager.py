"""The manager's loop, which connects the log, the planner, the tracker and the sinks."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from minihadoop import FormatError, MinihadoopError
from minihadoop.log import Message, Superseded
from minihadoop.mapreduce import Runner
from minisearch.fetch.options import FetchOptions
from minisearch.monitor import messages
from minisearch.monitor.agent import AgentConfig
from minisearch.monitor.messages import Done, Hello, Order, Pause, Recall, Visit
from minisearch.monitor.planner import VisitPlanner, VisitPolicy
from minisearch.monitor.services import Services, with_short_timeout
from minisearch.monitor.sinks import Sink, SinkWorker
from minisearch.monitor.storage import ListedPages, MonitorStore, RunRecord
from minisearch.monitor.tracker import Event, LastVisit
from minisearch.monitor.watch_list import WatchList
from minisearch.plurals import number_of

_CHECK_INTERVAL = 0.25  # We check the watch list for edits at this interval, in seconds.
_STOP_CHECK_INTERVAL = 1  # We look for a request to stop, or a newer manager, at this interval.
_LARGEST_BATCH = 32 << 20  # A batch ends early at this many bytes of messages.
_LOG_WARNING_DELAY = 5  # We warn if the log does not answer for this many seconds.
_DRAIN_TIMEOUT = 15  # At the end, we wait this many seconds for a sink that makes no progress.


STOPPED_ON_REQUEST = "`minisearch monitor-stop` ended it"


class TakenOver(MinihadoopError):
    """The monitor's folder is no longer this manager's."""


class ManagerConfig(NamedTuple):
    policy: VisitPolicy
    fetch: FetchOptions
    batch: float
    retention: float


class Manager:
    def __init__(
        self,
        store: MonitorStore,
        config: ManagerConfig,
        sinks: list[Sink],
        print_status: Callable[[str], None],
        poll_edits: Callable[[], WatchList | None],
    ) -> None:
        """`poll_edits` is called several times a second, and returns the list if it has changed."""
        self._store, self._config, self._sinks = store, config, sinks
        self._print_status, self._poll_edits = print_status, poll_edits
        self._record = RunRecord()
        self._planner = VisitPlanner(
            config.policy, store.host_estimates, store.cycles, store.tracker.version_of
        )
        self._run = 0
        self._positions = dict.fromkeys([*messages.PAGES, messages.HELLOS], 0)
        self._events: list[Event] = []
        self._size = 0
        # This lists the codes that have each problem.
        self._problems: defaultdict[str, list[str]] = defaultdict(list)
        self._sink_workers: list[SinkWorker] = []
        self._answer_due = math.inf

    def run(self, runner: Runner, listed: WatchList, own_job: str = "") -> None:
        """Watches until the cycles are done or a stop is requested. A detached manager gives the id
        of its `own_job`."""
        store = self._store
        store.take_lock()
        try:
            self._run = store.take_over()
            self._note(RunRecord(_now(), own_job))
            with Services(runner, store) as self._services:
                self._start_services(own_job)
                self._catch_up(listed)
                self._note(self._record._replace(is_watching=True))
                reason = self._serve()
            self._drain()
            self._note_end(reason)
        except KeyboardInterrupt:
            self._note_end("its command was interrupted")
            raise
        except (MinihadoopError, OSError) as error:
            if isinstance(error, Superseded) or with_short_timeout(store.has_lost_lock):
                raise TakenOver(
                    f"another `minisearch monitor {store.name}` has taken over, or it was deleted"
                ) from None
            self._note_end(str(error), has_failed=True)
            raise
        finally:
            with_short_timeout(store.lock.release, 1)

    def _note(self, record: RunRecord) -> None:
        self._store.lock.check()
        self._store.note_run(record)
        self._record = record

    def _note_end(self, reason: str, *, has_failed: bool = False) -> None:
        record = self._record._replace(ended=_now(), reason=reason, has_failed=has_failed)
        with_short_timeout(lambda: self._note(record))

    def _start_services(self, own_job: str) -> None:
        store, config = self._store, self._config
        self._log = self._services.log
        if self._services.end_earlier(own_job):
            for host in list(store.host_estimates):
                self._planner.assume_just_visited(host, time.time())
        agent_config = AgentConfig(self._run, str(store.log), config.fetch, config.policy.delay)
        self._services.start(agent_config, config.policy.agents, config.retention)

    def _catch_up(self, listed: WatchList) -> None:
        """Processes what the previous run has left in the log and in the history."""
        self._positions |= self._store.batch.positions
        self._sink_workers = [SinkWorker(each, self._store, self._warn) for each in self._sinks]
        for worker in self._sink_workers:
            worker.start()
        self._planner.begin(self._run)
        self._watch(listed)
        while found := self._log.fetch(self._positions):
            self._take(found)
        self._commit()

    def _serve(self) -> str:
        """Returns the reason for ending."""
        planner, batch = self._planner, self._config.batch
        next_batch, next_check, next_stop_check = time.time() + batch, 0.0, 0.0
        threading.Thread(target=self._warn_of_silence, daemon=True).start()
        while True:
            self._send(planner.orders(now := time.time()))
            if planner.is_finished:
                self._commit()
                return "it finished its cycles"
            if now >= next_stop_check:
                next_stop_check = now + _STOP_CHECK_INTERVAL
                self._store.lock.check()
                if self._store.stop_request.exists():
                    self._commit()
                    self._print_status("Stopping, as `minisearch monitor-stop` asks")
                    return STOPPED_ON_REQUEST
            if now >= next_batch:
                next_batch = max(next_batch + batch, now)
                self._commit()
            if now >= next_check:
                next_check = now + _CHECK_INTERVAL
                self._check_failures_and_edits()
            wait = min(next_batch, next_check, planner.wakes_at()) - time.time()
            self._take(self._listen(max(0, wait)))

    def _listen(self, seconds: float) -> list[Message]:
        """Waits for messages. No work is half done here, so on Ctrl-C we can commit the batch.
        After Ctrl-C anywhere else, the next run completes the batch."""
        try:
            self._answer_due = time.monotonic() + _LOG_WARNING_DELAY
            return self._log.fetch(self._positions, seconds)
        except KeyboardInterrupt:
            with_short_timeout(self._commit)
            with_short_timeout(lambda: [each.drain(1) for each in self._sink_workers])
            raise
        finally:
            self._answer_due = math.inf

    def _warn_of_silence(self) -> None:
        """Warns once for each overdue read of the log. One thread does this for all reads, because
        Ctrl-C could leave the lock of a separate timer held."""
        warned_of = math.inf
        while True:
            time.sleep(1)
            if (due := self._answer_due) < time.monotonic() and due != warned_of:
                warned_of = due
                self._warn("the log does not answer; waiting for it")

    def _take(self, found: list[Message]) -> None:
        for partition, offset, value in found:
            self._positions[partition] = offset + 1
            self._size += len(value)
            match content := messages.decode(value):
                case Visit():
                    self._take_visit(content)
                case Pause():
                    self._planner.paused(content)
                case Done():
                    if cycle := self._planner.done(content, time.time()):
                        took = f"{cycle.actual:.2f} s; predicted {cycle.predicted:.2f} s"
                        self._print_status(f"Visited {number_of(cycle.pages, 'page')} in {took}")
                case Hello(run, agent, incarnation, node, pid) if run == self._run:
                    self._print_status(f"Agent {agent} is process {pid} on {node}")
                    self._send(self._planner.hello(agent, incarnation, time.time()))
        if self._size > _LARGEST_BATCH:
            self._commit()

    def _take_visit(self, visit: Visit) -> None:
        tracker = self._store.tracker
        before = tracker.last_visits.get(visit.key, LastVisit())
        if event := tracker.apply(visit):
            self._events.append(event)
        problem, is_first = tracker.last_visits[visit.key].problem, before.order >> 32 != self._run
        if problem and (problem != before.problem or is_first):
            self._problems[problem].append(visit.code)
        self._planner.visited(visit)

    def _send(self, orders: Sequence[tuple[int, Order | Recall]]) -> None:
        for agent in {agent for agent, _ in orders}:
            theirs = [messages.encode(order) for whose, order in orders if whose == agent]
            self._log.append(messages.orders_for(agent), theirs)

    def _commit(self) -> None:
        store, has_moved = self._store, self._positions != self._store.batch.positions
        self._review_intervals()
        store.commit(self._positions, self._events)
        for worker in self._sink_workers:
            worker.offer(store.batch.history_end)
        if has_moved:
            # This only serves retention. We resume from the positions in our own state.
            self._log.commit("manager", self._positions)
        for problem, codes in self._problems.items():
            more = f" and {len(codes) - 5} more" if len(codes) > 5 else ""
            self._warn(f"{', '.join(codes[:5])}{more}: {problem}")
        self._events, self._size = [], 0
        self._problems.clear()

    def _check_failures_and_edits(self) -> None:
        self._services.check()
        for worker in self._sink_workers:
            if worker.failure:
                raise worker.failure
        try:
            if edited := self._poll_edits():
                self._watch(edited)
        except (FormatError, OSError) as error:
            self._warn(f"{error}; the list as it was stays in force")

    def _watch(self, listed: WatchList) -> None:
        for problem in listed.problems:
            self._warn(problem)
        hosts = len({row.host for row in listed.rows})
        self._print_status(
            f"Watching {number_of(len(listed.rows), 'page')} on {number_of(hosts, 'host')}"
        )
        self._send(self._planner.watch(listed.rows))
        self._store.listing[""] = ListedPages([row.key for row in listed.rows], listed.problems)
        self._review_intervals(anew=True)

    def _review_intervals(self, *, anew: bool = False) -> None:
        stored = self._store.warnings
        found = dict(self._planner.warnings())
        for host in stored.keys() - found.keys():
            del stored[host]
        for host, warning in found.items():
            if anew or host not in stored:
                self._warn(warning)
                stored[host] = (warning,)

    def _drain(self) -> None:
        for worker in self._sink_workers:
            if left := worker.drain(_DRAIN_TIMEOUT):
                raise worker.failure or MinihadoopError(
                    f"the {worker.sink.kind} sink has yet to take {left} events; "
                    "they are stored, and the next run delivers them"
                )

    def _warn(self, text: str) -> None:
        self._print_status(f"warning: {text}")


def _now() -> int:
    return int(1000 * time.time())
