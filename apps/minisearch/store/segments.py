"""A crawl's pages in the DFS. A segment is what one reducer stored in one round.

A page that changes is stored again, with a tombstone: a `retired` record of (URL, round), which
says that the page's earlier versions are obsolete. Compaction copies a segment without those
versions into `compacted/SERIAL`, as `ROUND-PARTITION.pages-*`, `.texts-*` and `.warc.gz`. A page's
record keeps its first WARC offset, and `.moved-*` maps that to the new offset.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from minihadoop.fs import Path
from minihadoop.mapreduce import read_records

# These are the fields that exports and the table of pages show.
PAGE_FIELDS = ("id", "url", "title", "keywords", "media", "comments", "content")

UPGRADED = "upgraded"  # This folder has the texts of segments that were stored without them.
_FEW_ROUNDS = 16  # We ask for up to this many rounds by name, and otherwise list them all.
_OPTIONAL_KINDS = ("pages", "moved", "texts")

# A page's serial gives the order of storage: its round, its partition and its position there.
Serial = tuple[int, int, int]


class Page(NamedTuple):
    """One version of a page. It is stored as a dict, so that later releases can add fields."""

    id: int
    url: str
    serial: Serial
    depth: int
    fetched: float  # This is in Unix seconds.
    digest: bytes  # This is a digest of the body.
    warc_offset: int
    title: str
    keywords: list[str]
    media: str
    comments: int | None
    content: str
    links: list[str]
    extra: dict[str, str] = {}  # The user's rules add these fields.
    headline: str = ""  # This is the title without the site's name. Formats 1 and 2 lack it.
    language: str = ""  # This is the declared language tag in lower case, such as "pt-br".
    line_lengths: list[int] = []  # The content is lines of these lengths, with a space between.


class VisibleText(NamedTuple):
    """What a reader sees of one version of a page. It is stored as a plain tuple."""

    url: str
    serial: Serial
    title: str
    headings: str  # These are one to a line.
    body: str  # This has a line for each paragraph.
    anchors: dict[str, tuple[str, str]]  # Each target has its anchor text, and the words around.
    rest: str = ""  # This is the visible text outside the main content, which is the `body`.
    language: str = ""


class Segment(NamedTuple):
    round: int
    partition: int
    warc: Path
    pages: Path | None  # This is None if the segment has only revisit records, or no live page.
    offsets: Path | None
    texts: Path | None  # This is also None until a crawl of an earlier format is upgraded.

    @property
    def name(self) -> str:
        return f"{self.round:05}-{self.partition:05}"

    def read(self) -> Iterator[Page]:
        records = read_records(self.pages) if self.pages else ()
        return (Page(**fields) for _, fields in records)

    def moved(self) -> dict[int, int]:
        return dict(read_records(self.offsets)) if self.offsets else {}

    @contextmanager
    def open_at(self, offset: int) -> Iterator[IO[bytes]]:
        with self.warc.open() as file:
            file.seek(self.moved().get(offset, offset))
            yield file


class Tombstones:
    """Tells which stored versions are current.
    It holds each URL changed since the last compaction."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._since: dict[str, int] = dict(pair for file in files for pair in read_records(file))

    @property
    def urls(self) -> Collection[str]:
        return self._since.keys()

    def is_live(self, page: Page | VisibleText) -> bool:
        round, _, _ = page.serial
        return round >= self._since.get(page.url, 0)


def warc_name(partition: int) -> str:
    return f"pages-r-{partition:05}.warc.gz"


def newest(copies: list[Segment]) -> list[Segment]:
    """Returns the newest of the `copies` of each segment, in the order of storage."""
    return sorted({(each.round, each.partition): each for each in copies}.values())


def files_of(folder: Path, rounds: range | None, pattern: str) -> list[Path]:
    """Returns what matches `pattern` after the number of one of the `rounds`, or of any round."""
    if rounds is not None and len(rounds) <= _FEW_ROUNDS:
        return [file for number in rounds for file in folder.glob(f"{number:05}{pattern}")]
    numbered = (
        (int(re.split("[/-]", file.path[len(folder.path) + 1 :])[0]), file)
        for file in folder.glob(f"[0-9]*{pattern}")
    )
    in_order = sorted(numbered, key=lambda pair: pair[0])
    return [file for number, file in in_order if rounds is None or number in rounds]


def find(folder: Path, rounds: range | None = None) -> list[Segment]:
    """Returns every copy of the segments of some rounds or all, with the older copies first."""
    compactions = folder.glob("compacted/[0-9]*")
    while True:
        files = files_of(folder / "rounds", rounds, "/{pages,texts}-r-*")
        for each in compactions:
            files += files_of(each, rounds, "-*")
        before, compactions = compactions, folder.glob("compacted/[0-9]*")
        if compactions == before:  # Otherwise a compaction ended meanwhile, so we list again.
            break
    copies: dict[_Copy, dict[str, Path]] = {}
    for file in files:
        copies.setdefault(_copy_of(file), {})[_kind_of(file)] = file
    found = [
        Segment(copy.round, copy.partition, kinds["warc"], *map(kinds.get, _OPTIONAL_KINDS))
        for copy, kinds in sorted(copies.items())
        if "warc" in kinds
    ]
    if all(each.texts or not each.pages for each in found):
        return found
    added = {
        file.name.partition(".")[0]: file for file in files_of(folder / UPGRADED, rounds, "-*")
    }
    return [each._replace(texts=each.texts or added.get(each.name)) for each in found]


class _Copy(NamedTuple):
    compaction: int  # This is 0 for the copy that the round itself wrote.
    round: int
    partition: int


def _copy_of(file: Path) -> _Copy:
    numbers = [int(each) for each in re.findall("[0-9]+", file.name)]
    if file.parent.parent.name == "rounds":
        return _Copy(compaction=0, round=int(file.parent.name), partition=numbers[0])
    return _Copy(compaction=int(file.parent.name), round=numbers[0], partition=numbers[1])


def _kind_of(file: Path) -> str:
    if file.name.endswith(".gz"):
        return "warc"
    return next(kind for kind in _OPTIONAL_KINDS if kind in file.name)
