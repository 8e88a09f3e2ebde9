"""Finds the pages that a query names, and their bonus. `minisearch.index.names` explains names."""

from typing import NamedTuple

import numpy as np

from minisearch.index.names import name_terms
from minisearch.index.postings import FIELD_BITS, FIELD_MASK, Array, Field, find, run_starts
from minisearch.index.scoring import Scorer
from minisearch.search.index_reader import Index

_REASONS = {
    Field.WHOLE_TITLE: "the query is the page's title",
    Field.TITLE_PART: "the query is a part of the page's title",
    Field.FILE_NAME: "the query is the page's name in its URL",
    Field.FIRST_HEADING: "the query is the page's first heading",
}


class Named(NamedTuple):
    documents: Array  # These are distinct and ascending.
    points: Array
    fields: Array

    def points_of(self, documents: Array) -> Array:
        return np.asarray(np.append(self.points, 0)[find(self.documents, documents)])

    def reason(self, document: int) -> tuple[float, str] | None:
        """Returns a document's bonus and its explanation, if it has one."""
        at = find(self.documents, np.array([document])).item()
        return (self.points.item(at), _REASONS[self.fields.item(at)]) if at >= 0 else None


def named(index: Index, scorer: Scorer, words: list[str], most_points: float) -> Named:
    """`most_points` is the most that a document can score for the `words`."""
    if not (lists := list(filter(None, map(index.postings, name_terms(words))))):
        return Named(np.zeros(0, int), np.zeros(0), np.zeros(0, int))
    slots = np.concatenate(
        [each.documents << FIELD_BITS | each.slots & FIELD_MASK for each in lists]
    )
    slots.sort()
    best = slots[run_starts(slots >> FIELD_BITS)]  # A page's lowest field is worth most.
    documents, fields = best >> FIELD_BITS, best & FIELD_MASK
    return Named(documents, scorer.name_points(fields, most_points), fields)
