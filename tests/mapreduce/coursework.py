"""Jobs as students write them. They travel to tasks as source, like any user's."""

import os
from dataclasses import dataclass

from minihadoop.mapreduce import Job


class Identity(Job):
    pass


class Copy(Job):
    reducers = 0

    def map(self, offset, line):
        yield None, line


class Everything(Job):
    named_outputs = {"typed": "records"}

    def setup(self):
        with open("stop.txt") as file:
            self.stop = file.read().split()
        self.seen = 0

    def map(self, offset, line):
        print("chatter")
        for word in line.split():
            if word in self.stop:
                self.task.count("stopped", group="Words")
            else:
                self.seen += 1
                yield word, self.task.params["weight"]

    def cleanup(self):
        if self.task.is_map:
            yield self.task.args[0], self.seen

    def partition(self, word, partitions):
        return len(word) % partitions

    def reduce(self, word, counts):
        total = sum(counts)
        self.task.write("typed" if total > 10 else "rare", word, (total, [self.task.index]))
        yield word, total


@dataclass
class Reading:
    day: int
    notes: list


class Readings(Job):
    """A secondary sort, with a value that is changed after it has been yielded."""

    output_format = "records"

    def map(self, offset, line):
        station, day = line.split()
        reading = Reading(int(day), [])
        yield (station, -int(day)), reading
        reading.notes.append("too late")

    def group(self, key):
        return key[0]

    def reduce(self, station, readings):
        yield station, list(readings)


class Latest(Job):
    def map(self, station, readings):
        yield station, (readings[0].day, len(readings))


class Misbehaves(Job):
    """`params["how"]` is what to evaluate at the line `bad`."""

    def map(self, offset, line):
        yield eval(self.task.params["how"]) if line == "bad" else (line, 1)

    def reduce(self, key, values):
        yield key, 1 / sum(values)


class CombinesAndMisbehaves(Misbehaves):
    def combine(self, key, values):
        yield key, sum(values)


class OutOfRange(Job):
    def partition(self, key, partitions):
        return partitions


class FailsThreeTimes(Job):
    def map(self, offset, line):
        self.task.count("lines")
        self.task.write("side", line, self.task.attempt)
        if self.task.attempt == 0:
            os._exit(1)
        assert self.task.attempt == 3
        yield line, None


class Returns(Job):
    def map(self, offset, line):
        return line[:2], "ab"


class GroupsByTheTail(Job):
    def map(self, offset, line):
        yield (offset, -offset), None

    def group(self, key):
        return key[1]

    def partition(self, key, partitions):
        return 0


class Containers(Job):
    def map(self, offset, line):
        import numpy

        yield "array", numpy.arange(2000)
        yield "set", set(line.split())


class RecoversAndThenFails(Job):
    def map(self, offset, line):
        assert self.task.attempt == 2
        yield line, 1

    def reduce(self, key, values):
        raise KeyError("the real cause")
