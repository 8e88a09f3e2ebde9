"""Runs a search, and builds its results."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from minihadoop import MinihadoopError
from minihadoop.fs import Path
from minisearch.index.manifest import Manifest, newest_generation
from minisearch.index.postings import FIELD_BITS, FIELD_MASK, Array, Field, run_starts
from minisearch.index.scoring import Scorer, Weights
from minisearch.index.signal_table import SignalTable
from minisearch.search import matching, spelling
from minisearch.search.format_1 import Format1Index
from minisearch.search.index_reader import DocumentCard, Index, SegmentedIndex
from minisearch.search.notes import notes_on_query, notes_on_results
from minisearch.search.plan import Dictionary, QueryPlan
from minisearch.search.query import BadQuery, parse, reading_of, site_pattern
from minisearch.search.snippets import Highlighter, Snippet, Span
from minisearch.store.crawl_store import CrawlStore

MAX_RESULTS = 1000
_OTHER_TEXTS = 6  # This many more texts are tried if a page's own does not show the query.


class ScorePart(NamedTuple):
    """One part of a score."""

    what: str
    points: float
    detail: str


class Result(NamedTuple):
    url: str
    title: str
    score: float
    snippet: str
    id: int
    fetched: bool  # If this is false, the document is known only by the links to it.
    duplicates: int
    marks: dict[str, list[Span]]  # These are the matches in the title and the snippet.
    why: list[ScorePart]


class Answer(NamedTuple):
    results: list[Result]
    matches: int
    tiers: int  # This is 1 if some matches were skipped, and 2 if all were scored in full.
    notes: list[str]
    suggestion: str | None  # This is the query with its spelling corrected.
    corrected: bool  # If this is true, the results are those of the suggestion.
    reading: str  # This says how the query was read, if that leaves out any page with its words.


def generation_of(store: CrawlStore) -> Path:
    store.metadata()
    if (generation := newest_generation(store)) is None:
        raise MinihadoopError(f"{store.name} has no index yet; run `minisearch index {store.name}`")
    return generation


def staleness(store: CrawlStore, searcher: "Searcher") -> list[str]:
    """Returns a note for the user if the index is older than the crawl."""
    index, newest = searcher.index, store.ranking()
    if index.round < store.last_change() or (newest and newest.name != index.ranking):
        if not store.summary().stored:
            return [f"all the pages of {store.name} are gone, so its last index is still in use"]
        return [f"the crawl has changed since it was indexed; run `minisearch index {store.name}`"]
    return []


class NewestSearcher:
    """Follows a crawl's index from one generation to the next."""

    last: "Searcher"

    def __init__(self, store: CrawlStore) -> None:
        self._store = store
        self._version: tuple[Path, int] | None = None

    def get(self) -> "Searcher":
        generation = generation_of(self._store)
        # A crawl that is deleted and made again uses the same numbers, so the time counts too.
        if (version := (generation, generation.status().modified)) != self._version:
            earlier = self.last.index if self._version else None
            self.last, self._version = Searcher(generation, earlier=earlier), version
        return self.last


