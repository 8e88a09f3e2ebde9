"""The lines that a site repeats, in exports and in searches."""

import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minihadoop.fs import locate
from minisearch.search.searcher import Searcher, generation_of
from minisearch.store import templates
from minisearch.store.crawl_store import CrawlStore
from tests.support.local_crawls import LocalCrawl
from tests.support.web import Reply, serving

NOTICE = (
    "The museum is closed on Mondays, and every visitor must leave umbrellas at the front desk."
)
QUERIES = ("mondays", "umbrellas -desk", '"front desk"', "visiting", "room", "umbrel*")


def room(number, words="", ending=f"<h2>Visiting</h2><p>{NOTICE}"):
    rng = random.Random(number)
    text = " ".join(f"x{rng.randrange(5000)}" for _ in range(60))
    return Reply(f"<title>Room {number}</title><main><p>{text} {words}{ending}</main>".encode())


def searcher_of(crawl):
    return Searcher(generation_of(CrawlStore(locate(crawl.store), crawl.name)))


def answers(crawl):
    searcher = searcher_of(crawl)
    return [
        {each.url: (pytest.approx(each.score), each.snippet) for each in found.results}
        for found in (searcher.search(query, 20) for query in QUERIES)
    ]


@pytest.fixture(scope="module")
def museum(tmp_path_factory):
    """Its first four pages are indexed while they are too few to show a template."""
    crawl = LocalCrawl(tmp_path_factory.mktemp("store"))
    pages = {f"/{number}": room(number) for number in range(6)}
    pages |= {"/1": room(1, "It has old umbrellas."), "/6": room(6, "It has a desk.", ending="")}
    with serving(pages) as site:
        urls = [site.url + path for path in pages]
        crawl.run("run", *urls[:4])
        assert not searcher_of(crawl).search("room -mondays").results
        crawl.run("add", *urls[4:])
    return crawl


def test_a_repeated_line_counts_as_the_rest_of_a_page_and_is_still_found(museum):
    searcher = searcher_of(museum)
    first, *others = searcher.search("umbrellas", why=True).results
    assert first.title == "Room 1" and first.why[0].detail.endswith("body 1, rest 1")
    assert len(others) == 5 and first.score > 4 * others[0].score
    assert all(each.why[0].detail.endswith("; rest 1") for each in others)
    assert all("leave umbrellas" in each.snippet for each in others)
    assert searcher.search("visiting", why=True).results[0].why[0].detail.endswith("; rest 1")
    assert searcher.search('"front desk"').matches == 6


def test_a_repeated_line_excludes_no_page_and_is_in_no_other_snippet(museum):
    searcher = searcher_of(museum)
    assert sorted(each.title for each in searcher.search("room -desk").results) == [
        f"Room {number}" for number in range(6)
    ]
    assert searcher.search("old").results[0].snippet.endswith("old umbrellas.")


def test_a_phrase_in_a_repeated_line_counts_as_the_rest_too(museum):
    searcher = searcher_of(museum)
    assert searcher.search('room -"front desk"').matches == 7
    assert searcher.search('room -"old umbrellas"').matches == 6
    for result in searcher.search("front desk", why=True).results[1:]:
        assert [part.detail.split("; ")[1] for part in result.why[:3]] == ["rest 1"] * 3


def test_repeated_lines_may_be_chinese_or_echo_or_have_no_word(tmp_path):
    ending = "<p>❦<p>Ho ho ho ho ho ho ho ho ho ho ho ho!<p>版权所有 不得转载"
    pages = {f"/{number}": room(number, ending=ending) for number in range(6)}
    pages["/0"] = room(0, "Ho, 版权所有", ending)
    crawl = LocalCrawl(tmp_path)
    with serving(pages) as site:
        crawl.run("run", *(site.url + path for path in pages))
    searcher = searcher_of(crawl)
    assert searcher.search("room -不得转载").matches == 6
    assert searcher.search("room -版权所有").matches == 5
    assert searcher.search("ho", why=True).results[0].why[0].detail.endswith("; body 1, rest 12")


def test_exports_cut_the_same_lines(museum):
    rows = museum.rows("export", "pages")
    assert len(rows) == 7 and not any("Visiting" in str(row) or NOTICE in str(row) for row in rows)


def test_an_index_that_grew_answers_as_one_that_was_built_at_once(museum):
    grown = answers(museum)
    museum.run("index", "--rebuild")
    assert all(grown) and grown == answers(museum)


def plainly_cut(pages):
    """Returns the places of the lines to cut from each (site, lines), for pages of few lines."""
    distinct = {(site, tuple(sorted(lines))) for site, lines in pages}
    sizes = Counter(site for site, _ in distinct)
    counts = Counter((site, line) for site, lines in distinct for line in set(lines))
    for site, lines in pages:
        shared = [5 <= counts[site, line] > sizes[site] / 2 for line in lines]
        cut = [
            at
            for at, line in enumerate(lines)
            if all(shared[: at + 1]) or all(shared[at:]) or (shared[at] and len(line) >= 80)
        ]
        remaining = len(" ".join(lines)) - sum(len(lines[at]) + 1 for at in cut)
        yield cut if remaining >= 80 else []


@given(st.integers(0, 10_000))
def test_the_lines_of_all_pages_are_cut_at_once_as_they_would_be_one_by_one(seed):
    rng = random.Random(seed)

    def line():
        own = f"{rng.random()} " * rng.choice((1, 6))
        return rng.choice(("Home", "Returns:", NOTICE, own, own))

    pages = [(rng.randrange(2), [line() for _ in range(rng.randrange(12))]) for _ in range(25)]
    pages += pages[:1] * rng.randrange(30)
    edges = templates.Edges(
        ids=np.arange(len(pages)),
        sites=np.array([site for site, _ in pages]),
        sizes=np.array([len(" ".join(lines)) for _, lines in pages]),
        counts=np.array([len(lines) for _, lines in pages]),
        lines=np.array([each for _, lines in pages for each in templates.edge_of(lines)]),
    )
    by_page = np.split(edges.cut_by(edges.template()), edges.counts.cumsum()[:-1])
    assert [each.nonzero()[0].tolist() for each in by_page] == list(plainly_cut(pages))


def test_the_places_of_a_long_page_are_at_its_two_ends():
    lines = [f"line {number}" for number in range(100)]
    own, cut = templates.split(lines, [0, len(templates.edge_of(lines)) - 1])
    assert (own, cut) == (lines[1:-1], ["line 0", "line 99"])
