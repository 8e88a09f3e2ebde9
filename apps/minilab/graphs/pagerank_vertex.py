"""GraphLite's PageRank, one vertex at a time."""

from minigraph import Sum, Vertex


class PageRank(Vertex):
    combiner = sum
    aggregators = {"change": Sum()}

    def compute(self, messages: list[float]) -> None:
        if self.superstep == 0:
            self.value = 1.0
        elif self.superstep >= 2 and self.aggregated("change") < 1e-6:
            return self.vote_to_halt()
        else:
            rank = 0.15 + 0.85 * sum(messages)
            self.aggregate("change", abs(self.value - rank))
            self.value = rank
        if self.out_degree:
            self.send_to_neighbors(self.value / self.out_degree)

    def format(self, id: int, value: float) -> str:
        return f"{id}: {value:.6f}"
