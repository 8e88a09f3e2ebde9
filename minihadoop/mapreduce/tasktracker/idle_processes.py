"""Processes whose attempt has succeeded, and which wait for another attempt of the same job.

A new process costs several times as much as a small task does, because it copies the pages that it
touches and shakes hands with every daemon that it calls. Hadoop 1 reuses its JVMs for that reason.

A process never serves two jobs. It is not reused after a failure, nor for an account, whose sandbox
is that of one attempt. `runtime.processes.baseline` makes it forget the attempt before.
"""

from minihadoop.runtime.clock import clock
from minihadoop.runtime.processes.forkserver import Child, ForkServer
from minihadoop.runtime.processes.pipe import AsyncPipe

_MAX_IDLE_SECONDS = 0.5


class TaskProcess:
    def __init__(self, forks: ForkServer, child: Child, pipe: AsyncPipe) -> None:
        self.pid = child.pid
        self.pipe = pipe
        self.attempts = 0  # It has been given this many.
        self.idle_since = 0.0
        self._forks = forks
        self._child = child

    def kill(self) -> None:
        self._forks.kill(self._child)

    def end(self) -> None:
        """An idle process ends by itself when its pipe is closed, but not if it is frozen."""
        self.pipe.close()
        self.kill()


class IdleProcesses:
    def __init__(self) -> None:
        self._by_job: dict[str, list[TaskProcess]] = {}

    def add(self, job: str, process: TaskProcess) -> None:
        process.idle_since = clock.monotonic()
        self._by_job.setdefault(job, []).append(process)

    def take(self, job: str) -> TaskProcess | None:
        while self._by_job.get(job):
            if not (process := self._by_job[job].pop()).pipe.has_ended():
                return process
            process.pipe.close()
        return None

    def end(self, job: str) -> None:
        for process in self._by_job.pop(job, []):
            process.end()

    def end_unused(self) -> None:
        since = clock.monotonic() - _MAX_IDLE_SECONDS
        for job, waiting in list(self._by_job.items()):
            while waiting and waiting[0].idle_since < since:
                waiting.pop(0).end()
            if not waiting:
                del self._by_job[job]
