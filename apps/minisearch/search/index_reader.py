"""Reads one version of the index: all its segments, as if they were one."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from minihadoop.fs import Path
from minisearch.index.cache import FileCache
from minisearch.index.manifest import Manifest
from minisearch.index.number_stream import NumberStream
from minisearch.index.postings import FIELD_BITS, FIELD_MASK, Array, Field, prefix_sums
from minisearch.index.segment import IndexedPage, Segment
from minisearch.index.stemming import stemmed_as
from minisearch.index.terms import terms_of
from minisearch.pagerank.rank_table import RankTable
from minisearch.search.catalogue import Catalogue
from minisearch.search.link_text import link_in_context
from minisearch.search.query import site_pattern
from minisearch.search.repeated_lines import Occurrence, RepeatedLines

_CACHED_SITES = 64
_LANGUAGE_IN_URL = re.compile(r"(?<=[/.=])([a-z]{2,3})(?:[-_][a-z]{2,4})?(?=[/.&]|$)")


class PostingList(NamedTuple):
    """The live postings of one term, without their positions."""

    slots: Array  # These are ascending, and name texts. Several texts may count for one document.
    counts: Array
    documents: Array
    first_positions: Array  # With `counts`, these are the arguments of `read_gaps`.
    read_gaps: Callable[[Array, Array], Array]

    def positions(self, chosen: Array) -> Array:
        counts = self.counts[chosen]
        return prefix_sums(self.read_gaps(self.first_positions[chosen], counts), counts)


class DocumentCard(NamedTuple):
    """What a list of results shows of a document."""

    url: str
    title: str
    text: str  # If the document was never fetched, this is a link to it, in its context.
    copies: int
    language: str = ""  # This is the language of `text`, if its page declares one.


class Index(Protocol):
    """What a search needs of an index. The arrays have a row for each document."""

    ranking: str
    round: int
    pages: int  # This counts the fetched documents. Documents known only by links come after them.
    ids: Array
    groups: Array  # This gives the document that represents each one's group of duplicates.
    has_duplicates: bool  # If this is false, each document is a group of its own.
    is_at_home: Array  # This marks the copies whose URL names their language, as `/en/` does.
    ranks: Array  # These are the groups' ranks, scaled so that the average group has 1 / `pages`.
    lengths: Array
    segments: list[Segment]
    languages: list[str]  # The pages declare these.

    def terms_for(self, word: str) -> tuple[str, ...]:
        """Returns the terms under which a whole word may be found, in any of the languages."""

    def postings(self, term: str) -> PostingList | None: ...

    def in_repeated_lines(self, terms: Collection[str], slots: Array) -> set[Occurrence]:
        """Finds some terms in the lines that sites repeat, given all their slots of documents."""

    def demote(self, found: set[Occurrence], slots: Array, counts: Array) -> tuple[Array, Array]:
        """Moves what was `found` in repeated lines to the rest of each page that has a slot."""

    def in_language(self, tag: str) -> Array:
        """Returns the documents in a language. `pt` includes `pt-br`."""

    def on_site(self, site: str) -> Array:
        """Returns the documents that are on a site."""

    def card(self, document: int) -> DocumentCard: ...

    def other_texts(self, document: int, slots: Array) -> Iterator[str]:
        """Yields the texts of a document's postings that are not on its card."""

    def duplicates(self, document: int) -> list[str]: ...


