"""The oracle counts all the links again before each fetch."""

from collections.abc import Iterator
from random import Random
from typing import Any

from minilab import Case, Pairs


def cases(rng: Random) -> Iterator[Case]:
    small = {"p0": ["p1", "p2", "p2", "p3"], "p1": ["p3", "p0"], "p2": [], "p3": ["p4"], "p4": []}
    yield _case("a small web", small, 10)
    pages = [f"p{number}" for number in range(80)]
    weights = [1 / (1 + number % 20) for number in range(80)]
    yield _case("a budget", {page: rng.choices(pages, weights, k=8) for page in pages}, 30)


def _case(name: str, web: dict[str, list[str]], budget: int) -> Case:
    order = ["p0"]
    while len(order) < budget:
        if not (seen := [link for page in order for link in web[page] if link not in order]):
            break
        order.append(max(seen, key=lambda link: sum(link in web[page] for page in order)))
    expected = {f"fetch {number}": page for number, page in enumerate(order, start=1)}
    return Case(name, expected, params={"web": web, "budget": budget})


def run(solution: Any, web: dict[str, list[str]], budget: int) -> Pairs:
    order: list[str] = []

    def fetch(page: str) -> list[str]:
        order.append(page)
        return list(web[page])

    solution.crawl("p0", fetch, budget)
    return [(f"fetch {number}", page) for number, page in enumerate(order, start=1)]


def hint(case: Case, key: str, got: Any) -> str:
    before = list(case.expected.values())[: int(key.split()[1]) - 1]
    web = case.params["web"]
    if got in before:
        return "That page has been fetched already."
    if got is None or key not in case.expected:
        return "Stop when the budget is spent or no page is left, and not before."
    yours, best = (sum(each in web[page] for page in before) for each in (got, case.expected[key]))
    return (
        f"Fetched pages that link to {case.expected[key]}: {best}; to {got}: {yours}. "
        "A page's repeated links count once, and a tie goes to the first discovered."
    )
