"""The oracle is a `Counter`."""

from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Any

from minilab import Case, Pairs, random_text, run_job

_SHRINKS = "the combiner shrinks the shuffle"


def cases(rng: Random) -> Iterator[Case]:
    files = {f"books/{name}.txt": random_text(rng, 40) + "\n  the  end" for name in "ab"}
    counts = Counter(" ".join(files.values()).split())
    expected: dict[str, Any] = {word: str(count) for word, count in counts.most_common()}
    yield Case("without the combiner", expected, files, {"combine": False})
    yield Case("with the combiner", expected | {_SHRINKS: True}, files, {"combine": True})


def run(solution: Any, combine: bool) -> Pairs:
    settings = {"mapreduce.job.combine.enabled": combine}
    lines, counters = run_job(solution.WordCount, "books", "out", settings)
    yield from lines
    if combine:
        yield _SHRINKS, counters["Reduce input records"] < counters["Map output records"]


def hint(case: Case, key: str, got: Any) -> str:
    if key == _SHRINKS:
        return "Give the class a combine method, which yields one pair for each word."
    if case.params["combine"]:
        return "After a combiner the values are no longer all 1: add them up, do not count them."
    return "Lines may be empty, and words may have several spaces between them."
