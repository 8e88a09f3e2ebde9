"""Folding hides nothing: a duplicate is found by what it has of its own."""

import random

import pytest

from minihadoop.fs import locate
from minisearch.search.searcher import Searcher, generation_of
from minisearch.store.crawl_store import CrawlStore
from tests.support.local_crawls import LocalCrawl
from tests.support.web import Reply, serving


def prose(seed, words=600):
    return " ".join(f"w{each}" for each in random.Random(seed).choices(range(10_000), k=words))


def html(title, text, language="en"):
    return Reply(f"<html lang={language}><title>{title}</title><p>{text}</p>".encode())


ADVERT = html("Advert", f"{prose('advert')} <a href=http://far.test/x>quokka</a>")
PAGES = {
    "/tool-diff": html("tool-diff", f"Compares two files. {prose('options')}"),
    "/tool-diff-index": html("tool-diff-index", f"Compares the staging area. {prose('options')}"),
    "/notes/1": html("Aardvark release", prose("notes")),
    "/notes/1.1": html("Badger release", f"{prose('notes')} It mends a leak of sockets."),
    "/de/chapter": html("Einrichtung", f"Dieses Kapitel hilft. {prose('chapter')}", "de"),
    "/en/chapter": html("Installation", f"This chapter helps. {prose('chapter')}"),
    "/other": html("Other", f"Rare birds fly. {prose(1)} <a href=http://far.test/y>quokka</a>"),
    "/same": html("Same", f"Rare birds, rare birds. {prose('same')}"),
    "/same/printable": html("Same", f"Rare birds, rare birds. {prose('same')}"),
    **{f"/same/{n}": html("Same", f"Rare birds, rare birds. {prose('same')}") for n in range(30)},
    **{f"/{tag}/guide": html("Irrigation", prose("guide"), "en-GB") for tag in ("da", "en", "fr")},
    **{f"/advert/{n}": ADVERT for n in range(5)},
}


@pytest.fixture(scope="module")
def searcher(tmp_path_factory):
    crawl = LocalCrawl(tmp_path_factory.mktemp("store"))
    links = "".join(f"<a href={path}></a>" for path in PAGES) + "<a href=/same/7>okapi</a>"
    with serving(PAGES | {"/": html("Home", links)}) as site:
        crawl.run("run", site.url)
    return Searcher(generation_of(CrawlStore(locate(crawl.store), crawl.name)))


def path_of(result):
    return "/" + result.url.split("/", 3)[3]


@pytest.mark.parametrize(
    ("query", "path", "duplicates"),
    [
        ("tool-diff-index", "/tool-diff-index", 1),
        ("tool-diff", "/tool-diff", 1),
        ("staging", "/tool-diff-index", 1),
        ("compares -files", "/tool-diff-index", 1),
        ("Badger release", "/notes/1.1", 1),
        ("Aardvark release", "/notes/1", 1),
        ('"leak of sockets"', "/notes/1.1", 1),
        ("Installation", "/en/chapter", 1),
        ("Einrichtung", "/de/chapter", 1),
        ("Irrigation", "/en/guide", 2),
        ("printable", "/same/printable", 31),
        ("okapi site:127.0.0.1/same", "/same/7", 31),
        ("birds -fly", "/same", 31),
    ],
)
def test_a_group_is_shown_once_by_the_member_that_matches_best(searcher, query, path, duplicates):
    answer = searcher.search(query)
    (result,) = answer.results
    assert (path_of(result), result.duplicates, answer.matches) == (path, duplicates, 1)
    assert f"<title>{result.title}</title>".encode() in PAGES[path].body


@pytest.mark.parametrize("full", [False, True])
def test_a_large_group_does_not_crowd_out_the_next_result(searcher, full):
    answer = searcher.search("rare birds", 2, full=full)
    assert list(map(path_of, answer.results)) == ["/same", "/other"] and answer.matches == 2
    assert searcher.search("rare birds", 1, 1, full=full).results == answer.results[1:]


def test_copies_of_a_link_count_once(searcher):
    results = searcher.search("quokka site:far.test", why=True).results
    assert len(results) == 2 and all("anchors 1" in each.why[0].detail for each in results)


def test_a_group_takes_one_place_in_the_order_of_ranks(searcher):
    groups = searcher.search("site:127.0.0.1", 100, why=True).results
    details = [part.detail for each in groups for part in each.why if part.what == "PageRank"]
    places = [detail.partition("number ")[2].split(" of ") for detail in details]
    assert {int(total) for _, total in places} == {len(groups)}
    assert max(int(place) for place, _ in places) <= len(groups)
