"""How often two words share a line, in two ways with one answer. Compare their counters.

Pairs sends many small records, which a combiner can seldom merge. Stripes sends few large ones.
"""

import itertools
from collections import Counter
from collections.abc import Iterator

from minihadoop.mapreduce import Job
from minilab.jobs.wordcount import words

Pair = tuple[str, str]
Stripe = dict[str, int]


class Pairs(Job):
    def map(self, offset: int, line: str) -> Iterator[tuple[Pair, int]]:
        for pair in itertools.permutations(words(line), 2):
            yield pair, 1

    def reduce(self, pair: Pair, counts: Iterator[int]) -> Iterator[tuple[Pair, int]]:
        yield pair, sum(counts)

    combine = reduce


class Stripes(Job):
    def map(self, offset: int, line: str) -> Iterator[tuple[str, Stripe]]:
        in_line = Counter(words(line))
        for word in in_line.elements():
            yield word, in_line - Counter([word])

    def combine(self, word: str, stripes: Iterator[Stripe]) -> Iterator[tuple[str, Stripe]]:
        yield word, added(stripes)

    def reduce(self, word: str, stripes: Iterator[Stripe]) -> Iterator[tuple[Pair, int]]:
        for other, count in sorted(added(stripes).items()):
            yield (word, other), count


def added(stripes: Iterator[Stripe]) -> Stripe:
    total: Counter[str] = Counter()
    for stripe in stripes:
        total.update(stripe)
    return total
