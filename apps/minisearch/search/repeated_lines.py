"""Treats the lines that a site repeats as the rest of a page, although they were indexed as body.

`minisearch.store.templates` says which lines those are. That changes as a site grows, while a
segment never does. So a segment keeps a checksum of each line near the ends of a page, and a search
moves the occurrences of a word in the repeated lines from one field to the other.
"""

import functools
from collections import Counter
from collections.abc import Collection

import numpy as np

from minisearch.index.inverter import Inverter
from minisearch.index.postings import FIELD_BITS, Array, Field, added_up, find, ranges, starts_of
from minisearch.index.segment import Segment
from minisearch.search.catalogue import Catalogue
from minisearch.store import templates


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
        self._terms_of = functools.cache(self._read_terms)

    def split(self, document: int, body: str) -> tuple[list[str], list[str]]:
        """Returns the lines of a document's body that are its own, and those that are repeated."""
        first, end = self._documents.searchsorted((document, document + 1))
        lines = body.split("\n")
        return (
            templates.split(lines, self._places[first:end].tolist()) if first < end else (lines, [])
        )

    def demote(self, terms: Collection[str], slots: Array, counts: Array) -> tuple[Array, Array]:
        """Corrects the counts of some terms, in all their ascending slots of documents."""
        bodies = self._documents[self._examples] << FIELD_BITS | Field.BODY
        in_lines = np.zeros((2, len(bodies)), np.int64)
        for line in (find(slots, bodies) >= 0).nonzero()[0].tolist():
            in_lines[:, line] = [sum(of[term] for term in terms) for of in self._terms_of(line)]
        if not in_lines.any():
            return slots, counts
        in_body, in_headings = in_lines[:, self._lines]
        repeats = in_body.nonzero()[0]
        documents, in_body = self._documents[repeats] << FIELD_BITS, in_body[repeats]
        fields = Field.BODY, Field.HEADINGS, Field.REST
        slots, counts = added_up(
            np.concatenate([slots, *(documents | field for field in fields)]),
            np.concatenate([counts, -in_body, -in_headings[repeats], in_body]),
        )
        return slots[counts > 0], counts[counts > 0]

    def _read_terms(self, line: int) -> tuple[Counter[str], Counter[str]]:
        """Counts the terms that a line adds to the body, and those that it adds to the headings."""
        example, catalogue = self._examples.item(line), self._catalogue
        row = catalogue.document_pages.item(self._documents.item(example))
        segment, number = catalogue.pages.locate(row)
        page = self._segments[segment].page(number)
        _, (text,) = templates.split(page.body.split("\n"), [self._places.item(example)])
        inverter = Inverter()
        inverter.add(Field.BODY, text, page.language)
        postings = inverter.invert().postings
        terms = Counter(dict(zip(postings.terms, postings.counts.tolist(), strict=True)))
        return terms, terms if text in page.headings.split("\n") else Counter()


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
