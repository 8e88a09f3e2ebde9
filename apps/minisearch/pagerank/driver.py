"""Runs the ranking's steps, and reads their result.

ranking/ROUND/graph/graph_N    the link graph in GraphLite's format
ranking/ROUND/graph/part-r-*   records of (from id, to id)
ranking/ROUND/ranks/part-r-*   records of (serial, row), each file in order of serial
"""

import heapq
import itertools
import os
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import minigraph
from minihadoop import MinihadoopError
from minihadoop.fs import Path
from minihadoop.mapreduce import Input, Job, JobStatus, Runner, read_records
from minisearch.pagerank import jobs
from minisearch.pagerank.program import PageScores
from minisearch.store import CrawlStore

MAX_HOPS = 10


class Ranked(NamedTuple):
    serial: tuple[int, int, int]
    id: int
    url: str
    title: str
    vertex: int  # its number in the graph files
    rank: float | None
    duplicate_of: int | None


def read_ranks(ranking: Path) -> Iterator[Ranked]:
    parts = map(read_records, ranking.glob("ranks/part-*"))
    for serial, row in heapq.merge(*parts, key=lambda record: record[0]):
        yield Ranked(serial, *(row[name] for name in Ranked._fields[1:]))


def top_pages(ranking: Path, count: int) -> list[Ranked]:
    ranked = (page for page in read_ranks(ranking) if page.rank is not None)
    return heapq.nsmallest(count, ranked, key=lambda page: (-(page.rank or 0), page.url))


class Ranking:
    def __init__(self, runner: Runner, store: CrawlStore) -> None:
        self._runner = runner
        self._store = store
        self._reducers = max(1, len(runner.nodes()))
        self._scratch = store.folder / "ranking" / f"_building-{os.urandom(4).hex()}"
        self._params: dict[str, Any] = {}

    def run(self) -> Path:
        """The ranking of every round so far, made now unless it exists."""
        store = self._store
        store.seeds()
        pages, redirects = store.files("pages"), store.files("redirects")
        if not pages:
            raise MinihadoopError(f"{store.name} has no pages to rank")
        newest = max(file.parent.name for file in pages + redirects)
        final = store.folder / "ranking" / newest
        if not final.exists():
            try:
                self._build(pages, redirects)
                (self._scratch / "result").rename(final)
            finally:
                self._scratch.delete(recursive=True, missing_ok=True)
            for older in final.parent.glob("[0-9]*"):
                if older.name < newest:
                    older.delete(recursive=True)
        return final

    def _build(self, pages: list[Path], redirects: list[Path]) -> None:
        scratch, started = self._scratch, time.monotonic()
        sizes = self._job(jobs.GroupCopies, pages, "groups").counters[jobs.VERTICES]
        counts = (sizes.get(str(partition), 0) for partition in range(self._reducers))
        self._params["offsets"] = list(itertools.accumulate(counts, initial=0))
        known = self._with_redirects(scratch.glob("groups/part-*"), redirects)
        links = [Input(file, tag="links") for file in scratch.glob("groups/links-*")]
        self._job(jobs.ResolveLinks, [*known, *links], "edges")
        self._job(jobs.WriteGraph, [scratch / "edges"], "result/graph")
        graph, scores = scratch / "result/graph/graph", scratch / "scores/scores"
        result = minigraph.run(
            PageScores, graph, scores, conf=self._runner.conf, launcher="cluster"
        )
        self._params["total"] = result.aggregates["total"]
        members = scratch.glob("groups/members-*")
        self._job(jobs.JoinScores, [Input(scores.parent, "lines", "scores"), *members], "joined")
        self._job(jobs.SortBySerial, [scratch / "joined"], "result/ranks")
        print(
            f"Ranked {result.vertices} distinct pages and {result.edges} links in "
            f"{time.monotonic() - started:.1f} s ({result.last_superstep + 1} supersteps)",
            file=sys.stderr,
        )

    def _with_redirects(self, known: list[Path], redirects: list[Path]) -> list[Path]:
        """Each pass goes one hop back from what the last one found, so a cycle is never entered."""
        newest, tagged = known, [Input(file, tag="redirects") for file in redirects]
        for hop in range(MAX_HOPS if redirects else 0):
            status = self._job(jobs.FollowRedirects, [*newest, *tagged], f"hop-{hop}")
            if not status.counters.get("User", {}).get(jobs.RESOLVED):
                break
            newest = self._scratch.glob(f"hop-{hop}/part-*")
            known = known + newest
        return known

    def _job(self, job: type[Job], inputs: Sequence[Path | Input], output: str) -> JobStatus:
        return self._runner.run(
            job,
            inputs,
            self._scratch / output,
            reducers=self._reducers,
            params=self._params,
            settings={"mapreduce.job.name": f"{self._store.name}: {job.__name__}"},
        )
