"""An agent: a service task that takes orders from the log, and publishes what it finds there."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import uvloop

from minihadoop.fs import locate
from minihadoop.log import MessageLog
from minihadoop.mapreduce import Job, Task
from minisearch.fetch.fetcher import Fetcher
from minisearch.fetch.options import FetchOptions
from minisearch.monitor import messages
from minisearch.monitor.collecting import Collection, Tools
from minisearch.monitor.messages import Done, Hello, Order, Visit

T = TypeVar("T")

_LINGER = 0.05  # seconds for which visits gather, since each append costs a sync


class Briefing(NamedTuple):
    run: int
    log: str
    fetch: FetchOptions
    delay: float | None


class MonitorAgent(Job):
    def reduce_partition(self, groups: Iterator[object], /) -> None:
        uvloop.run(_Agent(self.task).serve())


class _Agent:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._briefing: Briefing = task.params["briefing"]
        self._log = MessageLog(locate(self._briefing.log, task.conf), task.conf)
        self._outbox: defaultdict[str, list[bytes]] = defaultdict(list)
        self._has_mail = asyncio.Event()
        self._visits = 0
        self._threads = ThreadPoolExecutor(len(messages.PAGES) + 1)  # slow pages cannot fill these

    async def serve(self) -> None:
        task, briefing, incarnation = self._task, self._briefing, os.urandom(4).hex()
        position = self._log.end(partition := messages.orders_for(task.index))
        hello = Hello(briefing.run, task.index, incarnation, task.node, os.getpid())
        async with Fetcher(briefing.fetch) as fetcher, asyncio.TaskGroup() as work:
            self._log.append(messages.HELLOS, [messages.encode(hello)])
            tools = Tools(fetcher, briefing.fetch, briefing.delay)
            work.create_task(self._send())
            while True:
                task.set_status(f"process {os.getpid()} has made {self._visits} visits")
                for message in await self._aside(self._log.fetch, {partition: position}, 1):
                    order, position = messages.decode(message.value), message.offset + 1
                    if isinstance(order, Order) and order.incarnation == incarnation:
                        work.create_task(self._carry_out(order, tools))

    async def _carry_out(self, order: Order, tools: Tools) -> None:
        def publish(content: Visit | Done) -> None:
            self._outbox[messages.partition_of(order.host)].append(messages.encode(content))
            self._visits += isinstance(content, Visit)
            self._has_mail.set()

        publish(await Collection(order, tools, publish).run())

    async def _send(self) -> None:
        while await self._has_mail.wait():
            await asyncio.sleep(_LINGER)
            self._has_mail.clear()
            outbox, self._outbox = self._outbox, defaultdict(list)
            await asyncio.gather(*(self._aside(self._log.append, *each) for each in outbox.items()))

    async def _aside(self, call: Callable[..., T], *args: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, call, *args)
