"""A program that uses everything a checkpoint must hold, and can be held at a gate."""

import os
import time

from minigraph import Sum, Vertex


class Walkers(Vertex):
    aggregators = {"steps": Sum(persistent=True)}
    initial_value = []

    def compute(self, messages):
        gate = f"{self.argv[0]}-{self.superstep}"
        if self.id == 0 and os.path.exists(gate):
            open(f"{gate}-reached", "w").close()
            while os.path.exists(gate):
                time.sleep(0.01)
        self.value.append((sum(map(len, messages)), sum(self.sources), self.aggregated("steps")))
        self.aggregate("steps", len(messages))
        if self.superstep == 5:
            self.add_edge(self.id, self.random.randrange(40))
        if self.superstep < 12:
            self.send_to_neighbors([self.id] * self.random.randrange(3))
        if self.superstep >= 12 or (self.id and self.random.random() < 0.3):
            self.vote_to_halt()
