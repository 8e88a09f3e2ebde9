"""PageRank over the crawl's graph.

The score is R(u) = (1 - d) + d * sum of R(v) / outdegree(v). Divided by its total it equals
standard PageRank with sinks spread evenly, yet no step needs to know about the whole graph.
"""

import numpy as np

from minigraph import Sum, VertexBatch

DAMPING = 0.85
TOLERANCE = 1e-9  # the change, as a share of the total, at which to stop


class PageScores(VertexBatch):
    combiner = sum
    aggregators = {"change": Sum(), "total": Sum()}
    initial_value = 1.0

    def compute(self) -> None:
        if self.superstep > 0:
            scores = (1 - DAMPING) + DAMPING * self.messages
            self.aggregate("change", np.abs(scores - self.values))
            self.values = scores
        self.aggregate("total", self.values)
        self.send_to_neighbors(self.values / np.maximum(self.out_degrees, 1))

    def master_compute(self) -> bool:
        settled: bool = self.aggregated("change") < TOLERANCE * self.aggregated("total")
        return self.superstep > 0 and settled

    def format(self, id: int, value: float) -> str:
        return f"{id}: {value!r}"
