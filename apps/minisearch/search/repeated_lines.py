"""Treats the lines that a site repeats as the rest of a page, although they were indexed as body.

`minisearch.store.templates` says which lines those are. That changes as a site grows, while a
segment never does. So a segment keeps a checksum of each line near the ends of a page, and a search
moves the occurrences of a word or a phrase in the repeated lines from one field to the other.
"""

import functools
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from minisearch.index.inverter import Inverter
from minisearch.index.postings import FIELD_BITS, Array, Field, added_up, find, ranges, starts_of
from minisearch.index.segment import IndexedPage, Segment
from minisearch.search.catalogue import Catalogue
from minisearch.store import templates

_OF_MAIN_TEXT = (Field.BODY, Field.HEADINGS, Field.ECHOES)


class Occurrence(NamedTuple):
    """A word or a phrase in one of the repeated lines."""

    line: int
    field: int
    position: int


class RepeatedLines:
    """Each *repeat* is one repeated line in one document."""

    def __init__(self, segments: list[Segment], catalogue: Catalogue) -> None:
        self._segments, self._catalogue = segments, catalogue
        edges = _edges_of(segments, catalogue)
        repeats = edges.cut_by(edges.template()).nonzero()[0]
        self._documents = edges.owners()[repeats]
        self._places = repeats - starts_of(edges.counts)[self._documents]
        # We read a line's text from one example: its repeat in the page with the least id.
        by_id, keys = edges.ids[self._documents].argsort(kind="stable"), edges.keys()[repeats]
        distinct, firsts = np.unique(keys[by_id], return_index=True)
        self._examples, self._lines = by_id[firsts], distinct.searchsorted(keys)
        self._inverted = functools.cache(self._invert)

    def split(self, document: int, body: str) -> tuple[list[str], list[str]]:
        """Returns the lines of a document's body that are its own, and those that are repeated."""
        first, end = self._documents.searchsorted((document, document + 1))
        lines = body.split("\n")
        if first == end:
            return lines, []
        return templates.split(lines, self._places[first:end].tolist())

    def occurrences(self, terms: Collection[str], slots: Array) -> set[Occurrence]:
        """Finds some terms in the repeated lines, given all their ascending slots of documents."""
        bodies = self._documents[self._examples] << FIELD_BITS | Field.BODY
        lines = map(self._inverted, (find(slots, bodies) >= 0).nonzero()[0].tolist())
        return {each for line in lines for term in terms for each in line.get(term, ())}

    def demote(self, found: set[Occurrence], slots: Array, counts: Array) -> tuple[Array, Array]:
        """Corrects the counts of a word or a phrase, in some ascending slots of documents."""
        in_lines = np.zeros((len(Field), len(self._examples)), np.int64)
        for line, field, _ in found:
            in_lines[field, line] += 1
        repeats = in_lines[Field.BODY, self._lines].nonzero()[0]
        repeats = repeats[find(slots, self._documents[repeats] << FIELD_BITS | Field.BODY) >= 0]
        documents, lines = self._documents[repeats] << FIELD_BITS, self._lines[repeats]
        changes = {field: -in_lines[field, lines] for field in _OF_MAIN_TEXT}
        changes[Field.REST] = in_lines[Field.BODY, lines]
        slots, counts = added_up(
            np.concatenate([slots, *(documents | field for field in changes)]),
            np.concatenate([counts, *changes.values()]),
        )
        return slots[counts > 0], counts[counts > 0]

    def _invert(self, line: int) -> dict[str, list[Occurrence]]:
        """Indexes a line as if it were a page, and returns the occurrences of each term."""
        example, catalogue = self._examples.item(line), self._catalogue
        row = catalogue.document_pages.item(self._documents.item(example))
        segment, number = catalogue.pages.locate(row)
        page = self._segments[segment].page(number)
        _, (text,) = templates.split(page.body.split("\n"), [self._places.item(example)])
        heading = text if text in page.headings.split("\n") else ""
        inverter = Inverter()
        inverter.add_page(0, IndexedPage("", "", text, heading, {}, language=page.language))
        postings = inverter.invert().postings
        terms = np.arange(len(postings.terms)).repeat(postings.lengths).repeat(postings.counts)
        columns = terms, postings.slots.repeat(postings.counts), postings.positions
        by_term = defaultdict[str, list[Occurrence]](list)
        for term, field, position in np.column_stack(columns).tolist():
            by_term[postings.terms[term]].append(Occurrence(line, field, position))
        return by_term


def _edges_of(segments: list[Segment], catalogue: Catalogue) -> templates.Edges:
    """Returns the edges of the fetched documents."""
    pages, lines = map(np.concatenate, zip(*(each.edges for each in segments), strict=True))
    live, counts = catalogue.document_pages, pages["lines"].astype(np.int64)
    return templates.Edges(
        ids=catalogue.ids[: len(live)],
        sites=pages["site"][live],
        sizes=catalogue.lengths[: len(live), Field.BODY],
        counts=counts[live],
        lines=lines[ranges(starts_of(counts)[live], counts[live])],
    )
