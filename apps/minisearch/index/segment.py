"""A segment's file, and its reader.

A segment numbers its *texts*: first its pages, then its URLs, and then its links. The URLs are
those of the pages, in the same order, followed by the other targets of the links. A posting names
a text, and only a search decides for which document that text counts.

The file is a row of named sections. A later release can add sections, and up to 16 fields.

    pages, urls, links, tombstones, listings      tables of the rows below
    edges, edge_lines  each page's site and the lines near its ends, for `store.templates`
    url_lines          the URLs themselves
    term_lines, terms  the terms in order, and the size of each one's posting list
    word_lines, words  the words before stemming, in lower case and in order, and their counts
    postings           for each posting, the gap from the last text's number, and then
                       (count - 1) * 16 + field
    positions          for each posting, the gaps between its positions
    postings_blocks, positions_blocks             the block sizes of those two number streams
    blobs              two JSON arrays for each page: [url, title, body], and
                       [headings, anchors, rest]
    dictionary         a sample of the blobs, with which zlib has compressed each of them

Tables are little-endian. All but the two streams and the blobs are compressed whole, with zlib.
"""

import bisect
import json
import zlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from minihadoop import FormatError
from minisearch.index.cache import FileCache
from minisearch.index.number_stream import StoredNumbers
from minisearch.index.postings import Array, starts_of

# Lengths are the bytes in each field of a text.
PAGE = np.dtype(
    [("version", "<i8"), ("lengths", "<u4", 3), ("blob_sizes", "<u4", 2), ("language", "S16")]
)
EDGE = np.dtype([("site", "<u4"), ("lines", "u1")])
URL = np.dtype([("id", "<i8"), ("length", "<u4")])
LINK = np.dtype([("page", "<u4"), ("url", "<u4"), ("lengths", "<u4", 2)])
TOMBSTONE = np.dtype([("id", "<i8"), ("version", "<i8")])  # The page's older versions are dead.
# A URL that is unlisted, such as a broken link, is not shown unless it is a live page.
LISTING = np.dtype([("id", "<i8"), ("version", "<i8"), ("is_unlisted", "?")])
TERM = np.dtype([("postings", "<u4"), ("positions", "<u4")])
COUNT = np.dtype("<u4")


class SegmentInfo(NamedTuple):
    """What a manifest says of a segment."""

    file: str  # This is relative to the index's folder.
    size: int  # This is about the bytes that it would take to store the segment's input plainly.
    pages: int
    tombstones: int
    sections: dict[str, tuple[int, int]]  # These are the offset and the length of each.

    def record(self) -> str:
        """Returns the file in which the segment's reducer has stored this record."""
        return self.file.replace("segment-", "part-r-")


class IndexedPage(NamedTuple):
    url: str
    title: str
    body: str  # This has a line for each paragraph.
    headings: str
    anchors: dict[str, tuple[str, str]]  # Each link's target has its text and the text around it.
    rest: str = ""
    language: str = ""


class ListLocation(NamedTuple):
    """Where a term's posting list is, counted in postings and in positions."""

    first_posting: int
    postings: int
    first_position: int


def pack_table(table: Array) -> bytes:
    """Compresses a table column by column, which works far better than row by row."""
    return zlib.compress(table.view(np.uint8).reshape(-1, table.itemsize).T.tobytes(), 3)


def unpack_table(plain: bytes, row: np.dtype[Any]) -> Array:
    columns = np.frombuffer(plain, np.uint8).reshape(row.itemsize, -1)
    return np.ascontiguousarray(columns.T).view(row).ravel()


class Segment:
    """Reads a segment. The tables stay in memory."""

    def __init__(self, files: FileCache, info: SegmentInfo) -> None:
        self.info = info
        self._files = files
        self.pages = self._table("pages", PAGE)
        self.urls = self._table("urls", URL)
        self.links = self._table("links", LINK)
        self.tombstones = self._table("tombstones", TOMBSTONE)
        self.listings = self._table("listings", LISTING)
        self._blob_sizes = self.pages["blob_sizes"].ravel()
        self._blob_starts = info.sections["blobs"][0] + starts_of(self._blob_sizes)

    def locate(self, term: str) -> ListLocation | None:
        at = bisect.bisect_left(self._terms, term)
        if at == len(self._terms) or self._terms[at] != term:
            return None
        return ListLocation(*self._locations[at].tolist())

    def stream(self, name: str) -> StoredNumbers:
        offset, _ = self.info.sections[name]
        return StoredNumbers(self.info.file, offset, self._table(f"{name}_blocks", COUNT))

    def words(self) -> Iterator[tuple[str, int]]:
        """Yields the words as they are spelt, in order, with their counts."""
        return zip(self._lines("word_lines"), self._table("words", COUNT).tolist(), strict=True)

    def shown_text(self, page: int) -> tuple[str, str, str]:
        """Returns a page's URL, title and body."""
        url, title, body = self._blob(2 * page)
        return url, title, body

    def page(self, page: int) -> IndexedPage:
        headings, anchors, rest = self._blob(2 * page + 1)
        return IndexedPage(*self.shown_text(page), headings, anchors, rest, self.language(page))

    def language(self, page: int) -> str:
        return str(self.pages["language"].item(page).decode())

    @cached_property
    def edges(self) -> tuple[Array, Array]:
        """Returns a row for each page, and the lines of all. These sections may be absent."""
        if "edges" not in self.info.sections:
            return np.zeros(len(self.pages), EDGE), np.zeros(0, COUNT)
        return self._table("edges", EDGE), self._table("edge_lines", COUNT)

    @cached_property
    def url_lines(self) -> list[str]:
        return self._lines("url_lines")

    @cached_property
    def _terms(self) -> list[str]:
        return self._lines("term_lines")

    @cached_property
    def _locations(self) -> Array:
        terms = self._table("terms", TERM)
        postings = terms["postings"]
        return np.column_stack((starts_of(postings), postings, starts_of(terms["positions"])))

    @cached_property
    def _dictionary(self) -> bytes:
        return self._section("dictionary")

    def _blob(self, number: int) -> Any:
        place = self._blob_starts.item(number), self._blob_sizes.item(number)
        return json.loads(self._inflate(*place, self._dictionary).decode())

    def _table(self, name: str, row: np.dtype[Any]) -> Array:
        return unpack_table(self._section(name), row)

    def _lines(self, name: str) -> list[str]:
        return self._section(name).decode().split("\n")[:-1]

    def _section(self, name: str) -> bytes:
        return self._inflate(*self.info.sections[name])

    def _inflate(self, offset: int, length: int, dictionary: bytes = b"") -> bytes:
        data = self._files.read(self.info.file, offset, length)
        try:
            return zlib.decompressobj(zdict=dictionary).decompress(data)
        except zlib.error:
            file = self._files.folder / self.info.file
            raise FormatError(f"{file} is damaged; index again with --rebuild") from None
