"""README.md says what to write."""

from collections.abc import Iterator

from minihadoop.mapreduce import Job


class WordCount(Job):
    def map(self, offset: int, line: str) -> Iterator[tuple[str, int]]:
        raise NotImplementedError("write map")

    def reduce(self, word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
        raise NotImplementedError("write reduce")
