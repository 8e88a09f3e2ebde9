"""A crawl's folder in the DFS, `/crawls/NAME`. Rounds and rankings appear whole.

crawl.json               the format version, the seeds, and the options that are remembered
rounds/00001/            one MapReduce job's output:
    pages-r-*              records of each page's fields and links
    pages-r-*.warc.gz      the responses as they arrived
    redirects-r-*          records of (URL, target)
    frontier-r-*           links for the next round: URL, depth, priority, hops and source
    dropped-r-*            in the same form, links that were outside the scope
    state-NN, snapshot-NN  what it learned about the hosts of shard NN
    report-r-*             totals for the driver
_round-00002/            the seeds and notes of the round that is under way
ranking/00001/           the ranking of everything up to that round

Format 1 opens as it is. Its `part-r-*` are read as `frontier-r-*`, and it has no options.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from minihadoop import FormatError, MinihadoopError, UsageError
from minihadoop.fs import Path
from minihadoop.mapreduce import read_records

FORMAT_VERSION = 2
ROOT = "/crawls"


class Page(NamedTuple):
    """Stored as a dict, so that later versions can add fields."""

    id: int
    url: str
    serial: tuple[int, int, int]  # round, partition and position: the order of storage
    depth: int
    fetched: float  # Unix seconds
    digest: bytes  # of the body
    warc_offset: int
    title: str
    keywords: list[str]
    media: str
    comments: int | None
    content: str
    links: list[str]
    extra: dict[str, str] = {}  # the fields that the user's rules add


class Manifest(NamedTuple):
    seeds: list[str]
    options: dict[str, Any] = {}
    fields: list[str] = []  # every name that a page's `extra` may have


class CrawlStore:
    def __init__(self, root: Path, name: str) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,99}", name):
            raise UsageError(f"{name!r} cannot name a crawl; use letters, digits and . _ -")
        self.name = name
        self.folder = root / name
        self._manifest = self.folder / "crawl.json"

    def exists(self) -> bool:
        return self._manifest.exists()

    def seeds(self) -> list[str]:
        return self.manifest().seeds

    def manifest(self) -> Manifest:
        if not self.exists():
            raise MinihadoopError(
                f"there is no crawl called {self.name}; start one with "
                f"`minisearch run {self.name} URL`"
            )
        try:
            manifest = json.loads(self._manifest.read_bytes())
            version, seeds = int(manifest["version"]), list(manifest.get("seeds", ()))
        except (ValueError, KeyError, TypeError) as error:
            raise FormatError(f"{self._manifest} is damaged: {error!r}") from None
        if version > FORMAT_VERSION:
            raise FormatError(
                f"{self.name} is in crawl format {version}, but this minisearch reads only up to "
                f"{FORMAT_VERSION}; upgrade minihadoop"
            )
        return Manifest(seeds, manifest.get("options", {}), manifest.get("fields", []))

    def save(self, changed: Manifest) -> None:
        manifest = {"format": "crawl", "version": FORMAT_VERSION, **changed._asdict()}
        self._manifest.write_bytes(json.dumps(manifest, indent=2).encode(), overwrite=True)

    def rounds(self) -> list[Path]:
        return self.folder.glob("rounds/[0-9]*")

    def round_folder(self, number: int) -> Path:
        return self.folder / "rounds" / f"{number:05}"

    def files(self, name: str) -> list[Path]:
        """One kind of output, from every round, in the order of storage."""
        return self.folder.glob(f"rounds/[0-9]*/{name}-r-?????")

    def passed_on(self, number: int) -> list[Path]:
        """The links that a round has left for the next."""
        return self.round_folder(number).glob("{frontier,part}-r-*")

    def state_files(self, number: int | None = None) -> list[Path]:
        """Of one round or of all, the oldest first."""
        rounds = "[0-9]*" if number is None else self.round_folder(number).name
        return sorted(self.folder.glob(f"rounds/{rounds}/s[tn]*-[0-9][0-9]"), key=str)

    @contextmanager
    def open_response(self, place: str) -> Iterator[IO[bytes]]:
        """The WARC file that holds it, at the start of its record."""
        number, partition, offset = map(int, place.split())
        with (self.round_folder(number) / warc_name(partition)).open() as file:
            file.seek(offset)
            yield file

    def pages(self) -> Iterator[Page]:
        for file in self.files("pages"):
            yield from (page_of(fields) for _, fields in read_records(file))

    def ranking(self) -> Path | None:
        """The newest, which may be older than the last round."""
        return max(self.folder.glob("ranking/[0-9]*"), key=str, default=None)


def page_of(fields: dict[str, Any]) -> Page:
    return Page(**fields)


def warc_name(partition: int) -> str:
    return f"pages-r-{partition:05}.warc.gz"
