import statistics
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

MIB = 1 << 20


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def medians(*contenders, runs=3):
    """Each function measures once. They take turns, so that a slow spell hits all alike."""
    rounds = [[measure() for measure in contenders] for _ in range(runs)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def report(what, value, *, at_most=None, at_least=None, details=""):
    verdict = ""
    if at_most is not None:
        verdict = f"(target <= {at_most:g}: {'met' if value <= at_most else 'MISSED'})"
    if at_least is not None:
        verdict = f"(target >= {at_least:g}: {'met' if value >= at_least else 'MISSED'})"
    print(f"  {what}: {value:.3g} {verdict}  {details}".rstrip(), flush=True)


def cached(name, make):
    """A workload file, made by `make(path)` once and kept between runs."""
    path = Path(tempfile.gettempdir(), f"minihadoop-workloads-{psutil.Process().username()}", name)
    if not path.exists():
        path.parent.mkdir(mode=0o700, exist_ok=True)
        make(aside := path.with_suffix(".tmp"))
        aside.rename(path)
    return path


@contextmanager
def peak_memory(find_processes, interval=0.05):
    """Yields the kernel's high-water mark of each process's RSS, by pid, filled in as they run."""
    peaks, done = {}, threading.Event()

    def watch():
        while not done.wait(interval):
            for process in find_processes():
                with suppress(OSError, IndexError):
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    peaks[process.pid] = 1024 * int(status.split("VmHWM:")[1].split()[0])

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()
