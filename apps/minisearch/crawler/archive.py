"""Stores one reducer's pages: the response in a WARC file, and the fields as a record."""

import hashlib
import time

from minihadoop.fs import Writer
from minihadoop.mapreduce import Task
from minisearch.crawler import warc
from minisearch.crawler.fetching import Response
from minisearch.crawler.parsing import parse
from minisearch.crawler.urls import page_id
from minisearch.store import Page


class Archive:
    def __init__(self, task: Task, round_number: int) -> None:
        self.stored = 0
        self._task = task
        self._round = round_number
        self._warc: Writer | None = None

    def store(self, url: str, depth: int, response: Response) -> Page:
        content, now = response.content(), time.time()
        document = parse(url, content, response.charset)
        if self._warc is None:
            self._warc = self._task.create_file(f"pages-r-{self._task.index:05}.warc.gz")
            self._warc.write(warc.info_record())
        serial, digest = (
            (self._round, self._task.index, self.stored),
            hashlib.sha256(content).digest(),
        )
        page = Page(page_id(url), url, serial, depth, now, digest, self._warc.tell(), *document)
        self._warc.write(warc.response_record(url, now, response))
        self._task.write("pages", url, page._asdict())
        self.stored += 1
        return page

    def redirect(self, url: str, target: str) -> None:
        self._task.write("redirects", url, target)
