"""Posting lists as arrays.

A posting says how often, and at which positions, a term occurs in one field of one text. The text's
number and the field form one number, the *slot*: `number * 16 + field`.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FIELD_BITS = 4
FIELD_MASK = (1 << FIELD_BITS) - 1


class Field(IntEnum):
    TITLE = 0
    HEADINGS = 1
    BODY = 2
    URL = 3
    ANCHORS = 4
    AROUND_ANCHORS = 5
    REST = 6  # This is the text outside the main content, such as menus.
    ECHOES = 7  # The page repeats these words many times in a row. They only lower its score.
    # These fields hold the page's `names`, and no words.
    WHOLE_TITLE = 8
    TITLE_PART = 9
    FILE_NAME = 10
    FIRST_HEADING = 11


SCORED_FIELDS = Field.AROUND_ANCHORS + 1  # The fields below this number have a length.


class Postings(NamedTuple):
    """The posting lists of many terms, one after another. Each is in order of slot."""

    terms: list[str]  # The terms are distinct and ascending.
    lengths: Array  # This gives the number of each term's postings.
    slots: Array
    counts: Array
    positions: Array  # These are the ascending positions of one posting after another.


def starts_of(lengths: Array) -> Array:
    return np.asarray(lengths.cumsum(dtype=np.int64) - lengths)


def ranges(starts: Array, lengths: Array) -> Array:
    """Concatenates `range(start, start + length)` for each start and length."""
    shifts = (starts - starts_of(lengths)).repeat(lengths)
    return np.asarray(shifts + np.arange(len(shifts)))


def run_starts(*columns: Array) -> Array:
    """Returns the index at which each run of equal rows starts."""
    differs = np.zeros(len(columns[0]), bool)
    differs[:1] = True
    for column in columns:
        differs[1:] |= column[1:] != column[:-1]
    return differs.nonzero()[0]


def added_up(slots: Array, counts: Array) -> tuple[Array, Array]:
    """Returns the distinct slots in ascending order, and the sum of each one's counts."""
    order = slots.argsort(kind="stable")
    firsts = run_starts(slots := slots[order])
    return slots[firsts], np.add.reduceat(counts[order], firsts)


def gaps_of(numbers: Array, lengths: Array) -> Array:
    """Returns each number's difference from the one before. Each run starts again from 0."""
    gaps, firsts = np.diff(numbers, prepend=0), starts_of(lengths)
    gaps[firsts] = numbers[firsts]
    return gaps


def prefix_sums(gaps: Array, lengths: Array) -> Array:
    """Undoes `gaps_of`. No run may be empty."""
    totals, firsts = gaps.cumsum(), starts_of(lengths)
    return np.asarray(totals - (totals[firsts] - gaps[firsts]).repeat(lengths))


def find(ascending: Array, wanted: Array) -> Array:
    """Returns the index of each wanted number, or -1 if it is missing."""
    if not len(ascending):
        return np.full(len(wanted), -1)
    places = np.minimum(ascending.searchsorted(wanted), len(ascending) - 1)
    return np.where(ascending[places] == wanted, places, -1)
