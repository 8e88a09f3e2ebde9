"""One round of the crawl, as a MapReduce job."""

import functools
from collections.abc import Iterator

import uvloop

from minihadoop.mapreduce import Job
from minisearch.crawler.frontier import Entry, RoundPlan
from minisearch.crawler.session import Session
from minisearch.crawler.urls import host_of, shard_of


class CrawlRound(Job):
    named_outputs = {"pages": "records", "redirects": "records", "report": "records"}
    speculative = False  # a twin would fetch everything twice

    def setup(self) -> None:
        self.plan: RoundPlan = self.task.params["plan"]

    def map(self, offset: int, line: str) -> Iterator[tuple[str, Entry]]:
        yield Entry.parse(line)

    def combine(self, url: str, entries: Iterator[Entry]) -> Iterator[tuple[str, Entry]]:
        yield url, functools.reduce(Entry.best, entries)

    def partition(self, url: str, partitions: int) -> int:
        return self.plan.partition_of_shard[shard_of(host_of(url))]

    def reduce_partition(
        self, groups: Iterator[tuple[str, Iterator[Entry]]]
    ) -> Iterator[tuple[str, Entry]]:
        session = Session(self.task, self.plan)
        for url, entries in groups:
            session.offer(url, functools.reduce(Entry.best, entries))
        try:
            uvloop.run(session.run())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        self.task.write("report", None, session.finish()._asdict())
        yield from session.frontier.items()
