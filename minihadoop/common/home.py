"""The layout of `$MINIHADOOP_HOME`. One home is one cluster.

cluster.json            node count, master addresses and `-D` settings
cluster.key             the secret that every daemon and client must hold
nodes/HOST/NAME/        one daemon's state; per host, because lab homes are often shared
nodes/HOST/logs/NAME.log
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from minihadoop.common import keys, stored

CLUSTER_FORMAT = stored.Format("cluster", 1)


class Home:
    def __init__(self, path: str) -> None:
        self.path = os.path.abspath(os.path.expanduser(path))
        self.conf_dir = os.path.join(self.path, "conf")
        self.key_file = os.path.join(self.path, "cluster.key")
        self.cluster_file = os.path.join(self.path, "cluster.json")
        self.host_dir = os.path.join(self.path, "nodes", os.uname().nodename)
        self.log_dir = os.path.join(self.host_dir, "logs")

    @staticmethod
    def default_path() -> str:
        return os.environ.get("MINIHADOOP_HOME") or keys.HOME.default

    def create(self) -> None:
        os.makedirs(self.path, mode=0o700, exist_ok=True)
        os.chmod(self.path, 0o700)
        os.makedirs(self.log_dir, exist_ok=True)

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """Only one command at a time starts, stops or formats this host's daemons."""
        with open(os.path.join(self.host_dir, "control.lock"), "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def has_dfs_state(self) -> bool:
        """Whether any daemon here has ever been part of a file system."""
        folders = (os.path.join(self.host_dir, name) for name in os.listdir(self.host_dir))
        return any(os.path.exists(os.path.join(folder, "VERSION")) for folder in folders)

    def read_cluster(self) -> dict[str, Any]:
        try:
            return CLUSTER_FORMAT.read_json(self.cluster_file)
        except FileNotFoundError:
            return {}

    def recorded_settings(self) -> dict[str, str]:
        return dict(self.read_cluster().get("settings", {}))
