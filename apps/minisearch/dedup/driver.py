"""Runs the steps that find mirrors and groups of duplicates."""

import heapq
import math

from minihadoop.mapreduce import Input, read_records
from minisearch.crawler.mirror_map import Mirror
from minisearch.dedup import jobs, mirrors
from minisearch.pipeline import Pipeline

RESEMBLANCE = 0.8
_SAMPLE = 5000  # pages from which a crawl that is under way learns of its mirrors


class Deduplication:
    def __init__(self, steps: Pipeline, resemblance: float = RESEMBLANCE) -> None:
        self._steps = steps
        self._twins: list[Input] = []
        self._has_pairs = False
        steps.params["resemblance"] = resemblance

    def find_mirrors(self, pages: int = 0) -> list[Mirror]:
        """Comes first. If told how many `pages` there are, it looks at a sample."""
        steps = self._steps
        steps.params["one_in"] = math.ceil(pages / _SAMPLE) or 1
        steps.job(jobs.Sketch, steps.pages(), "sketched")
        steps.job(jobs.FoldCopies, steps.files("sketched/part-*"), "copies")
        if bands := steps.files("copies/bands-*"):
            self._has_pairs = jobs.PAIRS in steps.job(jobs.PairUp, bands, "pairs").counters.get(
                "User", {}
            )
        if not (hints := steps.files("{copies,pairs}/hints-*")):
            return []
        steps.job(mirrors.CountHints, hints, "hinted")
        hinted = read_records(steps.folder / "hinted")
        best = heapq.nlargest(mirrors.MOST_CANDIDATES, hinted, key=lambda pair: pair[::-1])
        return self._confirmed([prefixes for prefixes, _ in best]) if best else []

    def elect(self) -> list[Input]:
        """Pages by their head's id, and lines of `HEAD: REPRESENTATIVE` where those differ."""
        from minisearch.dedup.program import Elect

        steps = self._steps
        if self._has_pairs or self._twins:
            steps.job(jobs.WritePairs, [*steps.files("pairs/part-*"), *self._twins], "similar")
            steps.graph(Elect, "similar", "elected")
        return [*steps.files("copies/part-*"), *steps.files("elected/out_*", "elected", "lines")]

    def _confirmed(self, candidates: list[tuple[str, str]]) -> list[Mirror]:
        steps, totals = self._steps, [mirrors.Evidence()] * len(candidates)
        steps.params["candidates"] = candidates
        steps.job(mirrors.CompareSides, steps.files("copies/outlines-*"), "compared")
        for number, evidence in read_records(steps.folder / "compared"):
            totals[number] = totals[number].plus(mirrors.Evidence(*evidence))
        found = {}
        for number, (prefixes, evidence) in enumerate(zip(candidates, totals, strict=True)):
            if mirror := evidence.verdict(*prefixes):
                found[mirror[:2]] = mirror
                self._twins += steps.files(f"compared/twins-{number}-r-*")
        return sorted(found.values())
