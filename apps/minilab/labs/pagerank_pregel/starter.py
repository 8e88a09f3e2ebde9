"""README.md says what to write."""

from minigraph import Vertex


class PageRank(Vertex):
    def compute(self, messages: list[float]) -> None:
        raise NotImplementedError("write compute")
