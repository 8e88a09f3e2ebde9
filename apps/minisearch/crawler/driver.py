"""Runs rounds until the frontier is empty or a limit is reached. It keeps no state of its own."""

import os
import sys
import time
from collections import Counter
from typing import NamedTuple

from minihadoop import ProgressLine
from minihadoop.fs import Path
from minihadoop.mapreduce import JobStatus, Runner, read_records
from minisearch.crawler.frontier import Report, RoundPlan
from minisearch.crawler.round import CrawlRound
from minisearch.crawler.session import COUNTERS
from minisearch.crawler.state import Outcome
from minisearch.crawler.urls import host_of, origin_of, place_shards, shard_of
from minisearch.store import CrawlStore

ROUND_SECONDS = 30  # the most work that an interruption can lose


class Limits(NamedTuple):
    delay: float | None = None
    depth: int | None = None
    max_pages: int | None = None
    fetchers: int = 16


class Crawl:
    def __init__(self, runner: Runner, store: CrawlStore, limits: Limits) -> None:
        self.stored = 0
        self.problems: dict[str, str] = {}  # seeds that gave no page, and why
        self._runner = runner
        self._store = store
        self._limits = limits

    def run(self, new_seeds: list[str]) -> None:
        store = self._store
        known = store.seeds() if store.exists() or not new_seeds else []
        self._seeds = list(dict.fromkeys(known + new_seeds))
        if self._seeds != known:
            store.save_seeds(self._seeds)
        self.stored = sum(report.stored for report in _reports(store.files("report")))
        last = store.rounds()[-1:]
        waiting = _waiting(_reports(last[0].glob("report-r-*"))) if last else {}
        seed_file = store.folder / f"_seeds-{os.urandom(4).hex()}"
        seed_file.write_bytes("".join(f"{seed}\n" for seed in self._seeds).encode())
        try:
            self._rounds(seed_file, waiting | {shard_of(host_of(seed)): 0 for seed in self._seeds})
        finally:
            seed_file.delete()
        if new_seeds:  # a mistyped seed of an earlier command is not this one's failure
            for seed in set(known) - set(new_seeds):
                self.problems.pop(seed, None)

    def _rounds(self, seed_file: Path, waiting: dict[int, int]) -> None:
        """`waiting` has the least depth of the frontier's URLs in each shard."""
        is_first, put_off = True, dict[str, str]()
        first_round = len(self._store.rounds()) + 1
        while plan := self._plan(waiting, first_round):
            earlier = self._store.rounds()[-1:]
            inputs = [seed_file] * is_first + [
                part for each in earlier for part in each.glob("part-*")
            ]
            reports = self._run_round(plan, inputs)
            self.stored += sum(report.stored for report in reports)
            for report in reports:
                self.problems |= report.seed_problems
            put_off = {k: v for report in reports for k, v in report.host_problems.items()}
            waiting, is_first = _waiting(reports), False
            if not any(report.outcomes for report in reports):
                wake = min((report.wake for report in reports if report.wake), default=0)
                if (pause := wake - time.time()) > 0:
                    print(f"Waiting {pause:.0f} s, as a host's delay asks", file=sys.stderr)
                    time.sleep(pause)
        for origin, reason in put_off.items():
            seeds = [seed for seed in self._seeds if origin_of(seed) == origin]
            self.problems |= dict.fromkeys(seeds, reason)
            if not seeds:
                print(f"warning: {origin} is left for later: {reason}", file=sys.stderr)

    def _plan(self, waiting: dict[int, int], first_round: int) -> RoundPlan | None:
        limits, max_depth = self._limits, None
        if limits.depth is not None:
            # One level at a time, so that every page is first met by a shortest path.
            max_depth = min([limits.depth, *waiting.values()])
            waiting = {shard: depth for shard, depth in waiting.items() if depth <= max_depth}
        room = None if limits.max_pages is None else limits.max_pages - self.stored
        if room is not None and room <= 0 and waiting:
            print(f"Stopping at --max-pages {limits.max_pages}", file=sys.stderr)
        if not waiting or (room is not None and room <= 0):
            return None
        self._nodes = self._runner.nodes() or ["any"]
        placement, quotas = place_shards(self._nodes), None
        if room is not None:
            busy = sorted({placement[shard] for shard in waiting})
            shares = {each: (room + at) // len(busy) for at, each in enumerate(busy)}
            quotas = [shares.get(partition, 0) for partition in range(len(self._nodes))]
        state_files: dict[int, list[str]] = {}
        for file in self._store.folder.glob("rounds/[0-9]*/state-*"):
            state_files.setdefault(int(file.name.removeprefix("state-")), []).append(str(file))
        hosts = list({host_of(seed) for seed in self._seeds})
        return RoundPlan(
            len(self._store.rounds()) + 1, hosts, placement, state_files, quotas, max_depth,
            limits.delay, limits.fetchers, ROUND_SECONDS, first_round,
        )  # fmt: skip

    def _run_round(self, plan: RoundPlan, inputs: list[Path]) -> list[Report]:
        output, started = self._store.round_folder(plan.number), time.monotonic()
        line = ProgressLine(terminal_only=True)

        def show(status: JobStatus) -> None:
            pages = status.counters.get(COUNTERS, {}).get(Outcome.STORED, 0)
            elapsed = time.monotonic() - started
            text = f"round {plan.number}: {pages} pages, {pages / elapsed:.1f} a second"
            line.show(text, min(1, elapsed / plan.seconds))

        try:
            self._runner.submit(
                CrawlRound,
                inputs,
                output,
                reducers=len(self._nodes),
                params={"plan": plan},
                reduce_nodes=[[node] for node in self._nodes],
                settings={"mapreduce.job.name": f"{self._store.name}: round {plan.number}"},
            ).wait(show)
        finally:
            line.close()
        reports = _reports(output.glob("report-r-*"))
        outcomes = sum((Counter(report.outcomes) for report in reports), Counter[str]())
        summary = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
        if summary:
            print(
                f"Round {plan.number}: {summary} in {time.monotonic() - started:.1f} s",
                file=sys.stderr,
            )
        return reports


def _reports(files: list[Path]) -> list[Report]:
    rows = (fields for file in files for _, fields in read_records(file))
    return [Report(*(fields[name] for name in Report._fields)) for fields in rows]


def _waiting(reports: list[Report]) -> dict[int, int]:
    pairs = (pair for report in reports for pair in report.waiting.items())
    return dict(sorted(pairs, key=lambda pair: -pair[1]))  # the least depth comes last, and stays
