"""Keys by host, drops repeats in the mapper, numbers with no shuffle, and ranks with numpy."""

from urllib.parse import urljoin

import numpy as np

from minigraph import Sum, VertexBatch
from minihadoop.mapreduce import Job
from minilab.project import fetch, links_in


class Round(Job):
    def setup(self):
        self.seen = set()

    def map(self, offset, url):
        if url not in self.seen and url.split("/")[3] != "{{forbidden}}":
            self.seen.add(url)
            yield url.split("/")[2], url

    def reduce(self, host, urls):
        for url in sorted(set(urls)):
            if html := fetch(self.task, url):
                links = {urljoin(url, link.partition("#")[0]) for link in links_in(html)}
                yield url, " ".join(link for link in links if "/{{forbidden}}/" not in link)


class Count(Job):
    reducers = 0

    def setup(self):
        self.pages = 0

    def map(self, url, links):
        self.pages += 1

    def cleanup(self):
        yield self.task.index, self.pages


class Number(Job):
    reducers = 0

    def setup(self):
        counts = self.task.params["counts"]
        self.next = sum((counts[task] for task in range(self.task.index)), int("{{first_id}}"))

    def map(self, url, links):
        yield url, self.next
        self.next += 1


class PageRank(VertexBatch):
    combiner = sum
    aggregators = {"lost": Sum()}

    def compute(self):
        damping, count = float("{{damping}}"), self.num_vertices
        if self.superstep == 0:
            self.values[:] = 1 / count
        else:
            arrived = np.where(self.has_message, self.messages, 0)
            self.values[:] = (1 - damping + damping * self.aggregated("lost")) / count
            self.values += damping * arrived
        has_links = self.out_degrees > 0
        self.aggregate("lost", np.where(has_links, 0, self.values))
        self.send_to_neighbors(self.values / np.maximum(1, self.out_degrees), where=has_links)

    def master_compute(self):
        return self.superstep >= 150
