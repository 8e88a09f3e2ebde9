"""README.md says what to write."""

import math

from minigraph import Vertex


class ShortestPaths(Vertex):
    initial_value = math.inf

    def compute(self, messages: list[float]) -> None:
        raise NotImplementedError("write compute")
