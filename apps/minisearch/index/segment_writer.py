"""Builds one segment in memory, and writes the sections that `segment` describes."""

import json
import zlib
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

import numpy as np

from minihadoop.fs import Writer
from minisearch.index import number_stream, segment
from minisearch.index.inverter import Inverter
from minisearch.index.postings import FIELD_BITS, FIELD_MASK, Field, Postings, gaps_of, starts_of
from minisearch.index.segment import IndexedPage, SegmentInfo, pack_table
from minisearch.store.templates import edge_of, site_of
from minisearch.urls.identity import host_of, origin_of, page_id

Sections = Iterator[tuple[str, bytes]]

_DICTIONARY = 32 << 10  # This is as far as zlib can look back.
_LEVEL = 5  # The default level takes half as long again, and saves 1%.
_SAMPLE = 1 << 10  # The dictionary takes this many bytes of one blob.


class SegmentWriter:
    def __init__(self) -> None:
        self.pages: list[tuple[IndexedPage, int]] = []  # Each page comes with its version.
        self.tombstones: list[tuple[int, int]] = []
        self.listings: list[tuple[int, int, bool]] = []
        self._inverter = Inverter()
        self._size = 0

    def write(self, file: Writer, name: str) -> SegmentInfo:
        self.pages.sort()  # Pages with similar URLs have similar words, which makes the gaps small.
        places = {}
        for section, data in self._sections():
            places[section] = file.tell(), len(data)
            file.write(data)
        size = self._size + len(self.tombstones + self.listings) * segment.LISTING.itemsize
        return SegmentInfo(name, size, len(self.pages), len(self.tombstones), places)

    def _sections(self) -> Sections:
        own_urls = [page.url for page, _ in self.pages]
        targets = {url for page, _ in self.pages for url in page.anchors}
        urls = own_urls + sorted(targets.difference(own_urls))
        yield from self._add_pages()
        yield from self._edges()
        yield from self._add_urls(urls)
        yield from self._add_links(urls)
        yield "tombstones", pack_table(np.array(self.tombstones, segment.TOMBSTONE))
        yield "listings", pack_table(np.array(self.listings, segment.LISTING))
        postings, words = self._inverter.invert()
        yield "word_lines", _pack_lines(words)
        yield "words", pack_table(np.array(list(words.values()), segment.COUNT))
        yield from _posting_sections(postings)

    def _add_pages(self) -> Sections:
        table, plain = np.zeros(len(self.pages), segment.PAGE), []
        for number, (page, version) in enumerate(self.pages):
            self._inverter.add_page(number << FIELD_BITS, page)
            lengths = _lengths(page.title, page.headings, page.body)
            table[number] = version, lengths, 0, page.language.encode("ascii", "replace")
            plain.append(_json(page.url, page.title, page.body))
            plain.append(_json(page.headings, page.anchors, page.rest))
        self._size = sum(map(len, plain))
        dictionary = _dictionary_of(plain)
        compressor = zlib.compressobj(_LEVEL, zdict=dictionary)
        blobs = [(own := compressor.copy()).compress(each) + own.flush() for each in plain]
        table["blob_sizes"] = np.reshape(list(map(len, blobs)), (-1, 2))
        yield "blobs", b"".join(blobs)
        yield "dictionary", zlib.compress(dictionary)
        yield "pages", pack_table(table)

    def _edges(self) -> Sections:
        rows, lines = [], []
        for page, _ in self.pages:
            edge = edge_of(page.body.split("\n"))
            rows.append((site_of(page.url, page.language), len(edge)))
            lines += edge
        yield "edges", pack_table(np.array(rows, segment.EDGE))
        yield "edge_lines", pack_table(np.array(lines, segment.COUNT))

    def _add_urls(self, urls: list[str]) -> Sections:
        rows = []
        languages = {page.url: page.language for page, _ in self.pages}
        for number, url in enumerate(urls, start=len(self.pages)):
            words = f"{host_of(url)} {unquote(url[len(origin_of(url)) :])}"
            self._inverter.add(number << FIELD_BITS | Field.URL, words, languages.get(url, ""))
            rows.append((page_id(url), *_lengths(words)))
        yield "urls", pack_table(np.array(rows, segment.URL))
        yield "url_lines", _pack_lines(urls)

    def _add_links(self, urls: list[str]) -> Sections:
        """Numbers the links in order of target, since links to one URL have much the same words."""
        numbers = {url: number for number, url in enumerate(urls)}
        links = sorted(
            (numbers[url], source, *texts)
            for source, (page, _) in enumerate(self.pages)
            for url, texts in page.anchors.items()
        )
        rows, languages = [], [page.language for page, _ in self.pages]
        for number, (url, source, text, around) in enumerate(links, len(self.pages) + len(urls)):
            language = languages[source]
            self._inverter.add(number << FIELD_BITS | Field.ANCHORS, text, language)
            self._inverter.add(number << FIELD_BITS | Field.AROUND_ANCHORS, around, language)
            rows.append((source, url, _lengths(text, around)))
        yield "links", pack_table(np.array(rows, segment.LINK))


def _posting_sections(postings: Postings) -> Sections:
    terms = np.zeros(len(postings.terms), segment.TERM)
    terms["postings"] = postings.lengths
    terms["positions"] = np.add.reduceat(postings.counts, starts_of(postings.lengths))
    yield "term_lines", _pack_lines(postings.terms)
    yield "terms", pack_table(terms)
    text_gaps = gaps_of(postings.slots >> FIELD_BITS, postings.lengths)
    counts_and_fields = (postings.counts - 1) << FIELD_BITS | postings.slots & FIELD_MASK
    for name, numbers in (
        ("postings", np.column_stack((text_gaps, counts_and_fields)).ravel()),
        ("positions", gaps_of(postings.positions, postings.counts)),
    ):
        code, block_sizes = number_stream.encode(numbers)
        yield name, code
        yield f"{name}_blocks", pack_table(block_sizes)


def _dictionary_of(blobs: list[bytes]) -> bytes:
    """Samples the blobs, because one blob is too short to compress well alone."""
    step = max(8, len(blobs) * _SAMPLE // _DICTIONARY) | 1  # An odd step takes both kinds of blob.
    return b"".join(blob[:_SAMPLE] for blob in blobs[step::step])[-_DICTIONARY:]


def _pack_lines(lines: Iterable[str]) -> bytes:
    return zlib.compress("\n".join([*lines, ""]).encode(), 3)


def _json(*fields: object) -> bytes:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def _lengths(*texts: str) -> list[int]:
    return [len(text.encode(errors="replace")) for text in texts]
