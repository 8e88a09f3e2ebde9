"""Finds the documents that match a query, and the best of them.

Single words are scored from their postings alone. The bonus for adjacent words needs positions,
which are most of the index. But a pair never scores more than either of its words, so each match
has an upper bound before any position is read. We score the matches with the highest bounds first,
and stop when no other can enter the results. The blocks of the others' positions are skipped.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from minisearch.index.postings import FIELD_BITS, FIELD_MASK, Array, Field, find
from minisearch.search import collapse
from minisearch.search.plan import Clause, QueryPlan, Term, by_document
from minisearch.search.query import Condition, Limits, Phrase
from minisearch.search.repeated_lines import Occurrence

_POSITION_BITS = 24
_FIRST_BATCH = 4  # For each result that is wanted, this many matches are scored at first.
_GROWTH = 8
_ROUNDING = 1e-9
_NONE = np.zeros(0, np.int64)


class Best(NamedTuple):
    documents: list[int]
    scores: list[float]
    matches: int
    skipped: int  # This counts the matches whose positions were not read.


def best(plan: QueryPlan, count: int, *, full: bool = False) -> Best:
    """Returns the best matches, one for each group. With `full`, it scores every match."""
    matches, scores = _word_scores(plan)
    if plan.query.has_filters:
        allowed = _filtered(plan, mask_of(plan, matches)).nonzero()[0]
        matches, scores = allowed, _values_at(matches, scores, allowed)
    scores += plan.scorer.priors[matches] + plan.named.points_of(matches)
    skipped = 0
    if pairs := [clause for clause in plan.clauses if len(clause.words) > 1]:
        skipped = _add_bonuses(plan, pairs, matches, scores, len(matches) if full else count)
    top = collapse.best_members(plan.index, matches, scores, count)
    groups = collapse.count_groups(plan.index, matches)
    return Best(matches[top].tolist(), scores[top].tolist(), groups, skipped)


def term_scores(plan: QueryPlan, words: Phrase, documents: Array) -> Array:
    """Scores a word or a pair in each of some documents, which must be ascending."""
    terms = map(plan.known, words)
    alone = (_values_at(term.documents, term.scores, documents) for term in terms)
    scores: Array = functools.reduce(np.minimum, alone)
    if len(words) == 1:
        return scores
    slots, counts = occurrences(plan, words, mask_of(plan, documents))
    return np.asarray(
        np.minimum(scores, _values_at(*plan.scorer.term_scores(slots, counts), documents))
    )


def occurrences(plan: QueryPlan, phrase: Phrase, among: Array) -> tuple[Array, Array]:
    """Returns the slots of documents that contain a phrase, and the count in each.
    It looks only at the documents in the mask `among`."""
    if not all(map(plan.term, phrase)):
        return _NONE, _NONE
    terms = list(map(plan.known, phrase))
    rarest = min(terms, key=lambda term: len(term.documents))
    if len(phrase) == 1:
        chosen = among[rarest.slots >> FIELD_BITS]
        return rarest.slots[chosen], rarest.counts[chosen]
    documents, slots, _ = rarest.postings()
    chosen = among[documents].nonzero()[0]
    if len(rarest.lists) > 1:
        chosen = chosen[np.unique(slots[chosen], return_index=True)[1]]
    for term in terms:
        if term is not rarest:
            has_term = (find(each.slots, slots[chosen]) >= 0 for each in term.lists)
            chosen = chosen[functools.reduce(np.logical_or, has_term)]
    if not len(chosen):
        return _NONE, _NONE
    documents, slots = documents[chosen], slots[chosen]
    # Each word's places are shifted to where the phrase would end.
    shifts = [phrase[-1].position - word.position for word in phrase]
    ends = (_places(term, slots) + shift for term, shift in zip(terms, shifts, strict=True))
    found = functools.reduce(_common, ends) >> _POSITION_BITS
    slots, counts = by_document(documents[slots.searchsorted(found)], found, np.ones_like(found))
    repeated = set.intersection(*map(_repeated_places, terms, shifts))
    return plan.index.demote(repeated, slots, counts)


def _repeated_places(term: Term, shift: int) -> set[Occurrence]:
    return {Occurrence(line, field, position + shift) for line, field, position in term.repeated}


def _places(term: Term, slots: Array) -> Array:
    """Returns a term's occurrences in some slots, ascending. Each is a slot and a position."""
    places = []
    for postings in term.lists:
        chosen = find(postings.slots, slots)
        if len(chosen := chosen[chosen >= 0]):
            of_slots = (postings.slots[chosen] << _POSITION_BITS).repeat(postings.counts[chosen])
            places.append(of_slots | postings.positions(chosen))
    return places[0] if len(places) == 1 else np.unique(np.concatenate(places))


