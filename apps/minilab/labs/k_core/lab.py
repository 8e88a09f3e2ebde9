"""The oracle takes away one vertex at a time."""

from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Any

from minilab import Case, Pairs, random_graph, run_vertices


def cases(rng: Random) -> Iterator[Case]:
    clique = [(a, b) for a in range(4) for b in range(a)]
    yield _case("a chain that unravels", [*clique, (4, 0), (4, 1), (4, 5), (5, 0), (5, 6), (6, 1)])
    yield _case("a larger graph", random_graph(rng, 80, 165))


def _case(name: str, edges: list[tuple[int, int]]) -> Case:
    left = list(edges)
    while True:
        degrees = Counter(end for edge in left for end in edge)
        if (weak := next((id for id in degrees if degrees[id] < 3), None)) is None:
            break
        left = [edge for edge in left if weak not in edge]
    expected = {f"vertex {id}": degrees[id] for id in sorted({*sum(edges, ())})}
    return Case(name, expected, {"edges.txt": "".join(f"{a} {b}\n" for a, b in edges)})


def run(solution: Any) -> Pairs:
    return run_vertices(solution.Core, "edges.txt")


def hint(case: Case, key: str, got: Any) -> str:
    if isinstance(got, int) and got > case.expected.get(key, 0):
        return (
            "It has lost more neighbours than it knows. Several may leave in one superstep, and "
            "those that leave push others below 3, who must tell their neighbours too."
        )
    return "Exactly 3 neighbours are enough to stay, and a vertex says only once that it leaves."
