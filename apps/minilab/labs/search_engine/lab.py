"""The oracles are the links that the web was generated from, and a system of linear equations.

Each step is given its own input, so a mistake in one costs no points in another.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from random import Random
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from minihadoop import Config
from minihadoop.mapreduce import Runner
from minilab import Case, Pairs, measure, random_graph
from minilab.project import steps
from minilab.project.web import Web, serving

TASK = {"forbidden": "private", "damping": 0.85, "first_id": 0}
SECONDS = 90

_HOSTS, _REDUCERS = 24, 3
_SHUFFLED = "records shuffled"
_FORBIDDEN = "requests for forbidden pages"
_REPEATS = "requests for one URL"
_SHARING = "reducers that ask one host"
_BUSIEST = "requests by the busiest reducer"
_COUNTS = "characters of counts"
_LARGEST = "pages numbered by one task"
_HINTS = {
    _SHUFFLED: "Most lines of the frontier are repeats. Drop them before the shuffle, in combine.",
    _FORBIDDEN: "Test a URL's path before you fetch it, not after.",
    _REPEATS: "Fetch once for each key, and not for each of its values.",
    _SHARING: "Two reducers cannot take turns at a host. Partition by the host, not by the URL.",
    _BUSIEST: "Spread the hosts over all the reducers, with a hash of the host's whole name.",
    _COUNTS: "The driver must not see the pages themselves: yield one count for each task.",
    _LARGEST: "One task numbers nearly all the pages. Let each task number its own share.",
}


def vary(rng: Random) -> dict[str, Any]:
    folder = rng.choice(["admin", "drafts", "internal", "members", "staff"])
    return {
        "forbidden": f"{folder}{rng.randrange(100)}",
        "damping": rng.randrange(60, 85) / 100,
        "first_id": rng.randrange(1, 10_000),
    }


def cases(rng: Random, forbidden: str, damping: float, first_id: int) -> Iterator[Case]:
    yield from _crawl_cases(rng, forbidden)

    urls = list(Web(rng.randrange(1 << 30), _HOSTS, forbidden).links)
    urls = rng.sample(urls, rng.randrange(200, 300))
    parts = urls[:50], urls[50:140], urls[140:]
    yield Case(
        "step 2: the pages are numbered in parallel",
        dict.fromkeys([*urls, *(f"id {first_id + at}" for at in range(len(urls)))], True),
        {
            f"pages/part-{at}": "".join(f"{url}\t{rng.choice(urls)}\n" for url in part)
            for at, part in enumerate(parts)
        },
        {"step": "number", "first_id": first_id},
        points=3,
        at_most={_COUNTS: 1000, _LARGEST: len(urls) * 4 // 5},
    )

    count = rng.randrange(40, 60)
    ring = [(id, (id + 1) % count) for id in range(count)]
    edges = sorted({*random_graph(rng, count, 3 * count), *ring, (count, 0)})
    for name, chosen in (
        ("step 3: ranks where every page has links", edges),
        ("step 3: ranks where some pages have none", [(a, b) for a, b in edges if a % 6 != 3]),
    ):
        yield Case(
            name,
            {f"vertex {id}": rank for id, rank in enumerate(_ranks(chosen, damping))},
            {"edges.txt": "".join(f"{a} {b}\n" for a, b in chosen)},
            {"step": "rank", "vertices": 1 + max(map(max, chosen))},
            points=2,
        )


def _crawl_cases(rng: Random, forbidden: str) -> Iterator[Case]:
    seed = rng.randrange(1 << 30)
    web, params = Web(seed, _HOSTS, forbidden), {"seed": seed, "forbidden": forbidden}
    pages = {
        url: _allowed(links, forbidden)
        for url, links in web.links.items()
        if _allowed([url], forbidden)
    }

    def one_round(name: str, urls: list[str], at_most: dict[str, float]) -> Case:
        frontier = "".join(f"{url}\n" for url in rng.sample(urls, len(urls)))
        expected = {url: pages[url] for url in sorted(urls) if url in pages}
        files, step = {"frontier.txt": frontier}, {"step": "round"}
        return Case(f"step 1: {name}", expected, files, params | step, at_most=at_most)

    near = [*web.links[web.seeds[0]], *rng.sample(list(pages), 5)]
    yield one_round("a round stores pages with their links", near, {_FORBIDDEN: 0})
    many = 20 * rng.sample(list(pages), 30)
    yield one_round("repeats are dropped early", many, {_REPEATS: 1, _SHUFFLED: len(many) // 4})
    at_most: dict[str, float] = {_SHARING: 1, _BUSIEST: len(pages) * 4 // 5}
    yield one_round("each host has one reducer", list(pages), at_most)
    at_most = {_FORBIDDEN: 0, _REPEATS: 1}
    yield Case("step 1: a whole crawl", pages, {}, params | {"step": "crawl"}, 2, at_most=at_most)


def _allowed(urls: list[str], forbidden: str) -> list[str]:
    return sorted({url for url in urls if f".test/{forbidden}/" not in url})


def _ranks(edges: list[tuple[int, int]], damping: float) -> list[float]:
    size = 1 + max(map(max, edges))
    matrix = np.zeros((size, size))
    for source, target in edges:
        matrix[target, source] = 1
    matrix[:, matrix.sum(axis=0) == 0] = 1  # A page with no links is taken to link to all.
    matrix /= matrix.sum(axis=0)
    ranks = np.linalg.solve(np.eye(size) - damping * matrix, np.full(size, (1 - damping) / size))
    return list(map(float, ranks))


def run(solution: Any, step: str, **params: Any) -> Pairs:
    once = {"mapreduce.map.maxattempts": 1, "mapreduce.reduce.maxattempts": 1}
    with Runner("local", Config.load(once)) as runner:
        if step == "number":
            return list(_number(runner, solution))
        if step == "rank":
            edges, folder = runner.locate("edges.txt"), runner.locate("out")
            steps.rank(runner, solution, edges, params["vertices"], folder, workers=3)
            return [(f"vertex {id}", rank) for id, rank in steps.read_ranks(folder).items()]
        return _crawl(runner, solution, step, **params)


def _crawl(runner: Runner, solution: Any, step: str, seed: int, forbidden: str) -> Pairs:
    output = runner.locate("out")
    with serving(Web(seed, _HOSTS, forbidden)) as server:
        if step == "round":
            frontier = runner.locate("frontier.txt")
            status = steps.run_round(runner, solution, server, frontier, output, _REDUCERS)
            counters = status.counters["Map-Reduce Framework"]
            measure(_SHUFFLED, counters.get("Reduce input records", 0))
            pages = steps.read_pairs(output)
        else:
            rounds = steps.crawl(runner, solution, server, output, _REDUCERS)
            pages = [page for result in rounds for page in result.pages]
    urls, reducers = Counter[str](), Counter[str]()
    reducers_of_host = defaultdict(set)
    for url, reducer in server.requests:
        urls[url] += 1
        reducers[reducer] += 1
        reducers_of_host[urlsplit(url).netloc].add(reducer)
    measure(_FORBIDDEN, len(urls) - len(_allowed(list(urls), forbidden)))
    measure(_REPEATS, max(urls.values(), default=0))
    measure(_SHARING, max(map(len, reducers_of_host.values()), default=0))
    measure(_BUSIEST, max(reducers.values(), default=0))
    return [(url, _allowed(links.split(), forbidden)) for url, links in pages]


def _number(runner: Runner, solution: Any) -> Iterator[tuple[str, bool]]:
    folder = runner.locate("out")
    counts = steps.number_pages(runner, solution, runner.locate("pages"), folder, _REDUCERS)
    parts = [steps.read_part(part) for part in folder.glob("ids/part-*")]
    measure(_COUNTS, len(repr(counts)))
    measure(_LARGEST, max(map(len, parts), default=0))
    for part in parts:
        for url, id in part:
            yield from ((url, True), (f"id {id}", True))


def hint(case: Case, key: str, got: Any) -> str:
    if key in _HINTS:
        return _HINTS[key]
    if case.params["step"] == "number":
        if not key.startswith("id "):
            return "Number must yield (url, id) once for each page."
        first = case.params["first_id"]
        return f"A task's first id is {first} plus the sum of the counts of the tasks before it."
    if case.params["step"] == "rank":
        return _rank_hint(case, key, got)
    if got is None:
        return "Yield every page that fetch returns, even one with no links."
    if key not in case.expected:
        return f"Store no page that is missing, or whose path starts /{case.params['forbidden']}/."
    if got == case.expected[key]:
        return _HINTS[_REPEATS]
    if any("#" in link for link in got):
        return "A fragment names a place in a page, not another page. Remove it with urldefrag."
    return "Yield one string of whole URLs, with spaces between. urljoin resolves a relative link."


def _rank_hint(case: Case, key: str, got: Any) -> str:
    wanted = case.expected.get(key)
    if wanted and got and math.isclose(got, wanted, rel_tol=1e-3):
        return "That is close, so it stopped early. Go on until the total change is below 1e-10."
    if len(case.expected) > len({row.split()[0] for row in case.files["edges.txt"].splitlines()}):
        return "The rank of a page with no links must not be lost: share it among all the pages."
    return "Compare your formula with the handout's, and let no vertex halt before the others do."