def mask_of(plan: QueryPlan, documents: Array) -> Array:
    mask = np.zeros(len(plan.index.ids), bool)
    mask[documents] = True
    return mask


def _word_scores(plan: QueryPlan) -> tuple[Array, Array]:
    """Returns the documents that have any of the words, and what the words alone score."""
    terms = [(plan.known(words[0]), weight) for words, weight in plan.clauses if len(words) == 1]
    if len(terms) == 1:
        ((term, weight),) = terms
        return term.documents, weight * term.scores
    scores = np.zeros(len(plan.index.ids))
    for term, weight in terms:
        scores[term.documents] += weight * term.scores
    documents = (scores > 0).nonzero()[0]
    return documents, scores[documents]


def _filtered(plan: QueryPlan, is_match: Array) -> Array:
    """Applies the query's limits and conditions to a mask of the documents."""
    query = plan.query
    if not query.words:
        is_match = np.ones_like(is_match)
    for documents in _limited_to(plan, query.within):
        is_match &= mask_of(plan, documents)
    for documents in _limited_to(plan, query.outside):
        is_match[documents] = False
    for alternatives in query.required:
        slots = np.concatenate([_slots_with(plan, each, is_match) for each in alternatives])
        is_match = mask_of(plan, slots >> FIELD_BITS)
    for condition in query.excluded:
        slots = _slots_with(plan, condition, is_match)
        # A word in a site's menu would exclude every page.
        is_match[slots[slots & FIELD_MASK != Field.REST] >> FIELD_BITS] = False
    return is_match


def _limited_to(plan: QueryPlan, limits: Limits) -> Iterator[Array]:
    """Yields the documents on any of the sites, and then those in any of the languages."""
    if limits.sites:
        yield np.concatenate(list(map(plan.index.on_site, limits.sites)))
    if limits.languages:
        yield np.concatenate(list(map(plan.index.in_language, limits.languages)))


def _slots_with(plan: QueryPlan, condition: Condition, among: Array) -> Array:
    slots, _ = occurrences(plan, plan.phrase(condition.words), among)
    return slots[slots & FIELD_MASK == Field.TITLE] if condition.in_title else slots


def _add_bonuses(
    plan: QueryPlan, pairs: list[Clause], matches: Array, scores: Array, count: int
) -> int:
    """Adds the pairs to the `scores` of the matches that may be among the best `count`.
    Returns the number of matches that might have had a bonus, but were skipped."""
    most = _most_bonus(plan, pairs)[matches]
    waiting, batch_size = most.nonzero()[0], _FIRST_BATCH * count
    bounds, unscored = scores + most + _ROUNDING, len(waiting)
    threshold = functools.partial(collapse.threshold, plan.index, matches, scores, count)
    while len(waiting := waiting[bounds[waiting] >= threshold()]):
        is_next = bounds[waiting] >= collapse.lowest_of_best(bounds[waiting], batch_size)
        batch, waiting = waiting[is_next], waiting[~is_next]
        for words, weight in pairs:
            scores[batch] += weight * term_scores(plan, words, matches[batch])
        unscored -= len(batch)
        batch_size *= _GROWTH
    return unscored


def _most_bonus(plan: QueryPlan, pairs: list[Clause]) -> Array:
    """Returns an upper bound for what the pairs add to each document's score."""
    most = np.zeros(len(plan.index.ids))
    for words, weight in pairs:
        rare, common = sorted(map(plan.known, words), key=lambda term: len(term.documents))
        others = _values_at(common.documents, common.scores, rare.documents)
        most[rare.documents] += weight * np.minimum(rare.scores, others)
    return most


def _values_at(keys: Array, values: Array, wanted: Array) -> Array:
    """Returns the value of each wanted key, or 0."""
    if not len(keys):
        return np.zeros(len(wanted))
    places = find(keys, wanted)
    return np.where(places >= 0, values[places], 0)


def _common(one: Array, other: Array) -> Array:
    """Returns the intersection of two ascending arrays."""
    short, long = sorted((one, other), key=len)
    return np.asarray(short[find(long, short) >= 0])
