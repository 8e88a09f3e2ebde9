"""Colours a graph so that neighbours differ: a vertex in a clash may move to a rarer colour.

With more colours than any vertex has neighbours, this ends quickly. With fewer it is a search,
which may fail even where a colouring exists.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, field

from minigraph import Or, Sum, Vertex
from minihadoop import CommandParser, MinihadoopError

PATIENCE = 5000  # supersteps


@dataclass
class View:
    colour: int = 0
    around: dict[int, int] = field(default_factory=dict)  # each neighbour's colour


class Colouring(Vertex):
    aggregators = {"clashes": Sum(), "started": Or(persistent=True)}
    undirected = True
    initial_value = View()

    def compute(self, colours: list[int]) -> None:
        view, is_start = self.value, self.id == self.args.start
        if self.superstep == 0:
            self.aggregate("started", is_start)
            return self.take(0 if is_start else self.random.randrange(self.args.colours))
        view.around.update(zip(self.sources, colours, strict=True))
        used = Counter(colour for vertex, colour in view.around.items() if vertex != self.id)
        if is_start or not used[view.colour]:
            return self.vote_to_halt()
        self.aggregate("clashes", 1)
        if self.random.random() < 0.5:  # if both ends moved at once, they could chase each other
            palette = range(min(self.args.colours, len(view.around) + 1))
            rarest = min(used[colour] for colour in palette)
            stuck = rarest > 0 and self.random.random() < 0.02  # a jolt out of a dead end
            self.take(self.random.choice([c for c in palette if stuck or used[c] == rarest]))

    def take(self, colour: int) -> None:
        self.value.colour = colour
        self.send_to_neighbors(colour)

    def master_compute(self) -> None:
        if not self.aggregated("started"):
            raise MinihadoopError(f"the start {self.args.start} is not a vertex of the graph")
        if self.superstep >= PATIENCE and (clashes := self.aggregated("clashes")):
            raise MinihadoopError(f"{clashes} vertices still clash; allow more colours")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("start", type=int, help="the vertex that gets colour 0")
        parser.add_argument("colours", type=CommandParser.at_least(1))

    def format(self, id: int, value: View) -> str:
        return f"{id}: {value.colour}"