class SegmentedIndex:
    def __init__(self, folder: Path, manifest: Manifest, earlier: Index | None = None) -> None:
        """Whatever an `earlier` version has read of the same segments is not read again."""
        self._files: FileCache = FileCache(folder)
        known: dict[str, Segment] = {}
        ranks = None
        if isinstance(earlier, SegmentedIndex):
            self._files, known = earlier._files, {each.info.file: each for each in earlier.segments}
            # A new crawl of the same name repeats the names of rankings, but not of segments.
            if any(each.file in known for each in manifest.segments):
                ranks = earlier._ranks
        self.segments: list[Segment] = [
            known.get(each.file) or Segment(self._files, each) for each in manifest.segments
        ]
        self.ranking, self.round = manifest.ranking, manifest.round
        self._ranks: RankTable = RankTable(folder.parent / "ranking" / manifest.ranking, ranks)
        self._catalogue = catalogue = Catalogue(self.segments, self._ranks)
        self._repeated = RepeatedLines(self.segments, catalogue)
        self.pages = len(catalogue.document_pages)
        self.ids, self.lengths = catalogue.ids, catalogue.lengths
        self.groups, self.has_duplicates = catalogue.groups, bool(catalogue.copies.any())
        self.ranks = self._ranks.ranks_of(self.ids) * (self._ranks.distinct / self.pages)
        self._documents, self._first_texts = catalogue.documents_of_texts()
        self.posting_stream, self.position_stream = (
            NumberStream(self._files, [each.stream(name) for each in self.segments])
            for name in ("postings", "positions")
        )
        self._sites: dict[str, Array] = {}
        tags, self._language_numbers = np.unique(
            catalogue.pages["language"][catalogue.document_pages], return_inverse=True
        )
        self._tags: list[str] = [tag.decode() for tag in tags.tolist()]
        self.languages = list(filter(None, self._tags))
        self._stemmers = sorted({"", *map(stemmed_as, self.languages)})
        self.is_at_home = self._find_copies_at_home()

    def _find_copies_at_home(self) -> Array:
        """A site may fill the gaps in each translation with copies of the original."""
        catalogue, is_at_home = self._catalogue, np.zeros(len(self.ids), bool)
        for document in catalogue.copies.nonzero()[0].tolist():
            if tag := self._tags[self._language_numbers.item(document)]:
                url = self._url(catalogue.document_urls.item(document)).lower()
                is_at_home[document] = tag.partition("-")[0] in _LANGUAGE_IN_URL.findall(url)
        return is_at_home

    def terms_for(self, word: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(terms_of(word, each)[0] for each in self._stemmers))

    def in_language(self, tag: str) -> Array:
        is_wanted = np.array([f"{each}-".startswith(f"{tag}-") for each in self._tags], bool)
        return is_wanted[self._language_numbers].nonzero()[0]

    def postings(self, term: str) -> PostingList | None:
        lists = [
            (
                self.posting_stream.firsts[number] + 2 * found.first_posting,
                found.postings,
                self.position_stream.firsts[number] + found.first_position,
                self._first_texts[number],
            )
            for number, segment in enumerate(self.segments)
            if (found := segment.locate(term))
        ]
        if not lists:
            return None
        starts, lengths, first_positions, first_texts = np.array(lists).T
        gaps, counts_and_fields = self.posting_stream.read(starts, 2 * lengths).reshape(-1, 2).T
        texts = prefix_sums(gaps, lengths) + first_texts.repeat(lengths)
        counts = (counts_and_fields >> FIELD_BITS) + 1
        places = prefix_sums(counts, lengths) - counts + first_positions.repeat(lengths)
        documents = self._documents[texts]
        columns = texts << FIELD_BITS | counts_and_fields & FIELD_MASK, counts, documents, places
        if not (is_live := documents >= 0).any():
            return None
        slots, counts, documents, places = (each[is_live] for each in columns)
        return PostingList(slots, counts, documents, places, self.position_stream.read)

    def in_repeated_lines(self, terms: Collection[str], slots: Array) -> set[Occurrence]:
        return self._repeated.occurrences(terms, slots)

    def demote(self, found: set[Occurrence], slots: Array, counts: Array) -> tuple[Array, Array]:
        return self._repeated.demote(found, slots, counts) if found else (slots, counts)

    def card(self, document: int) -> DocumentCard:
        catalogue = self._catalogue
        if document < self.pages:
            segment, page = catalogue.pages.locate(catalogue.document_pages.item(document))
            copies = catalogue.copies.item(document)
            language = self.segments[segment].language(page)
            url, title, body = self.segments[segment].shown_text(page)
            own, _ = self._repeated.split(document, body)
            return DocumentCard(url, title, " ".join(own), copies, language)
        source, url = self._link(catalogue.document_links.item(document - self.pages))
        own_words, _ = source.anchors[url]
        return DocumentCard(url, own_words, link_in_context(source, url), 0, source.language)

    def other_texts(self, document: int, slots: Array) -> Iterator[str]:
        catalogue, fields = self._catalogue, slots & FIELD_MASK
        if np.isin(fields, (Field.HEADINGS, Field.BODY, Field.REST)).any():
            segment, number = catalogue.pages.locate(catalogue.document_pages.item(document))
            page = self.segments[segment].page(number)
            _, repeated = self._repeated.split(document, page.body)
            yield from (page.headings.replace("\n", " … "), " ".join([*repeated, page.rest]))
        for field in (Field.ANCHORS, Field.AROUND_ANCHORS):
            for link in catalogue.commonest_links(slots[fields == field] >> FIELD_BITS):
                yield link_in_context(*self._link(link))

    def _link(self, link: int) -> tuple[IndexedPage, str]:
        """Returns the page that has a link, and the link's URL."""
        segment, page = self._catalogue.pages.locate(self._catalogue.link_pages.item(link))
        return self.segments[segment].page(page), self._url(self._catalogue.link_urls.item(link))

    def duplicates(self, document: int) -> list[str]:
        return list(map(self._url, self._catalogue.duplicates(document).tolist()))

    def on_site(self, site: str) -> Array:
        if site not in self._sites:
            if len(self._sites) == _CACHED_SITES:
                self._sites.clear()
            lines = [url for segment in self.segments for url in segment.url_lines]
            urls = map(lines.__getitem__, self._catalogue.document_urls.tolist())
            matches = map(site_pattern(site).match, urls)
            self._sites[site] = np.fromiter(map(bool, matches), bool).nonzero()[0]
        return self._sites[site]

    def _url(self, row: int) -> str:
        segment, number = self._catalogue.urls.locate(row)
        return self.segments[segment].url_lines[number]
