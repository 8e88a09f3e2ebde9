"""Stores one reducer's pages: the response in a WARC file, and the fields as a record."""

from minihadoop.fs import Writer
from minihadoop.mapreduce import Task
from minisearch.crawler import warc
from minisearch.crawler.reading import Capture
from minisearch.store import Page, warc_name
from minisearch.urls import page_id


class Archive:
    def __init__(self, task: Task, round_number: int) -> None:
        self.stored = 0
        self._task = task
        self._round = round_number
        self._warc: Writer | None = None

    def store(self, url: str, depth: int, capture: Capture) -> str:
        """Returns the place at which `CrawlStore.open_response` will find it."""
        if self._warc is None:
            self._warc = self._task.create_file(warc_name(self._task.index))
            self._warc.write(warc.info_record())
        serial, offset = (self._round, self._task.index, self.stored), self._warc.tell()
        fields = capture.document[:-1]  # all but noindex
        page = Page(
            page_id(url), url, serial, depth, capture.fetched, capture.digest, offset, *fields
        )
        self._warc.write(capture.record)
        self._task.write("pages", url, page._asdict())
        self.stored += 1
        return f"{self._round} {self._task.index} {offset}"

    def redirect(self, url: str, target: str) -> None:
        self._task.write("redirects", url, target)
