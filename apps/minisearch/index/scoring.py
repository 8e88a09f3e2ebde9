"""Scores a document for a term with BM25 over fields (BM25F), and penalises keyword stuffing.

    score = sum of idf(term) * term_score(term, document) + name bonus + prior(document)

A term score lies between 0 and 1. It rests on two kinds of evidence. *Labels* are the title, the
URL and the links to the page. The page's own *text* is cheap to stuff, so the penalty cuts what
that adds. It leaves the labels alone, since an honest page may use its name a thousand times.

The index stores no score, so new weights need no new index.
"""

import math
from typing import NamedTuple

import numpy as np

from minisearch.index.postings import FIELD_BITS, FIELD_MASK, Array, Field, run_starts

_NATURAL_ECHOES = 4
_WORD_BYTES = 6
_TEXT_FIELDS = (Field.HEADINGS, Field.BODY, Field.REST)
_MOST_COUNTED = {Field.TITLE: 1, Field.URL: 2, Field.REST: 3}  # More occurrences add nothing.


class Weights(NamedTuple):
    """The parameters of the score. The first two have a number for each `Field` with a length."""

    fields: tuple[float, ...] = (12, 8, 1, 2, 5, 0.3)
    length_effects: tuple[float, ...] = (0.75, 0.1, 0.2, 0.5, 0.3, 0.4)  # This is BM25's b.
    saturation: float = 3  # This is BM25's k1.
    adjacency: float = 0.4  # Two adjacent query words weigh this much of the commoner word.
    pagerank: float = 0.15
    at_home: float = 0.03  # Among copies, the one whose URL names its language earns this.
    rest: float = 0.1  # This is the weight of `Field.REST`.
    text_share: float = 0.15  # Labels alone cannot earn this share of a term score.
    # A name earns this share of all that the query's words could, from `Field.WHOLE_TITLE` on.
    names: tuple[float, ...] = (1.5, 0.5, 0.2, 0.1)


def idf(documents: int, document_frequency: int) -> float:
    return math.log(1 + (documents - document_frequency + 0.5) / (document_frequency + 0.5))


def document_frequency(slots: Array) -> int:
    """Counts the documents in some ascending slots. A menu that is on every page must not make its
    words look common, so the rest of a page does not count."""
    return len(run_starts(slots[slots & FIELD_MASK != Field.REST] >> FIELD_BITS))


class Scorer:
    def __init__(self, weights: Weights, lengths: Array, ranks: Array) -> None:
        """`lengths` has the bytes in each field of each document."""
        self.weights = weights
        means = lengths.sum(axis=0) / np.maximum(1, np.count_nonzero(lengths, axis=0))
        relative = lengths / np.maximum(1, means)
        effects = np.array(weights.length_effects)
        self._gains = _by_slot(np.array(weights.fields) / (1 - effects + effects * relative))
        self._gains[Field.REST :: FIELD_MASK + 1] = weights.rest
        self._is_text = np.array([field in _TEXT_FIELDS for field in Field])
        self._most_counted = np.array([_MOST_COUNTED.get(field, 1 << 30) for field in Field])
        self._unnatural = _by_slot(1 / _natural_counts(lengths[:, : Field.ANCHORS]))
        self._unnatural[Field.ECHOES :: FIELD_MASK + 1] = 1 / _NATURAL_ECHOES
        above_average = ranks * np.count_nonzero(ranks)
        self.priors: Array = weights.pagerank * above_average / (above_average + 1)

    def term_scores(self, slots: Array, counts: Array) -> tuple[Array, Array]:
        """Returns the documents of some ascending slots, and their term scores."""
        documents = slots >> FIELD_BITS
        firsts = run_starts(documents)
        fields = slots & FIELD_MASK
        weighted = np.minimum(counts, self._most_counted[fields]) * self._gains[slots]
        in_text = weighted * self._is_text[fields]
        text, labels = (np.add.reduceat(each, firsts) for each in (in_text, weighted - in_text))
        share = self.weights.text_share
        of_labels = (1 - share) * self._saturated(labels)
        of_both = (1 - share) * self._saturated(labels + text) + share * self._saturated(text)
        penalty = self.stuffing(slots, counts, firsts) ** 2
        return documents[firsts], of_labels + (of_both - of_labels) / penalty

    def name_points(self, fields: Array, most_points: float) -> Array:
        """Returns the bonus for a name in each field, if a query's words can earn `most_points`."""
        shares = np.array(self.weights.names)[fields - Field.WHOLE_TITLE]
        return np.asarray(shares * (most_points + self.weights.pagerank))

    def stuffing(self, slots: Array, counts: Array, firsts: Array) -> Array:
        """Returns how many times more often than normal prose each document has the term, or 1."""
        return np.maximum(1, np.maximum.reduceat(counts * self._unnatural[slots], firsts))

    def _saturated(self, weighted: Array) -> Array:
        return np.asarray(weighted / (self.weights.saturation + weighted))


def _natural_counts(lengths: Array) -> Array:
    """Returns how often a field of each length may have one word without stuffing. A term's share
    of prose falls as the text gets longer, and headings repeat words more than prose does."""
    counts = 2 + (lengths / _WORD_BYTES) ** 0.6
    counts[:, Field.HEADINGS] += lengths[:, Field.HEADINGS] / 12
    return counts


def _by_slot(by_field: Array) -> Array:
    table = np.zeros((len(by_field), FIELD_MASK + 1), np.float32)
    table[:, : by_field.shape[1]] = by_field
    return table.ravel()