class Searcher:
    """Searches one generation of the index. Only one thread at a time may use it."""

    def __init__(
        self, generation: Path, weights: Weights | None = None, earlier: Index | None = None
    ) -> None:
        manifest, folder = Manifest.read(generation), generation.parent
        self.index: Index = (
            SegmentedIndex(folder, manifest, earlier) if manifest else Format1Index(generation)
        )
        self.scorer = Scorer(weights or Weights(), self.index.lengths, self.index.ranks)
        self._at_home = self.scorer.weights.at_home * self.index.is_at_home
        self.scorer.priors = self.scorer.priors + self._at_home
        self._signal = SignalTable.read(folder.parent, manifest.signal if manifest else "")
        if self._signal.header.label:
            self.scorer.priors = self.scorer.priors + self._signal.points(self.index.ids)
        self._dictionary = Dictionary(self.index, self.scorer)

    def search(
        self,
        text: str,
        count: int = 10,
        start: int = 0,
        *,
        full: bool = False,
        why: bool = False,
        exact: bool = False,
    ) -> Answer:
        """Answers a query. With `full`, it also scores the matches that cannot be in the answer.
        With `exact`, the results are never those of the suggestion."""
        if start + count > MAX_RESULTS:
            raise BadQuery(f"only the first {MAX_RESULTS} results can be shown; add a word")
        typed = plan = QueryPlan(parse(text), self._dictionary)
        best, suggestion = matching.best(plan, start + count, full=full), None
        if suggested := spelling.suggest(plan):
            other = matching.best(suggested.plan, start + count, full=full)
            if other.matches:
                suggestion = suggested.plan.query.text
                if not exact and (suggested.is_safe or not best.matches):
                    plan, best = suggested.plan, other
        return Answer(
            results=self._results(plan, best.documents[start:], best.scores[start:], why=why),
            matches=best.matches,
            tiers=1 if best.skipped else 2,
            notes=notes_on_query(typed) + notes_on_results(best.matches, start),
            suggestion=suggestion,
            corrected=plan is not typed,
            reading=reading_of(plan.query),
        )

    def complete(self, text: str, count: int = 8) -> list[str]:
        """Returns the likeliest queries that start with a text."""
        return spelling.complete(self._dictionary, text, count)

    def _results(
        self, plan: QueryPlan, documents: list[int], scores: list[float], *, why: bool
    ) -> list[Result]:
        reasons = self._reasons(plan, documents) if why else {}
        highlighter = functools.cache(
            functools.partial(Highlighter, plan.matched_words(), plan.phrases())
        )
        results = []
        for document, score in zip(documents, scores, strict=True):
            card = self.index.card(document)
            marker = highlighter(card.language)
            shown = {"title": card.title, "snippet": self._snippet(plan, marker, document, card)}
            result = Result(
                url=self._url(plan, document, card),
                title=card.title,
                score=score,
                snippet=shown["snippet"],
                id=self.index.ids.item(document),
                fetched=document < self.index.pages,
                duplicates=card.copies,
                marks={name: marker.marks(text) for name, text in shown.items()},
                why=reasons.get(document, []),
            )
            results.append(result)
        return results

    def _url(self, plan: QueryPlan, document: int, card: DocumentCard) -> str:
        """In an index of format 1, a page may be on a site only through one of its duplicates."""
        if card.copies and (sites := list(map(site_pattern, plan.query.within.sites))):
            duplicates = sorted(self.index.duplicates(document), key=lambda url: (len(url), url))
            for url in (card.url, *duplicates):
                if any(site.match(url) for site in sites):
                    return url
        return card.url

    def _snippet(
        self, plan: QueryPlan, highlighter: Highlighter, document: int, card: DocumentCard
    ) -> str:
        """Shows the page's own text, unless the reason for the match is only somewhere else."""

        def merit(snippet: Snippet) -> tuple[bool, bool]:
            return snippet.has_phrase, snippet.has_word

        best, enough = highlighter.snippet(card.text), (bool(plan.phrases()), True)
        if merit(best) >= enough:
            return best.text
        if document < self.index.pages and merit(highlighter.snippet(card.title)) >= enough:
            return best.text
        for text in itertools.islice(self._other_texts(plan, document), _OTHER_TEXTS):
            if merit(best := max(best, highlighter.snippet(text), key=merit)) >= enough:
                break
        return best.text

    def _other_texts(self, plan: QueryPlan, document: int) -> Iterator[str]:
        postings = (plan.known(word).postings() for word in plan.matched_words())
        if slots := [slots[documents == document] for documents, slots, _ in postings]:
            yield from self.index.other_texts(document, np.concatenate(slots))

    def _reasons(self, plan: QueryPlan, documents: list[int]) -> dict[int, list[ScorePart]]:
        reasons: dict[int, list[ScorePart]] = {document: [] for document in sorted(documents)}
        shown = np.array(list(reasons), int)
        for words, weight in plan.clauses:
            slots, counts = matching.occurrences(plan, words, matching.mask_of(plan, shown))
            what = " next to ".join(map(str, words))
            term_scores = matching.term_scores(plan, words, shown).tolist()
            for document, term_score in zip(reasons, term_scores, strict=True):
                if (ours := slots >> FIELD_BITS == document).any():
                    detail = f"worth up to {weight:.2f}; {self._places(slots[ours], counts[ours])}"
                    reasons[document].append(ScorePart(what, weight * term_score, detail))
        for document, parts in reasons.items():
            if reason := plan.named.reason(document):
                parts.append(ScorePart("name", *reason))
            parts.extend(self._prior_reasons(document))
        return reasons

    def _prior_reasons(self, document: int) -> list[ScorePart]:
        rank, pages = self.index.ranks[document], self.index.pages
        of_groups = self.index.ranks[(self.index.groups[:pages] == np.arange(pages)).nonzero()]
        place = np.count_nonzero(of_groups > rank) + 1
        detail = f"{rank * pages:.2f} times the average; number {place} of {len(of_groups)}"
        detail = detail if document < pages else "never fetched"
        points = self._signal.points(self.index.ids[document : document + 1]).item()
        at_home = self._at_home.item(document)
        parts = [
            ScorePart("PageRank", self.scorer.priors.item(document) - points - at_home, detail)
        ]
        if at_home:
            parts.append(ScorePart("language", at_home, "this copy's URL names its language"))
        if label := self._signal.header.label:
            parts.append(ScorePart("signal", points, label))
        return parts

    def _places(self, slots: Array, counts: Array) -> str:
        names = (Field(slot & FIELD_MASK).name.lower().replace("_", " ") for slot in slots.tolist())
        places = ", ".join(f"{name} {count}" for name, count in zip(names, counts, strict=True))
        stuffing = self.scorer.stuffing(slots, counts, run_starts(slots >> FIELD_BITS))[0]
        if stuffing > 1:
            places += (
                f"; the text counts less, as it has this {stuffing:.1f} times more often than prose"
            )
        return places


def as_json(result: Result) -> dict[str, Any]:
    return result._asdict() | {"why": [reason._asdict() for reason in result.why]}
