"""Looks up the words of a query, and turns them into the clauses of a score.

One word may stand for several of the index's terms: its stem in each language, or all the words
with a prefix. Their postings are scored together, as if they were one term.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from minisearch.index.cache import LruCache
from minisearch.index.postings import FIELD_BITS, FIELD_MASK, Array, added_up
from minisearch.index.scoring import Scorer, document_frequency, idf
from minisearch.index.terms import UNSPACED, is_symbol, parts_of
from minisearch.search import naming
from minisearch.search.index_reader import Index, PostingList
from minisearch.search.query import Phrase, Query, Word
from minisearch.search.repeated_lines import Occurrence
from minisearch.search.vocabulary import Vocabulary

MAX_EXPANSIONS = 100  # A prefix stands for at most this many words.
_COMMON = 0.5  # A word in more than this share of the documents gets no bonus for adjacency.
_TERM_CACHE = 256 << 20
_TERM_OVERHEAD = 1 << 10


class Term(NamedTuple):
    lists: list[PostingList]
    documents: Array  # These are distinct and ascending.
    scores: Array
    frequency: int  # This counts the documents for the idf.
    slots: Array  # These are ascending, and name the fields of documents.
    counts: Array
    repeated: set[Occurrence]  # These are in the lines that sites repeat.

    def postings(self) -> tuple[Array, Array, Array]:
        """Returns the documents, the slots and the counts of all the lists, in no order."""
        return _concatenated(self.lists)


class Clause(NamedTuple):
    """One word, or two adjacent words. It adds its weight times its term score to a document."""

    words: Phrase
    weight: float


class Dictionary:
    """Finds what an index has for a word. It keeps the terms used last, decoded and scored."""

    def __init__(self, index: Index, scorer: Scorer) -> None:
        self.index = index
        self.scorer = scorer
        self.vocabulary = Vocabulary(index.segments)
        self._cache = LruCache(self._load, _size_of, _TERM_CACHE)

    def term(self, *words: str) -> Term | None:
        """Returns the term for any of some words, or None if no page has one."""
        terms = {term for word in words for term in self.index.terms_for(word)}
        return self._cache[tuple(sorted(terms))]

    def _load(self, terms: tuple[str, ...]) -> Term | None:
        if not (lists := list(filter(None, map(self.index.postings, terms)))):
            return None
        slots, counts = by_document(*_concatenated(lists))
        repeated = self.index.in_repeated_lines(terms, slots)
        slots, counts = self.index.demote(repeated, slots, counts)
        documents, scores = self.scorer.term_scores(slots, counts)
        return Term(lists, documents, scores, document_frequency(slots), slots, counts, repeated)


class QueryPlan:
    """A query, with what the index knows of its words."""

    def __init__(self, query: Query, dictionary: Dictionary) -> None:
        self.query = query
        self.dictionary = dictionary
        self.index, self.scorer = dictionary.index, dictionary.scorer
        self.cut_prefixes: list[Word] = []  # These stand for more words than were looked up.
        self._terms: dict[str, Term | None] = {}
        self.words = [part for word in query.words for part in self._known_form(word)]
        self._joins = list(self._find_joins())
        self.clauses = list({self._key(each.words): each for each in self._clauses()}.values())
        most_points = sum(clause.weight for clause in self.clauses)
        self.named = naming.named(self.index, self.scorer, query.name, most_points)

    def term(self, word: Word) -> Term | None:
        if (text := str(word)) not in self._terms:
            self._terms[text] = self.dictionary.term(word.text, *self._expansions(word))
        return self._terms[text]

    def known(self, word: Word) -> Term:
        term = self.term(word)
        assert term
        return term

    def is_joined(self, word: Word) -> bool:
        """True if the word and its neighbour are also searched for as one word."""
        return any(word in pair for _, pair in self._joins)

    def absent(self) -> list[Word]:
        """Returns the words that no page has in any form."""
        return [word for word in self.words if not (self.term(word) or self.is_joined(word))]

    def matched_words(self) -> list[Word]:
        return [clause.words[0] for clause in self.clauses if len(clause.words) == 1]

    def phrases(self) -> list[Phrase]:
        """Returns the words and phrases that a page's text may be required to have."""
        conditions = itertools.chain(*self.query.required)
        return [self.phrase(each.words) for each in conditions if not each.in_title]

    def phrase(self, words: Phrase) -> Phrase:
        """Leaves out the symbols that no page has, since a phrase's words matter more."""
        return [word for word in words if not is_symbol(word.text) or self.term(word)] or words

    def _expansions(self, word: Word) -> list[str]:
        words = self.dictionary.vocabulary.starting_with(word.text) if word.is_prefix else []
        if len(words) > MAX_EXPANSIONS:
            self.cut_prefixes.append(word)
        return words[:MAX_EXPANSIONS]

    def _known_form(self, word: Word) -> list[Word]:
        """Replaces an identifier that is not in the index, such as `readLine`, with its parts."""
        if self.term(word) or not (parts := parts_of(word.text)):
            return [word]
        found, at = [], 0
        for part in parts:
            at = word.text.find(part, at) + len(part)
            offset = word.offset + at - len(part) if word.offset >= 0 else -1
            found.append(Word(part, word.position, offset, word.is_prefix and at == len(word.text)))
        return found

    def _find_joins(self) -> Iterator[tuple[Word, tuple[Word, Word]]]:
        """Yields the words of the index, such as `worktree`, that the query has in two halves."""
        for pair in itertools.pairwise(self.query.words):
            if _may_be_one_word(*pair):
                joined = Word(pair[0].text + pair[1].text, pair[0].position)
                if (term := self.term(joined)) and term is not self.term(pair[0]):
                    yield joined, pair

    def _clauses(self) -> Iterator[Clause]:
        for joined, pair in self._joins:
            # A rare spelling of two common words tells no more than they do.
            yield Clause([joined], min(self._idf(joined), sum(map(self._idf, pair))))
        known = [word for word in self.words if self.term(word)]
        for word in known:
            yield Clause([word], self._idf(word))
        documents = len(self.index.ids)
        for first, second in itertools.pairwise(w for w in known if not is_symbol(w.text)):
            frequency = max(self.known(word).frequency for word in (first, second))
            if frequency <= max(1000, _COMMON * documents) and first.position < second.position:
                weight = self.scorer.weights.adjacency * idf(documents, frequency)
                yield Clause([first, second], weight)

    def _idf(self, word: Word) -> float:
        term = self.term(word)
        return idf(len(self.index.ids), term.frequency if term else 0)

    def _key(self, words: Phrase) -> tuple[tuple[str, bool, int], ...]:
        """Two forms of a word have one key, and so count once."""
        start = words[0].position
        return tuple(
            (self.index.terms_for(word.text)[0], word.is_prefix, word.position - start)
            for word in words
        )


def by_document(documents: Array, slots: Array, counts: Array) -> tuple[Array, Array]:
    """Adds up the counts of texts. Returns ascending slots of documents, and the count in each."""
    return added_up(documents << FIELD_BITS | slots & FIELD_MASK, counts)


def _may_be_one_word(first: Word, second: Word) -> bool:
    """`e mail` and `utf 8` may be, but not `1 2`."""
    return (
        second.position == first.position + 1
        and not (first.is_prefix or second.is_prefix or UNSPACED.search(first.text + second.text))
        and first.text.isalpha()
        and (second.text.isdigit() or (second.text.isalnum() and len(second.text) > 1))
    )


def _concatenated(lists: list[PostingList]) -> tuple[Array, Array, Array]:
    if len(lists) == 1:
        return lists[0].documents, lists[0].slots, lists[0].counts
    columns = zip(*((each.documents, each.slots, each.counts) for each in lists), strict=True)
    documents, slots, counts = map(np.concatenate, columns)
    return documents, slots, counts


def _size_of(term: Term | None) -> int:
    fields = (*itertools.chain(*term.lists), *term) if term else ()
    return _TERM_OVERHEAD + sum(each.nbytes for each in fields if isinstance(each, np.ndarray))
