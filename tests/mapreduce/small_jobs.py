"""The jobs of `test_small_jobs`. They import no library, or their processes would not be reused."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from minihadoop.mapreduce import Job
from minihadoop.runtime.processes import forkserver

tasks_run = []


class Stateful(Job):
    """It keeps state wherever a program can, and relies on a new process for each task."""

    output_format = "records"
    seen = {}

    def map(self, offset, line):
        self.seen[line] = self.seen.get(line, 0) + 1

    def cleanup(self):
        tasks_run.append(self.task.index)
        os.environ["TASKS_RUN"] = os.environ.get("TASKS_RUN", "") + "x"
        print("printed by", self.task.attempt_id)
        yield os.getpid(), (self.seen, len(tasks_run), os.environ["TASKS_RUN"], os.listdir())
        Path("left").touch()
        match self.task.params.get("leave"):
            case "thread":
                threading.Thread(target=time.sleep, args=(60,)).start()
            case "process":
                subprocess.Popen(["sleep", "60"])
            case "setting":
                sys.setrecursionlimit(5000)
            case "handler":
                signal.signal(signal.SIGALRM, lambda *_: None)
            case "start method":
                multiprocessing.set_start_method("fork")
            case "memory":
                tasks_run.append(b"x" * (80 << 20))


class FreezesAtTheEnd(Job):
    """Its process stands still just when it should end."""

    output_format = "records"

    def map(self, offset, line):
        forkserver.end_own_group = lambda: time.sleep(600)
        yield os.getpid(), None


class Where(Job):
    output_format = "records"

    def map(self, key, value):
        if value == "bad":
            raise ValueError(value)
        yield "all", (Path(self.task.input_file).name, self.task.input_tag, key, value)


class Meeting(Job):
    """No map can end until the other has begun."""

    def map(self, offset, line):
        folder = Path(self.task.params["folder"])
        (folder / line).touch()
        while len(list(folder.iterdir())) < 2:
            time.sleep(0.01)


class OncePerProcess(Meeting):
    """It keeps state in a library, where no check finds it."""

    def setup(self):
        if hasattr(time, "is_taken"):
            raise RuntimeError("this process has run a task before")
        time.is_taken = True


class Sorted(Job):
    input_format = "key-value"
    total_order = True


class SortedWithSetup(Sorted):
    """Its windows are sampled by a task each, or the second would find the file there."""

    def setup(self):
        self.task.create_file(self.task.attempt_id).close()
