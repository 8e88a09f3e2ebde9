"""What is known about a shard's hosts. A round appends a file of what changed, and later wins.

A file is gzipped JSON lines: `["url", URL, outcome, round, depth, detail]`, `["robots", origin,
fetched, text]`, and `["host", name, time of the last response]`.
"""

import gzip
import json
from enum import StrEnum
from typing import Any

from minihadoop.fs import Path


class Outcome(StrEnum):
    STORED = "stored"
    REDIRECTED = "redirected"
    NOT_HTML = "not HTML"
    DISALLOWED = "disallowed by robots.txt"
    HTTP_ERROR = "HTTP error"
    PUT_OFF = "put off"  # after failures that may pass
    FAILED = "failed"


class ShardState:
    def __init__(self, files: list[Path]) -> None:
        self.outcomes: dict[str, tuple[Outcome, int]] = {}  # and the round
        self.robots: dict[str, tuple[float, bytes]] = {}
        self.last_response: dict[str, float] = {}
        self._changes: list[list[Any]] = []
        self._hosts_changed: set[str] = set()
        for file in files:
            for line in gzip.decompress(file.read_bytes()).splitlines():
                self._apply(json.loads(line))

    def settle(self, url: str, outcome: Outcome, round: int, depth: int, detail: str) -> None:
        self._record(["url", url, outcome, round, depth, detail])

    def remember_robots(self, origin: str, fetched: float, text: bytes) -> None:
        self._record(["robots", origin, fetched, text.decode("latin-1")])

    def note_response(self, host: str, when: float) -> None:
        self.last_response[host] = when
        self._hosts_changed.add(host)

    def changes(self) -> bytes | None:
        rows = self._changes + [
            ["host", each, self.last_response[each]] for each in self._hosts_changed
        ]
        return gzip.compress("\n".join(map(json.dumps, rows)).encode(), 1) if rows else None

    def _record(self, row: list[Any]) -> None:
        self._changes.append(row)
        self._apply(row)

    def _apply(self, row: list[Any]) -> None:
        match row:
            case ["url", url, outcome, round, *_]:
                self.outcomes[url] = Outcome(outcome), round
            case ["robots", origin, fetched, text]:
                self.robots[origin] = fetched, text.encode("latin-1")
            case ["host", name, when]:
                self.last_response[name] = when
