"""Real clusters for tests, and ways to harm them."""

import os
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from minihadoop.cluster import Cluster
from tests.support.waiting import eventually

# Failures are noticed in seconds rather than tens of them.
QUICK = {
    "dfs.heartbeat.interval": "200ms",
    "minihadoop.node.timeout": "3s",
    "dfs.namenode.lease-hard-limit-sec": "4s",
}


@contextmanager
def running_cluster(home, nodes=3, settings=()):
    cluster = Cluster(home)
    try:
        cluster.start(nodes, settings)
        yield cluster
    finally:
        cluster.stop()


def daemon(cluster, name):
    return next(each for each in cluster.status() if each.name == name)


def kill(cluster, name):
    os.kill(daemon(cluster, name).pid, signal.SIGKILL)
    eventually(lambda: daemon(cluster, name).pid is None)


def kill_all(candidates):
    """A child may go with its parent, before its own turn comes."""
    for process in candidates:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def processes(cluster):
    """The daemons and everything that they have started."""
    found = []
    for each in cluster.status():
        with suppress(psutil.NoSuchProcess):
            if each.pid:
                found += [process := psutil.Process(each.pid), *process.children(recursive=True)]
    return found


def titled(candidates, word):
    """Those of the processes whose command line has the word."""
    found = []
    for process in candidates:
        with suppress(psutil.Error):
            if word in " ".join(process.cmdline()):
                found.append(process)
    return found


def alive(candidates):
    found = []
    for process in candidates:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def block_files(cluster, pattern="blk_*[0-9]"):
    folders = (Path(each.data_dir) for each in cluster.status() if each.role == "datanode")
    return sorted(file for folder in folders for file in folder.glob(f"blocks/*/{pattern}"))


def flip_byte(path, offset):
    with open(path, "r+b") as file:
        byte = os.pread(file.fileno(), 1, offset)
        os.pwrite(file.fileno(), bytes([byte[0] ^ 0x40]), offset)
