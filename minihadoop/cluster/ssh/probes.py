"""What `minihadoop doctor` asks of a host. Like `bootstrap`, it needs only the standard library."""

import contextlib
import errno
import os
import random
import resource
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def resources(home: str) -> dict[str, Any]:
    folder = os.path.expanduser(home)
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    return {
        "folder": folder,
        "writable": os.path.isdir(folder) and os.access(folder, os.W_OK),
        "free": shutil.disk_usage(folder).free,
        "descriptors": resource.getrlimit(resource.RLIMIT_NOFILE)[1],
    }


def loopback_names(names: list[str]) -> list[str]:
    """Those of `names`, and of the host's own, that resolve to loopback here."""

    def is_loopback(name: str) -> bool:
        with contextlib.suppress(OSError, UnicodeError):
            return socket.gethostbyname(name).startswith("127.")
        return False

    names = list(dict.fromkeys([socket.gethostname(), *names]))
    with ThreadPoolExecutor(64) as pool:
        return [
            name for name, is_so in zip(names, pool.map(is_loopback, names), strict=True) if is_so
        ]


def taken_ports(address: str, ports: list[int]) -> list[int]:
    taken = []
    for port in ports:
        try:
            socket.create_server((address, port)).close()
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                taken.append(port)
    return taken


def listen(address: str, toward: str, first_port: int, last_port: int) -> tuple[str, int]:
    """Accept connections where a daemon would, until the session ends."""
    if toward and address.startswith("127."):
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect((toward, 1))
            address = probe.getsockname()[0]
    ports = range(first_port, last_port + 1)
    for port in random.sample(ports, min(100, len(ports))):
        with contextlib.suppress(OSError):
            listening = socket.create_server((address, port), backlog=1024)
            threading.Thread(target=_accept, args=(listening,), daemon=True).start()
            return address, port
    raise RuntimeError(f"no port from {first_port} to {last_port} is free; widen the range")


def _accept(listening: socket.socket) -> None:
    while True:
        listening.accept()[0].close()


def unreachable(targets: dict[str, tuple[str, int]], timeout: float) -> list[str]:
    def fails(name: str) -> bool:
        with contextlib.suppress(OSError):
            socket.create_connection((targets[name][0], targets[name][1]), timeout).close()
            return False
        return True

    with ThreadPoolExecutor(64) as pool:
        return [
            name for name, failed in zip(targets, pool.map(fails, targets), strict=True) if failed
        ]


OPERATIONS = {
    each.__name__: each for each in (resources, loopback_names, taken_ports, listen, unreachable)
}
