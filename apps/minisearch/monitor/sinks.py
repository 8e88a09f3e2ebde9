"""Delivers the history's events, in order and at least once, each sink at its own pace."""

import base64
import importlib
import itertools
import json
import re
import sys
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

from minihadoop import MinihadoopError, UsageError
from minisearch.fetch.options import USER_AGENT
from minisearch.monitor.storage import MonitorStore
from minisearch.resolving import BadUrl
from minisearch.urls import host_of, is_loopback, normalise, origin_of

_TIMEOUT = 10
_LONGEST_BACK_OFF = 30


class Undelivered(Exception):
    """It is to be tried again."""


class Sink(Protocol):
    kind: str
    at_once: int

    def send(self, events: list[bytes]) -> None: ...


class Printer:
    kind, at_once = "stdout", 1

    def send(self, events: list[bytes]) -> None:
        """Past `sys.stdout`, whose lock a blocked thread would hold at exit."""
        with open(sys.stdout.fileno(), "wb", closefd=False) as out:
            out.write(events[0] + b"\n")


class Webhook:
    kind, at_once = "webhook", 1

    def __init__(self, url: str) -> None:
        try:
            self._url, given = normalise(url), urlsplit(url)
        except (BadUrl, ValueError) as error:
            raise UsageError(f"the webhook is not a URL: {error}") from None
        self._headers = {"Content-Type": "application/json", "User-Agent": USER_AGENT}
        if given.username:
            login = unquote(f"{given.username}:{given.password or ''}").encode()
            self._headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        proxies = urllib.request.ProxyHandler({} if is_loopback(host_of(self._url)) else None)
        self._opener = urllib.request.build_opener(proxies, _NoRedirects)

    def send(self, events: list[bytes]) -> None:
        headers = self._headers | {"Idempotency-Key": json.loads(events[0])["id"]}
        where = origin_of(self._url)  # its path may be a secret
        try:
            request = urllib.request.Request(self._url, events[0], headers)
            self._opener.open(request, timeout=_TIMEOUT).close()
        except urllib.error.HTTPError as error:
            raise Undelivered(f"{where} answers HTTP {error.code}") from None
        except (OSError, HTTPException) as error:
            raise Undelivered(f"{where}: {getattr(error, 'reason', error)!s:.100}") from None


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """The POST would turn into a GET, and seem to have been delivered."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Kafka:
    kind, at_once = "kafka", 500

    def __init__(self, target: str) -> None:
        servers, _, self._topic = target.removeprefix("kafka://").partition("/")
        if not (servers and re.fullmatch(r"[a-zA-Z0-9._-]{1,249}", self._topic)):
            raise UsageError(f"--kafka takes HOST:PORT/TOPIC, not {target!r:.80}")
        try:
            self._library = importlib.import_module("confluent_kafka")
        except ImportError:
            raise MinihadoopError("--kafka needs `pip install 'minihadoop[kafka]'`") from None
        self._servers = servers
        self._producer = self._connect()

    def send(self, events: list[bytes]) -> None:
        """The key is the code, so that one code's events stay in order."""
        errors: list[object] = []
        try:
            for event in events:
                key = json.loads(event)["code"].encode()
                self._producer.produce(
                    self._topic, event, key, on_delivery=lambda error, _: errors.append(error)
                )
            self._producer.flush()
        except (self._library.KafkaException, BufferError) as error:
            errors.append(error)
        if failure := next(filter(None, errors), None):
            self._producer = self._connect()
            raise Undelivered(f"{self._servers}: {failure}")

    def _connect(self) -> Any:
        settings = {"bootstrap.servers": self._servers, "enable.idempotence": True, "log_level": 0}
        limits = {"message.timeout.ms": 1000 * _TIMEOUT, "message.max.bytes": 32 << 20}
        return self._library.Producer(settings | limits)


class Courier(threading.Thread):
    """Takes the history to one sink. A sink that is new starts at the history's present end."""

    def __init__(self, sink: Sink, store: MonitorStore, warn: Callable[[str], None]) -> None:
        super().__init__(daemon=True)
        self.sink = sink
        self.failure: Exception | None = None
        self._warn = warn
        self._history = store.history()
        self._file = store.folder / "sinks" / sink.kind
        self._changed = threading.Condition()
        self._end = store.batch.history_end
        if not self._file.exists():
            self._file.write_bytes(b"%d" % self._end)
        self._next = self._saved = int(self._file.read_bytes())
        self._saved_at = 0.0

    def offer(self, end: int) -> None:
        with self._changed:
            self._end = end
            self._changed.notify_all()

    def drain(self, patience: float) -> int:
        """Waits for as long as it gets on, and returns how many events are left."""
        with self._changed:
            while self._saved < self._end and not self.failure and self._changed.wait(patience):
                pass
            return self._end - self._next

    def run(self) -> None:
        try:
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._next < self._end)
                events = (event for _, event in self._history.read(self._next))
                wanted = itertools.islice(events, (end := self._end) - self._next)
                while some := list(itertools.islice(wanted, self.sink.at_once)):
                    self._insist(some)
                    self._next += len(some)
                    if time.monotonic() > self._saved_at + 0.5:
                        self._save()
                if self._next < end:
                    raise MinihadoopError(f"{self._history.folder} lacks event {self._next}")
                self._save()
        except Exception as error:
            with self._changed:
                self.failure = error
                self._changed.notify_all()

    def _insist(self, events: list[bytes]) -> None:
        for tries in itertools.count():
            try:
                return self.sink.send(events)
            except Undelivered as error:
                if not tries:
                    self._warn(f"the {self.sink.kind} sink will be tried again: {error}")
                time.sleep(min(0.25 * 2 ** min(tries, 10), _LONGEST_BACK_OFF))

    def _save(self) -> None:
        self._file.write_bytes(b"%d" % self._next, overwrite=True)
        with self._changed:
            self._saved, self._saved_at = self._next, time.monotonic()
            self._changed.notify_all()
