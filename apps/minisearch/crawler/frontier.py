"""A URL that waits to be fetched, and the limits within which a round fetches."""

from typing import NamedTuple


class Entry(NamedTuple):
    depth: int  # links from a seed
    priority: float  # higher goes first

    @classmethod
    def at(cls, depth: int) -> "Entry":
        """Breadth-first."""
        return cls(depth, -depth)

    @classmethod
    def parse(cls, line: str) -> tuple[str, "Entry"]:
        """A frontier line is `URL TAB depth TAB priority`. A bare URL is a seed."""
        url, *rest = line.split("\t")
        return url, cls(int(rest[0]), float(rest[1])) if rest else cls.at(0)

    def best(self, other: "Entry") -> "Entry":
        return Entry(min(self.depth, other.depth), max(self.priority, other.priority))


class RoundPlan(NamedTuple):
    """What the driver tells every task of a round."""

    number: int
    hosts: list[str]  # the scope
    partition_of_shard: list[int]
    state_files: dict[int, list[str]]  # of each shard, oldest first
    quotas: list[int] | None  # pages that each partition may store
    max_depth: int | None
    delay: float | None  # None: a second, but none on loopback
    fetchers: int
    seconds: float
    first_round: int  # of this command. What was put off before it gets another try.


class Report(NamedTuple):
    """What a reducer tells the driver. Stored as a dict."""

    stored: int
    outcomes: dict[str, int]
    waiting: dict[int, int]  # the least depth among the frontier's URLs, by shard
    seed_problems: dict[str, str]
    host_problems: dict[str, str]  # why an origin's URLs were put off
    wake: float  # when the first host that was too slow for this round may be asked again
