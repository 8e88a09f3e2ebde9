"""The oracle tries every three vertices."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from random import Random
from typing import Any

from minilab import Case, Pairs, random_graph, run_vertices


def cases(rng: Random) -> Iterator[Case]:
    for name, edges in (
        ("two triangles and a tail", [(0, 1), (1, 2), (2, 0), (1, 3), (3, 2), (3, 4)]),
        ("a larger graph", random_graph(rng, 40, 200)),
    ):
        ids = sorted({*sum(edges, ())})
        linked = {*edges, *((b, a) for a, b in edges)}
        found = (each for each in combinations(ids, 3) if linked.issuperset(combinations(each, 2)))
        counts = Counter(corner for triangle in found for corner in triangle)
        files = {"edges.txt": "".join(f"{a} {b}\n" for a, b in edges)}
        yield Case(name, {f"vertex {id}": counts[id] for id in ids}, files)


def run(solution: Any) -> Pairs:
    return run_vertices(solution.Triangles, "edges.txt")


def hint(case: Case, key: str, got: Any) -> str:
    if got == 2 * case.expected.get(key, 0):
        return "That is exactly double: each triangle is found through both of its other corners."
    return "Every corner counts the triangle, and a vertex that is in none has the value 0."
