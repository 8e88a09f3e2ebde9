"""Reads an index in format 1, so that it answers queries until its first update replaces it.

Its documents are already folded and ranked. A term is found by its hash, in a bucket. Its postings
are in two tiers, as pairs of (gap from the last slot, count), where a slot is document * 8 + field.
Cards and texts are JSON, compressed with the dictionary of their file if their header says so.
It knows no languages, symbols or names, and its stems are those of Porter's first stemmer.
"""

import functools
import json
import re
import unicodedata
import zlib
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from minihadoop.fs import Path
from minisearch.index.cache import FileCache
from minisearch.index.number_stream import decode
from minisearch.index.postings import FIELD_BITS, Array, ranges, starts_of
from minisearch.index.segment import Segment, unpack_table
from minisearch.index.stemming import stemmer
from minisearch.index.terms import LONGEST_WORD, UNSPACED
from minisearch.search.index_reader import DocumentCard, PostingList
from minisearch.search.repeated_lines import Occurrence
from minisearch.urls.identity import stable_hash

_ROW = np.dtype(
    [("id", "<i8"), ("version", "<i8"), ("rank", "<f8"), ("lengths", "<u4", 6), ("card", "<u8", 3)]
)
_TERM = np.dtype([("hash", "<u8"), ("unused", "V6"), ("sizes", "<u4", (2, 2))])
_NEEDS_DICTIONARY = 0x20


class Format1Index:
    def __init__(self, generation: Path) -> None:
        self._generation = generation
        self._files = FileCache(generation.parent)
        self._metadata = json.loads((generation / "index.json").read_bytes())
        self.ranking: str = self._metadata["ranking"]
        self.round = int(self.ranking.partition("-")[0])
        self.pages: int = self._metadata["pages"]
        self._rows = unpack_table(zlib.decompress((generation / "catalogue").read_bytes()), _ROW)
        self.ids, self.ranks, self.lengths = (self._rows[n] for n in ("id", "rank", "lengths"))
        self.groups, self.has_duplicates = np.arange(len(self.ids)), False
        self.is_at_home = np.zeros(len(self.ids), bool)
        self.segments: list[Segment] = []
        self.languages: list[str] = []
        self._dictionary = functools.cache(
            lambda file: zlib.decompress((generation.parent / f"{file}.dictionary").read_bytes())
        )

    def terms_for(self, word: str) -> tuple[str, ...]:
        return (word if UNSPACED.match(word) else term_of(word),)

    def in_language(self, tag: str) -> Array:
        return np.zeros(0, int)

    def postings(self, term: str) -> PostingList | None:
        hash = stable_hash(term)
        bucket = self._metadata["buckets"].get(str(hash >> 64 - self._metadata["bucket_bits"]))
        if not bucket:
            return None
        location, tiers = bucket
        terms = unpack_table(zlib.decompress(self._files.read(*location)), _TERM)
        if not len(found := np.flatnonzero(terms["hash"] == np.uint64(hash))):
            return None
        starts, sizes = terms["sizes"][: found[0]].sum(axis=0), terms["sizes"][found[0]]

        def read(tier: int, part: int) -> Array:
            file, offset, _ = tiers[tier][part]
            start, size = starts.item(tier, part), sizes.item(tier, part)
            return decode(self._files.read(file, offset + start, size))

        def read_gaps(firsts: Array, counts: Array) -> Array:
            return np.asarray(np.concatenate((read(0, 1), read(1, 1)))[ranges(firsts, counts)])

        pairs = [read(tier, 0).reshape(-1, 2) for tier in (0, 1)]
        old_slots = np.concatenate([each[:, 0].cumsum() for each in pairs])
        counts = np.concatenate([each[:, 1] for each in pairs])
        documents, fields = np.divmod(old_slots, 8)
        slots = documents << FIELD_BITS | fields
        return PostingList(slots, counts, documents, starts_of(counts), read_gaps)

    def in_repeated_lines(self, terms: Collection[str], slots: Array) -> set[Occurrence]:
        return set()

    def demote(self, found: set[Occurrence], slots: Array, counts: Array) -> tuple[Array, Array]:
        return slots, counts

    def on_site(self, site: str) -> Array:
        postings = self.postings(f"site:{site}")
        return postings.documents if postings else np.zeros(0, int)

    def card(self, document: int) -> DocumentCard:
        url, title, location, text, _, copies = self._card(document)
        if location:
            _, _, text, _ = self._blob(*location)
        return DocumentCard(url, title, text, copies)

    def other_texts(self, document: int, slots: Array) -> Iterator[str]:
        return iter(())

    def duplicates(self, document: int) -> list[str]:
        *_, urls, _ = self._card(document)
        return list(urls)

    def _card(self, document: int) -> Any:
        file, offset, length = self._rows["card"][document].tolist()
        return self._blob(f"{self._generation.name}/documents/cards-{file:05}", offset, length)

    def _blob(self, file: str, offset: int, length: int) -> Any:
        data = self._files.read(file, offset, length)
        dictionary = self._dictionary(file) if data[1] & _NEEDS_DICTIONARY else b""
        return json.loads(zlib.decompressobj(zdict=dictionary).decompress(data))


def term_of(word: str) -> str:
    """Returns the term that format 1 has for a word."""
    word = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", word[:LONGEST_WORD]))
    word = word.casefold()
    if len(word) < 3 or not (word.isascii() and word.isalpha()):
        return word
    porter = stemmer("porter").stemWord
    stem: str = porter(word)
    # Format 1 has three rules that Snowball's version of that stemmer lacks.
    if re.search("[aeiouy].*[^aeiou]bli$|[aeiouy][^aeiou].*bli$", stem):
        return str(porter(f"{stem[:-1]}e"))
    if re.search("([aeiou]|.y)[^aeiou].*logi$", stem) and not word.endswith("ie"):
        return stem[:-1]
    is_doubled = re.search(r"([chjkqvwx])\1(ed|ing)s?$", word) and stem[-1] == stem[-2]
    return stem[:-1] if is_doubled and stem != word.removesuffix("s") else stem
