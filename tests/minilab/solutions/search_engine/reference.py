import zlib
from urllib.parse import urldefrag, urljoin, urlsplit

from minigraph import Sum, Vertex
from minihadoop.mapreduce import Job
from minilab.project import fetch, links_in

DAMPING, FIRST_ID = float("{{damping}}"), int("{{first_id}}")


class Round(Job):
    speculative = False

    def map(self, offset, url):
        yield url, offset

    def combine(self, url, offsets):
        yield url, min(offsets)

    def partition(self, url, partitions):
        return zlib.crc32(urlsplit(url).netloc.encode()) % partitions

    def reduce(self, url, offsets):
        if urlsplit(url).path.startswith("/{{forbidden}}/"):
            return
        if (html := fetch(self.task, url)) is not None:
            yield url, " ".join(urldefrag(urljoin(url, link)).url for link in links_in(html))


class Count(Job):
    def map(self, url, links):
        yield url, None

    def reduce_partition(self, groups):
        yield self.task.index, sum(1 for _ in groups)


class Number(Count):
    def reduce_partition(self, groups):
        counts = self.task.params["counts"]
        first = FIRST_ID + sum(count for task, count in counts.items() if task < self.task.index)
        for id, (url, _) in enumerate(groups, first):
            yield url, id


class PageRank(Vertex):
    aggregators = {"change": Sum(), "dangling": Sum()}

    def compute(self, messages):
        if self.superstep == 0:
            self.value = 1 / self.num_vertices
        elif self.superstep >= 2 and self.aggregated("change") < 1e-10:
            return self.vote_to_halt()
        else:
            arrived = sum(messages) + self.aggregated("dangling") / self.num_vertices
            rank = (1 - DAMPING) / self.num_vertices + DAMPING * arrived
            self.aggregate("change", abs(rank - self.value))
            self.value = rank
        if self.out_degree:
            self.send_to_neighbors(self.value / self.out_degree)
        else:
            self.aggregate("dangling", self.value)
