"""For each word, the files that have it and how often: `word TAB a.txt:2 b.txt:1`."""

from collections import Counter
from collections.abc import Iterator

from minihadoop.mapreduce import Job
from minilab.jobs.wordcount import words


class InvertedIndex(Job):
    def map(self, offset: int, line: str) -> Iterator[tuple[str, str]]:
        name = self.task.input_file.rpartition("/")[2]
        for word in words(line.lower()):
            yield word, name

    def reduce(self, word: str, names: Iterator[str]) -> Iterator[tuple[str, str]]:
        yield word, " ".join(f"{name}:{count}" for name, count in sorted(Counter(names).items()))
