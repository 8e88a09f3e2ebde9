"""README.md says what to write."""

from minigraph import Vertex


class Core(Vertex):
    undirected = True

    def compute(self, messages: list[int]) -> None:
        raise NotImplementedError("write compute")
