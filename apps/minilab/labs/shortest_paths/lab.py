"""The oracle is Dijkstra's algorithm."""

import heapq
import math
from collections.abc import Iterator
from random import Random
from typing import Any

from minilab import Case, Pairs, random_graph, run_vertices


def cases(rng: Random) -> Iterator[Case]:
    yield _case("a detour that is shorter", [(0, 1, 9), (0, 2, 1), (2, 3, 1), (3, 1, 1), (4, 0, 1)])
    edges = [(a, b, rng.randrange(1, 20)) for a, b in random_graph(rng, 60, 200)]
    yield _case("a larger graph, with cycles", [*edges, (0, 60, 3), (60, 0, 3), (60, 7, 1)])


def _case(name: str, edges: list[tuple[int, int, int]]) -> Case:
    settled, heap = dict[int, float](), [(0.0, 0)]
    while heap:
        distance, vertex = heapq.heappop(heap)
        if vertex not in settled:
            settled[vertex] = distance
            for _, target, weight in (edge for edge in edges if edge[0] == vertex):
                heapq.heappush(heap, (distance + weight, target))
    ids = sorted({end for edge in edges for end in edge[:2]})
    files = {"edges.txt": "".join(f"{a} {b} {weight}\n" for a, b, weight in edges)}
    return Case(name, {f"vertex {id}": settled.get(id, math.inf) for id in ids}, files)


def run(solution: Any) -> Pairs:
    return run_vertices(solution.ShortestPaths, "edges.txt")


def hint(case: Case, key: str, got: Any) -> str:
    if isinstance(got, int | float) and got > case.expected.get(key, 0):
        return "A shorter path may have more edges, and so arrive later. Pass on every improvement."
    return "Only vertex 0 starts at 0, and each edge adds its own weight."
