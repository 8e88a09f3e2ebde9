"""The TaskTracker: gives each attempt a process, reports on it, and serves map output."""

import asyncio
import logging
import os
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress

from minihadoop.common import keys, pipe, schema
from minihadoop.common.background import Background, wait_for_event
from minihadoop.common.config import Config
from minihadoop.common.daemon import RECONNECT_PAUSE, Daemon
from minihadoop.common.errors import MinihadoopError, ProtocolError, Unreachable, describe
from minihadoop.common.forkserver import Child, ForkServer
from minihadoop.common.rpc.async_client import AsyncClient, Link
from minihadoop.common.rpc.server import Server
from minihadoop.common.rpc.sockets import Peer
from minihadoop.common.rpc.wire import Bulk
from minihadoop.mapreduce.protocol import (
    Assignment,
    AttemptReport,
    AttemptState,
    Extent,
    JobSpec,
    TaskTrackerProtocol,
    TrackerInfo,
    TrackerReports,
)
from minihadoop.mapreduce.submission import may_preload
from minihadoop.mapreduce.task import child, spill
from minihadoop.mapreduce.task.attempt import JobFolder

LOG_TAIL = 1 << 20
_LEASE_SHARE = 0.9  # of the time after which the JobTracker gives up on a node

log = logging.getLogger(__name__)


class _Running:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.report = AttemptReport(assignment.attempt, AttemptState.RUNNING)
        self.child: Child | None = None
        self.to_child: asyncio.StreamWriter | None = None


