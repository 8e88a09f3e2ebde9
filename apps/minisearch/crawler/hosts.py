"""One host within a round: its queue, its robots.txt, and the pause that we owe it."""

import asyncio
import heapq
import itertools
import time

from minisearch.crawler.fetching import AGENT, REDIRECTS, Fetcher, FetchError, Response
from minisearch.crawler.resolving import BadUrl, resolve
from minisearch.crawler.robots import MAX_SIZE, Robots
from minisearch.crawler.state import ShardState
from minisearch.crawler.urls import host_of, is_loopback, normalise

DEFAULT_DELAY = 1.0
ROBOTS_LIFETIME = 24 * 3600
MAX_ROBOTS_REDIRECTS = 5
MAX_DELAY = 24 * 3600


class OutOfTime(Exception):
    """The host may not be asked again before the round ends."""


class Host:
    def __init__(
        self,
        name: str,
        state: ShardState,
        delay: float | None,
        slots: asyncio.Semaphore,
        deadline: float,
    ) -> None:
        self.name = name
        self.delay = (0 if is_loopback(name) else DEFAULT_DELAY) if delay is None else delay
        self.visitors = 0  # coroutines working through the queue
        self.is_late = False
        self.problems: dict[str, str] = {}  # origins whose robots.txt could not be had
        self._state = state
        self._slots = slots
        self._deadline = deadline
        self._queue: list[tuple[float, int, str]] = []
        self._order = itertools.count()
        self._robots: dict[str, Robots] = {}
        self._reading_robots = asyncio.Lock()
        self._turn = asyncio.Lock()

    def __len__(self) -> int:
        return len(self._queue)

    def push(self, url: str, priority: float) -> None:
        heapq.heappush(self._queue, (-priority, next(self._order), url))

    def pop(self) -> str:
        return heapq.heappop(self._queue)[2]

    @property
    def ready_at(self) -> float:
        return self._state.last_response.get(self.name, 0) + self.delay

    async def get(self, fetcher: Fetcher, url: str, *, html_only: bool = True) -> Response:
        """With a delay, one request at a time, each starting that long after the last one ended."""
        if not self.delay:
            return await self._request(fetcher, url, html_only)
        async with self._turn:
            while (pause := self.ready_at - time.time()) > 0:
                if self.ready_at > self._deadline:
                    raise OutOfTime
                await asyncio.sleep(pause)
            return await self._request(fetcher, url, html_only)

    async def robots(self, fetcher: Fetcher, origin: str) -> Robots | None:
        """None if the rules cannot be had, which is not permission."""
        async with self._reading_robots:
            if origin not in self._robots and origin not in self.problems:
                fetched, text = self._state.robots.get(origin, (0, b""))
                try:
                    if time.time() - fetched > ROBOTS_LIFETIME:
                        text = await self._download_robots(fetcher, origin)
                        self._state.remember_robots(origin, time.time(), text)
                except FetchError as error:
                    self.problems[origin] = str(error)
                else:
                    rules = self._robots[origin] = Robots(text, AGENT)
                    self.delay = max(self.delay, min(rules.crawl_delay, MAX_DELAY))
        return self._robots.get(origin)

    async def _download_robots(self, fetcher: Fetcher, origin: str) -> bytes:
        url = f"{origin}/robots.txt"
        for _ in range(MAX_ROBOTS_REDIRECTS + 1):
            response = await self.get(fetcher, url, html_only=False)
            if response.status == 429 or response.status >= 500:
                raise FetchError(f"its robots.txt answers HTTP {response.status}")
            if response.status not in REDIRECTS:
                return response.content()[:MAX_SIZE] if response.status < 300 else b""
            try:
                url = normalise(response.header("location"), resolve(url))
            except BadUrl:
                break
            if is_loopback(host_of(url)) and not is_loopback(self.name):
                raise FetchError("its robots.txt redirects to this machine")
        return b""

    async def _request(self, fetcher: Fetcher, url: str, html_only: bool) -> Response:
        async with self._slots:
            if time.time() > self._deadline:
                raise OutOfTime
            try:
                return await fetcher.get(url, html_only=html_only)
            finally:
                self._state.note_response(self.name, time.time())
