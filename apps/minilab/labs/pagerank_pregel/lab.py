"""The oracle is ten products with a dense matrix."""

import math
from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np

from minilab import Case, Pairs, random_graph, run_vertices


def cases(rng: Random) -> Iterator[Case]:
    for name, count in ("a small graph", 6), ("a larger graph", 60):
        edges = [*random_graph(rng, count, 2 * count), (count, 0), (0, count + 1)]
        ranks = _ranks(edges, 10)
        files = {"edges.txt": "".join(f"{a} {b}\n" for a, b in edges)}
        yield Case(name, {f"vertex {id}": ranks[id] for id in sorted({*sum(edges, ())})}, files)


def _ranks(edges: list[Any], updates: int) -> list[float]:
    matrix = np.zeros((size := 1 + max(map(max, edges)), size))
    for source, target in edges:
        matrix[target, source] = 1
    matrix /= np.maximum(1, matrix.sum(axis=0))
    ranks = np.ones(size)
    for _ in range(updates):
        ranks = 0.15 + 0.85 * matrix @ ranks
    return list(map(float, ranks))


def run(solution: Any) -> Pairs:
    return run_vertices(solution.PageRank, "edges.txt")


def hint(case: Case, key: str, got: Any) -> str:
    edges = [tuple(map(int, line.split())) for line in case.files["edges.txt"].splitlines()]
    for updates in (9, 11) if key in case.expected and isinstance(got, float) else ():
        if math.isclose(got, _ranks(edges, updates)[int(key.split()[1])]):
            return f"That is the rank after {updates} updates. Superstep 0 only sends."
    return "A vertex that has halted and gets no message is not run, so halt only at the end."