class TaskTracker:
    """Implements `TaskTrackerProtocol`."""

    def __init__(
        self, conf: Config, folder: str, info: TrackerInfo, master: Link, forks: ForkServer
    ) -> None:
        self._conf = conf
        self._info = info
        self._master = master
        self._forks = forks
        self._jobs_dir = os.path.join(folder, "jobs")
        self._logs_dir = os.path.join(folder, "logs")
        self._specs: dict[str, asyncio.Task[JobSpec]] = {}
        self._attempts: dict[str, _Running] = {}  # until the JobTracker has heard how they ended
        self._lease = 0.0
        self._news = asyncio.Event()
        self._background = Background()
        os.makedirs(self._logs_dir, exist_ok=True)

    async def run(self, on_registered: Callable[[], None] = lambda: None) -> None:
        registered = complained = False
        while True:
            try:
                if not registered:
                    await self._register()
                    on_registered()
                registered = True
                registered, complained = await self._heartbeat(), False
            except Unreachable as error:
                if not complained:
                    log.warning("%s; will keep trying", error)
                complained = True
                await asyncio.sleep(RECONNECT_PAUSE)
                continue
            if registered:
                await wait_for_event(self._news, self._conf[keys.HEARTBEAT])

    def launch(self, assignment: Assignment) -> None:
        _check_ids(assignment.job, assignment.attempt)
        if assignment.attempt not in self._attempts:
            running = self._attempts[assignment.attempt] = _Running(assignment)
            self._background.start(self._supervise(running))

    def kill(self, attempt: str) -> None:
        if (running := self._attempts.pop(attempt, None)) and running.child:
            self._forks.kill(running.child)

    def map_output_runs(self, job: str, attempt: str, partition: int) -> list[Extent]:
        return spill.read_index(self._path(job, attempt), partition)

    def read_map_output(self, job: str, attempt: str, extent: Extent) -> Bulk:
        if not 0 <= extent.length <= 8 << 20:
            raise ProtocolError(f"cannot send {extent.length} bytes at once")
        return Bulk(spill.read_extent(self._path(job, attempt), extent))

    def read_log(self, job: str, attempt: str) -> bytes:
        with suppress(FileNotFoundError), open(self._log_file(job, attempt), "rb") as file:
            skipped = file.seek(max(0, os.path.getsize(file.name) - LOG_TAIL))
            note = f"[the first {skipped} bytes are only in {file.name}]\n" if skipped else ""
            return note.encode() + file.read(LOG_TAIL)
        return b""

    async def _register(self) -> None:
        for attempt in list(self._attempts):
            self.kill(attempt)
        self._specs.clear()
        await asyncio.to_thread(shutil.rmtree, self._jobs_dir, ignore_errors=True)
        self._renew_lease(time.monotonic())
        logs = os.listdir(self._logs_dir)
        for job in await self._master.call(TrackerReports.register, self._info, logs):
            self._remove(self._logs_dir, job)
        log.info("registered with %d slots", self._info.slots)

    async def _heartbeat(self) -> bool:
        self._news.clear()
        sent = time.monotonic()
        reports = [each.report for each in self._attempts.values()]
        orders = await self._master.call(
            TrackerReports.heartbeat, self._info.name, reports, list(self._specs)
        )
        if orders is None:
            return False
        self._renew_lease(sent)
        ended = [report.attempt for report in reports if report.state is not AttemptState.RUNNING]
        for attempt in (*ended, *orders.kill):
            self.kill(attempt)
        for job in orders.release:
            self._specs.pop(job, None)
            self._remove(self._jobs_dir, job)
        for job in orders.retire:
            self._remove(self._logs_dir, job)
        return True

    def _renew_lease(self, heard: float) -> None:
        self._lease = heard + _LEASE_SHARE * self._conf[keys.DEAD_AFTER]
        for running in self._attempts.values():
            if running.to_child and not running.to_child.is_closing():
                running.to_child.write(pipe.framed(schema.pack(self._lease)))

    async def _supervise(self, running: _Running) -> None:
        job, attempt = running.assignment.job, running.assignment.attempt
        try:
            if job not in self._specs:
                self._specs[job] = asyncio.create_task(self._localise(job))
            spec = await self._specs[job]
            if attempt in self._attempts:
                await self._run_process(running, spec)
        except (MinihadoopError, OSError) as error:
            state = AttemptState.FAILED if isinstance(error, OSError) else AttemptState.KILLED
            reason = f"{self._info.name} could not start it: {describe(error)}"
            running.report = AttemptReport(attempt, state, message=reason)
        self._news.set()

    async def _localise(self, job: str) -> JobSpec:
        try:
            spec = await self._master.call(TrackerReports.job_spec, job)
            os.makedirs(os.path.join(self._logs_dir, job), exist_ok=True)
            return JobFolder(self._path(job)).unpack(spec)
        except BaseException:
            self._specs.pop(job, None)
            shutil.rmtree(self._path(job), ignore_errors=True)
            raise

    async def _run_process(self, running: _Running, spec: JobSpec) -> None:
        assignment, attempt = running.assignment, running.assignment.attempt
        running.child = self._forks.spawn(list(filter(may_preload, spec.libraries)))
        from_child, to_child = await asyncio.open_unix_connection(sock=running.child.connection)
        settings = self._conf.settings() | spec.settings
        paths = self._path(assignment.job), self._log_file(assignment.job, attempt)
        work = child.Work(spec, assignment, settings, *paths, self._info.address, self._lease)
        to_child.write(pipe.framed(schema.pack(work)))
        running.to_child = to_child
        try:
            while running.report.state is AttemptState.RUNNING:
                length = pipe.message_length(await from_child.readexactly(4))
                running.report = schema.unpack(AttemptReport, await from_child.readexactly(length))
        except (asyncio.IncompleteReadError, ConnectionError):
            tail = self.read_log(assignment.job, attempt)[-2000:].decode(errors="replace").strip()
            reason = f"its process died (killed, crashed or out of memory)\n{tail}".strip()
            running.report = AttemptReport(attempt, AttemptState.FAILED, message=reason)
        finally:
            to_child.close()

    def _path(self, *ids: str) -> str:
        _check_ids(*ids)
        return os.path.join(self._jobs_dir, *ids)

    def _log_file(self, job: str, attempt: str) -> str:
        _check_ids(job, attempt)
        return os.path.join(self._logs_dir, job, f"{attempt}.log")

    def _remove(self, folder: str, job: str) -> None:
        _check_ids(job)
        path = os.path.join(folder, job)
        self._background.start(asyncio.to_thread(lambda: shutil.rmtree(path, ignore_errors=True)))


def _check_ids(*ids: str) -> None:
    """They come from a peer, and become names of files."""
    if not all(re.fullmatch(r"\w+", each) for each in ids):
        raise ProtocolError("malformed job or attempt id")


async def serve(daemon: Daemon) -> None:
    conf, forks = daemon.conf, ForkServer(child.__name__)
    master = AsyncClient(
        Peer("JobTracker", conf[keys.JOBTRACKER], daemon.key), conf[keys.DEAD_AFTER]
    )
    try:
        with Server(daemon.listening, daemon.key, bulk=conf[keys.LOCAL_SOCKETS]) as server:
            info = TrackerInfo(conf[keys.NODE_NAME], server.address, conf[keys.TASK_SLOTS])
            tracker = TaskTracker(conf, daemon.folder, info, master, forks)
            server.serve(TaskTrackerProtocol, tracker)
            await tracker.run(daemon.ready)
    finally:
        forks.close()
