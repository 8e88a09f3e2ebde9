"""One reducer's part of a round: fetches its own hosts' URLs until they or its budget run out."""

import asyncio
import math
import time
from collections import Counter

from minihadoop.fs import locate
from minihadoop.mapreduce import Task
from minisearch.crawler.archive import Archive
from minisearch.crawler.fetching import REDIRECTS, Fetcher, FetchError, Response
from minisearch.crawler.frontier import Entry, Report, RoundPlan
from minisearch.crawler.hosts import Host, OutOfTime
from minisearch.crawler.resolving import BadUrl, resolve
from minisearch.crawler.state import Outcome, ShardState
from minisearch.crawler.urls import Scope, host_of, normalise, origin_of, shard_of

COUNTERS = "Crawl"
RETRY_PAUSES = (0.25, 1)
MAX_REDIRECTS = 10


class Session:
    def __init__(self, task: Task, plan: RoundPlan) -> None:
        self.frontier: dict[str, Entry] = {}  # every URL that we know of and have not settled
        self._task = task
        self._plan = plan
        self._scope = Scope(plan.hosts)
        self._archive = Archive(task, plan.number)
        self._quota = math.inf if plan.quotas is None else plan.quotas[task.index]
        self._deadline = time.time() + plan.seconds
        self._slots = asyncio.Semaphore(plan.fetchers)
        self._shards: dict[int, ShardState] = {}
        self._hosts: dict[str, Host] = {}
        self._queued: set[str] = set()
        self._resting: set[str] = set()  # put off until the next command
        self._chains: dict[str, list[str]] = {}  # the redirects that led to a URL
        self._outcomes: Counter[str] = Counter()
        self._seed_problems: dict[str, str] = {}
        self._visitors: asyncio.TaskGroup | None = None

    def offer(self, url: str, entry: Entry) -> Host | None:
        """Note a URL. Returns its host if that has put it in the host's queue."""
        name, plan = host_of(url), self._plan
        is_ours = plan.partition_of_shard[shard_of(name)] == self._task.index
        if is_ours and (known := self._state_of(name).outcomes.get(url)):
            outcome, round_number = known
            from_earlier_command = round_number < plan.first_round
            failed_seed = entry.depth == 0 and outcome not in (Outcome.STORED, Outcome.REDIRECTED)
            if outcome is Outcome.PUT_OFF and not from_earlier_command:
                self._resting.add(url)
            elif not (from_earlier_command and (failed_seed or outcome is Outcome.PUT_OFF)):
                return None
        self.frontier[url] = entry = entry.best(self.frontier.get(url, entry))
        too_deep = plan.max_depth is not None and entry.depth > plan.max_depth
        if not is_ours or too_deep or url in self._queued or url in self._resting:
            return None
        if name not in self._hosts:
            state = self._state_of(name)
            if self._task.attempt:  # an earlier attempt may have been talking to it just now
                state.note_response(name, time.time())
            self._hosts[name] = Host(name, state, plan.delay, self._slots, self._deadline)
        self._queued.add(url)
        self._hosts[name].push(url, entry.priority)
        return self._hosts[name]

    async def run(self) -> None:
        async with Fetcher() as self._fetcher, asyncio.TaskGroup() as self._visitors:
            for host in self._hosts.values():
                self._attend(host)

    def finish(self) -> Report:
        """Write what we learned, and sum up."""
        for shard, state in self._shards.items():
            if changes := state.changes():
                with self._task.create_file(f"state-{shard:02}") as file:
                    file.write(changes)
        problems = {k: v for host in self._hosts.values() for k, v in host.problems.items()}
        waiting: dict[int, int] = {}
        for url, (depth, _) in self.frontier.items():
            if origin_of(url) not in problems and url not in self._resting:
                shard = shard_of(host_of(url))
                waiting[shard] = min(depth, waiting.get(shard, depth))
        wake = min((host.ready_at for host in self._hosts.values() if host.is_late), default=0)
        stored, outcomes = self._archive.stored, dict(self._outcomes)
        return Report(stored, outcomes, waiting, self._seed_problems, problems, wake)

    def _attend(self, host: Host | None) -> None:
        """Set more coroutines to work on the host's queue, if it may have them."""
        if host is None or host.is_late or not self._visitors:
            return
        most = 1 if host.delay else self._plan.fetchers
        for _ in range(min(len(host), most - host.visitors)):
            host.visitors += 1
            self._visitors.create_task(self._work_through(host))

    async def _work_through(self, host: Host) -> None:
        """A fetch holds a unit of the quota, and gives it back unless it stores a page."""
        try:
            while len(host) and self._quota > 0:
                self._quota -= 1
                outcome = None
                try:
                    outcome = await self._visit(host, host.pop())
                finally:
                    self._quota += outcome is not Outcome.STORED
        except OutOfTime:
            host.is_late = True
        finally:
            host.visitors -= 1

    async def _visit(self, host: Host, url: str) -> Outcome | None:
        origin = origin_of(url)
        if (robots := await host.robots(self._fetcher, origin)) is None:
            return None  # it stays in the frontier
        if not robots.allows(url[len(origin) :]):
            return self._settle(url, Outcome.DISALLOWED, "robots.txt forbids it")
        try:
            response = await self._fetch(host, url)
        except FetchError as error:
            return self._put_off(url, str(error))
        try:
            return self._digest(url, response)
        except FetchError as error:
            return self._settle(url, Outcome.FAILED, str(error))

    async def _fetch(self, host: Host, url: str) -> Response:
        for pause in (*RETRY_PAUSES, None):
            try:
                response = await host.get(self._fetcher, url)
                if response.status >= 500 or response.status == 429:
                    raise FetchError(f"it answers HTTP {response.status}")
                break
            except FetchError:
                if pause is None:
                    raise
                await asyncio.sleep(pause)
        return response

    def _put_off(self, url: str, reason: str) -> Outcome:
        """The trouble may pass, so the URL stays in the frontier for the next command."""
        entry = self.frontier[url]
        self._settle(url, Outcome.PUT_OFF, reason)
        self.frontier[url] = entry
        self._resting.add(url)
        return Outcome.PUT_OFF

    def _digest(self, url: str, response: Response) -> Outcome:
        entry = self.frontier[url]
        if response.status in REDIRECTS:
            return self._follow(url, entry, response.header("location"))
        if response.status not in (200, 203):
            return self._settle(url, Outcome.HTTP_ERROR, f"it answers HTTP {response.status}")
        if not response.is_html:
            kind = response.header("content-type")
            return self._settle(url, Outcome.NOT_HTML, f"it is {kind!r:.60}, not HTML")
        page = self._archive.store(url, entry.depth, response)
        self._settle(url, Outcome.STORED)
        for link in page.links:
            if link in self._scope:
                self._attend(self.offer(link, Entry.at(entry.depth + 1)))
        return Outcome.STORED

    def _follow(self, url: str, entry: Entry, location: str) -> Outcome:
        """The target goes through the frontier, so that it meets the scope, robots and delay."""
        try:
            target = normalise(location, resolve(url))
        except BadUrl as error:
            raise FetchError(f"it redirects to something that is no URL: {error}") from None
        chain = [*self._chains.pop(url, ()), url]
        if target in chain or len(chain) > MAX_REDIRECTS:
            raise FetchError("it redirects without end")
        self._archive.redirect(url, target)
        self._settle(url, Outcome.REDIRECTED, target)
        if target in self._scope:
            self._chains[target] = chain
            self._attend(self.offer(target, entry))
        elif entry.depth == 0:
            self._seed_problems[url] = f"it redirects to another host; give {target} as a seed"
        return Outcome.REDIRECTED

    def _settle(self, url: str, outcome: Outcome, detail: str = "") -> Outcome:
        depth = self.frontier.pop(url).depth
        self._state_of(host_of(url)).settle(url, outcome, self._plan.number, depth, detail)
        self._outcomes[outcome.value] += 1
        self._task.count(outcome.value, group=COUNTERS)
        if depth == 0 and outcome not in (Outcome.STORED, Outcome.REDIRECTED):
            self._seed_problems[url] = detail
        return outcome

    def _state_of(self, host: str) -> ShardState:
        if (shard := shard_of(host)) not in self._shards:
            uris = self._plan.state_files.get(shard, [])
            self._shards[shard] = ShardState([locate(uri, self._task.conf) for uri in uris])
        return self._shards[shard]
