"""A crawl's folder in the DFS, `/crawls/NAME`. Rounds and rankings appear whole, and never change.

crawl.json               the format version, and the seeds
rounds/00001/            one MapReduce job's output:
    part-r-*               the frontier that it left: `URL TAB depth TAB priority`
    pages-r-*              records of each page's fields and links
    pages-r-*.warc.gz      the responses as they arrived
    redirects-r-*          records of (URL, target)
    state-NN               what it learned about the hosts of shard NN
    report-r-*             totals for the driver
ranking/00001/           the ranking of everything up to that round
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from minihadoop import FormatError, MinihadoopError, UsageError
from minihadoop.fs import Path
from minihadoop.mapreduce import read_records

FORMAT_VERSION = 1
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
        return seeds

    def save_seeds(self, seeds: list[str]) -> None:
        manifest = {"format": "crawl", "version": FORMAT_VERSION, "seeds": seeds}
        self._manifest.write_bytes(json.dumps(manifest, indent=2).encode(), overwrite=True)

    def rounds(self) -> list[Path]:
        return self.folder.glob("rounds/[0-9]*")

    def round_folder(self, number: int) -> Path:
        return self.folder / "rounds" / f"{number:05}"

    def files(self, name: str) -> list[Path]:
        """One kind of output, from every round, in the order of storage."""
        return self.folder.glob(f"rounds/[0-9]*/{name}-r-?????")

    def pages(self) -> Iterator[Page]:
        for file in self.files("pages"):
            yield from (page_of(fields) for _, fields in read_records(file))

    def ranking(self) -> Path | None:
        """The newest, which may be older than the last round."""
        return max(self.folder.glob("ranking/[0-9]*"), key=str, default=None)


def page_of(fields: dict[str, Any]) -> Page:
    return Page(*(fields[name] for name in Page._fields))
