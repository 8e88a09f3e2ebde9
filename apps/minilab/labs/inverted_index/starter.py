"""README.md says what to write."""

from collections.abc import Iterator
from typing import Any

from minihadoop.mapreduce import Job


class InvertedIndex(Job):
    def map(self, offset: int, line: str) -> Iterator[tuple[str, Any]]:
        raise NotImplementedError("write map")

    def reduce(self, word: str, values: Iterator[Any]) -> Iterator[tuple[str, str]]:
        raise NotImplementedError("write reduce")
