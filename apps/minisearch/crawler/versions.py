"""Settles URLs, minding the version of the page that an earlier round may have stored."""

import time

from minisearch.crawler import freshness
from minisearch.crawler.archive import Archive
from minisearch.crawler.freshness import History
from minisearch.crawler.frontier import Frontier
from minisearch.crawler.outcomes import CHANGED, ERRORS, UNCHANGED, Known, Outcome
from minisearch.crawler.reading import Capture
from minisearch.fetch.response import Response
from minisearch.parse.document import Document

_SAY_NOTHING = (*ERRORS, Outcome.HELD, Outcome.DISALLOWED)  # about whether the page still exists


class Versions:
    def __init__(self, frontier: Frontier, archive: Archive) -> None:
        self._frontier = frontier
        self._archive = archive

    def found(self, known: Known, response: Response, capture: Capture) -> bool:
        """Stores the page if it is new or has really changed, and says whether it did."""
        history = History.of(known.history).with_validators(response)
        is_live = freshness.is_live(known.history)
        if is_live:
            earlier = history.fingerprint or _fingerprint(self._archive.read_again(known))
            history = history._replace(fingerprint=_fingerprint(capture.document))
            if history.fingerprint == earlier:
                self._unchanged(known, history)
                return False
            self._archive.retire(known.url)
        else:
            history = history._replace(fingerprint="", is_gone=False)
        place = self._archive.store(known.url, known.depth, capture)
        known = known._replace(
            place=place, history=history.visited(time.time(), changed=True).text()
        )
        self._frontier.settle(known, Outcome.STORED, counted_as=CHANGED if is_live else None)
        return True

    def not_modified(self, known: Known, response: Response) -> None:
        self._archive.revisit(known.url, response)
        self._unchanged(known, History.of(known.history).with_validators(response))

    def settle(self, known: Known, outcome: Outcome, detail: str = "") -> None:
        """For every outcome that stores nothing. Trouble never costs a page that we have."""
        if not freshness.is_live(known.history):
            if known.history:
                history = History.of(known.history).visited(time.time(), changed=False)
                known = known._replace(history=history.text())
            counted_as = UNCHANGED if outcome is Outcome.GONE else None
            self._frontier.settle(known, outcome, detail, counted_as=counted_as)
        elif outcome in _SAY_NOTHING:
            self._frontier.settle(known, Outcome.STORED, detail, counted_as=outcome, followed=False)
        else:
            self._archive.retire(known.url)
            history = History.of(known.history).visited(time.time(), changed=True)
            known = known._replace(history=history._replace(is_gone=True).text())
            self._frontier.settle(known, outcome, detail)

    def _unchanged(self, known: Known, history: History) -> None:
        known = known._replace(history=history.visited(time.time(), changed=False).text())
        self._frontier.settle(known, Outcome.STORED, counted_as=UNCHANGED, followed=False)


def _fingerprint(page: Document | None) -> str:
    if page is None:
        return ""
    fields = page.title, *page.keywords, page.media, str(page.comments), *page.extra.values()
    return freshness.fingerprint("\n".join(fields), page.content, page.links)
