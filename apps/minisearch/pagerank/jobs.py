"""The jobs between a crawl's pages and their ranks. No task holds more than one page's links."""

import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

from minihadoop import MinihadoopError
from minihadoop.mapreduce import Job
from minisearch.store import page_of

Pairs = Iterator[tuple[Any, Any]]
Vertex = tuple[int, int, int]  # partition of GroupCopies, number within it, and page id

VERTICES = "Vertices by partition"
RESOLVED = "Redirects resolved"


class RankingJob(Job):
    """Keys are tuples whose first field is what a reduce call covers; the rest only sorts."""

    input_format = output_format = "records"

    def group(self, key: tuple[Any, ...]) -> Any:
        return key[0]

    def number(self, vertex: Vertex) -> int:
        """Vertices are numbered densely from 0, one partition's after another's."""
        return int(self.task.params["offsets"][vertex[0]] + vertex[1])


class GroupCopies(RankingJob):
    """Pages with the same bytes become one vertex, represented by the shortest URL.

    Yields (URL, vertex), and writes each page's `members` row and its `links`.
    """

    def setup(self) -> None:
        self.vertices = 0

    def map(self, url: str, fields: dict[str, Any]) -> Pairs:
        page = page_of(fields)
        yield (page.digest, len(url), url), (url, page.id, page.serial, page.title, page.links)
        yield (page.id, len(url), url), url

    def reduce(self, key: bytes | int, pages: Iterator[Any]) -> Pairs:
        if isinstance(key, int):
            if len(urls := set(pages)) > 1:
                raise MinihadoopError(f"the id {key} belongs to both {' and '.join(urls)}")
            return
        vertex = None
        for url, id, serial, title, links in pages:
            vertex = vertex or (self.task.index, self.vertices, id)
            self.task.write("members", vertex, (serial, id, url, title))
            for link in links:
                self.task.write("links", link, vertex)
            yield url, vertex
        self.vertices += 1
        self.task.count(str(self.task.index), group=VERTICES)


class FollowRedirects(RankingJob):
    """One hop: a URL that redirects to a known one stands for the same vertex."""

    def map(self, url: str, value: Any) -> Pairs:
        is_redirect = self.task.input_tag == "redirects"
        yield ((value, 1), url) if is_redirect else ((url, 0), value)

    def reduce(self, target: str, values: Iterator[Any]) -> Pairs:
        if isinstance(vertex := next(values), tuple):
            for url in values:
                self.task.count(RESOLVED)
                yield url, vertex


class ResolveLinks(RankingJob):
    """Joins each link to the vertex that its URL stands for. Links to anything else are dropped."""

    def map(self, url: str, vertex: Vertex) -> Pairs:
        is_link = self.task.input_tag == "links"
        yield (url, is_link), (is_link, self.number(vertex), vertex[2])

    def reduce(self, url: str, rows: Iterator[tuple[bool, int, int]]) -> Pairs:
        is_link, target, target_id = next(rows)
        for _, source, source_id in () if is_link else rows:
            if source != target:
                yield (source, target), (source_id, target_id)


class WriteGraph(Job):
    """Writes GraphLite's files, `graph_1` and so on, and yields each distinct link's page ids."""

    input_format = output_format = "records"

    def partition(self, edge: tuple[int, int], partitions: int) -> int:
        return edge[0] % partitions

    def reduce_partition(self, groups: Iterator[tuple[Any, Iterator[Any]]]) -> Pairs:
        task, edges = self.task, 0
        with tempfile.TemporaryFile(dir=".") as spool:  # the header needs the count first
            for edge, repeats in groups:
                spool.write(b"%d %d\n" % edge)
                edges += 1
                yield next(repeats)
            spool.seek(0)
            vertices = len(range(task.index, task.params["offsets"][-1], task.reducers))
            with task.create_file(f"graph_{task.index + 1}") as file:
                file.write(b"%d\n%d\n" % (vertices, edges))
                shutil.copyfileobj(spool, file)


class JoinScores(RankingJob):
    """Gives every page its rank, or the id of the page that it is a copy of."""

    def map(self, key: Any, value: Any) -> Pairs:
        if self.task.input_tag == "scores":
            number, _, score = value.partition(": ")
            yield (int(number), 0), float(score)
        else:
            yield (self.number(key), 1), (key[2], *value)

    def reduce(self, number: int, rows: Iterator[Any]) -> Pairs:
        rank = next(rows) / self.task.params["total"]
        for representative, serial, id, url, title in rows:
            row = {"id": id, "url": url, "title": title, "vertex": number}
            if id == representative:
                yield serial, row | {"rank": rank, "duplicate_of": None}
            else:
                yield serial, row | {"rank": None, "duplicate_of": representative}


class SortBySerial(Job):
    """Puts ranks in the order in which pages are stored, so that a reader can stream both."""

    input_format = output_format = "records"
