"""README.md says what to write."""

from collections.abc import Iterator
from typing import Any

from minihadoop.mapreduce import Job


class Join(Job):
    def map(self, offset: int, line: str) -> Iterator[tuple[Any, Any]]:
        raise NotImplementedError("write map")

    def reduce(self, id: Any, values: Iterator[Any]) -> Iterator[tuple[str, str]]:
        raise NotImplementedError("write group and reduce")
