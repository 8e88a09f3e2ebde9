"""What Linux tells about a process, in `/proc/PID/stat`."""

import os
import signal
from collections import defaultdict
from typing import NamedTuple

_EXITING = 0x404  # the kernel's PF_EXITING and PF_SIGNALED


class _Stat(NamedTuple):
    is_zombie: bool
    parent: int
    flags: int
    pending_signals: int  # a bit for each


def has_ended(pid: int) -> bool:
    """Whether it is completely gone, but for being reaped."""
    stat = _stat(pid)
    return stat is None or stat.is_zombie


def is_dying(pid: int) -> bool:
    """Whether it has been killed, or has begun to exit."""
    if (stat := _stat(pid)) is None:
        return False
    is_killed = stat.pending_signals >> (signal.SIGKILL - 1) & 1
    return stat.is_zombie or bool(stat.flags & _EXITING or is_killed)


def with_descendants(pids: list[int]) -> list[int]:
    children = defaultdict(list)
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        if stat := _stat(pid):
            children[stat.parent].append(pid)
    family = list(pids)
    for pid in family:
        family += children[pid]
    return family


def _stat(pid: int) -> _Stat | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()  # the name may hold anything
        return _Stat(fields[0] == b"Z", int(fields[1]), int(fields[6]), int(fields[28]))
    except (OSError, IndexError):
        return None
