"""What each subcommand does. Everything slow is imported by the one that needs it."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from minihadoop.cluster import Cluster
from minihadoop.fs import locate
from minihadoop.mapreduce import Runner
from minisearch.store import ROOT, CrawlStore


@contextmanager
def opened(options: Namespace, *, runs_jobs: bool = True) -> Iterator[tuple[Runner, CrawlStore]]:
    name = options.name
    CrawlStore(locate(ROOT), name)  # a bad name is refused before any cluster starts
    with Cluster().running() as conf, Runner("cluster", conf) as runner:
        yield runner, CrawlStore(runner.locate(ROOT), name)


def printable(text: str) -> str:
    """Text from the web must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
