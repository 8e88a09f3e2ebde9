"""README.md says what to write."""

from typing import Any

from minigraph import Vertex


class Triangles(Vertex):
    undirected = True

    def compute(self, messages: list[Any]) -> None:
        raise NotImplementedError("write compute")
