"""An updated ranking against a cold build and NetworkX, on crawls in a local folder."""

import json
import random
import shutil
import time

import networkx
import numpy as np
import pytest

from minihadoop import FormatError, MinihadoopError
from minihadoop.fs import locate
from minihadoop.fs.local import LocalFileSystem
from minihadoop.mapreduce import Input, Runner
from minihadoop.mapreduce.formats import records
from minisearch.crawler.driver.selective import store_responses
from minisearch.dedup.records import TEXTS
from minisearch.dedup.templates import Template
from minisearch.fetch.response import Response
from minisearch.pagerank import build, update
from minisearch.pagerank.driver import rank
from minisearch.pagerank.manifest import Manifest
from minisearch.pagerank.rank_table import RankTable
from minisearch.pagerank.results import (
    REAL_TIME,
    RankOptions,
    read_groups,
    read_links,
    read_ranks,
    top_pages,
)
from minisearch.store import table
from minisearch.store.compaction import compact
from minisearch.store.crawl_store import CrawlMetadata, CrawlStore
from minisearch.store.workspace import Workspace
from minisearch.urls.identity import page_id

QUICK = RankOptions(tolerance=REAL_TIME)
GONE = Response("HTTP/1.1", 410, "Gone", ())
READ_ALL = "all pages were read"


def prose(seed, words=60):
    return " ".join(f"w{each}" for each in random.Random(seed).choices(range(10_000), k=words))


def page(text, *links):
    html = f"<p>{text}</p>" + "".join(f"<a href={link}></a>" for link in links)
    return Response("HTTP/1.1", 200, "OK", ((b"content-type", b"text/html"),), html.encode())


def redirect(target):
    return Response("HTTP/1.1", 301, "Moved", ((b"location", target.encode()),))


class Crawl:
    """Its rounds are made of responses that it is given, so it needs no server."""

    def __init__(self, folder, runner):
        self.folder, self.runner, self.store = folder, runner, CrawlStore(locate(folder), "site")
        if not self.store.exists():
            self.store.save(CrawlMetadata([]))

    def receive(self, responses):
        values = [(time.time(), tuple(each)) for each in responses.values()]
        header = records.RECORDS_FORMAT.header()
        block = records.encode_block(len(header), list(responses), values)
        (file := self.folder / "responses").write_bytes(header + block)
        store_responses(self.runner, self.store, [Input(locate(file), "records")])

    def rank(self, options=QUICK):
        return rank(self.runner, self.store, options)

    def copy(self):
        shutil.rmtree(folder := self.folder.with_name("copy"), ignore_errors=True)
        return Crawl(shutil.copytree(self.folder, folder), self.runner)

    def assert_equals_a_cold_build(self, options=QUICK):
        ours, cold = self.rank(options), self.copy()
        (cold.store.folder / "ranking").delete(recursive=True)
        theirs = cold.rank(options._replace(tolerance=1e-8))
        assert structure(ours) == structure(theirs)
        assert self.store.mirrors() == cold.store.mirrors()
        assert distance(ranks(ours), ranks(theirs)) < max(options.tolerance, 1e-6)
        assert {(each.id, each.serial) for each in self.store.pages()} == {
            (each.id, each.serial) for each in read_ranks(ours)
        }


@pytest.fixture
def crawl(tmp_path):
    with Runner("inline") as runner:
        yield Crawl(tmp_path / "store", runner)


def structure(ranking):
    pages = sorted(each._replace(rank=each.rank is None) for each in read_ranks(ranking))
    return pages, sorted(read_groups(ranking)), sorted(read_links(ranking))


def ranks(ranking):
    return {each.id: each.rank for each in read_ranks(ranking) if each.duplicate_of is None}


def templates(ranking):
    rows = Manifest.read(ranking).table.scan(TEXTS)
    return {(host, bytes(Template.unpack(it).shingles)) for host, text, it in rows if text < 0}


def distance(ours, expected):
    assert ours.keys() == expected.keys() and sum(ours.values()) == pytest.approx(1)
    return sum(abs(ours[id] - expected[id]) for id in ours)


class Web:
    """Two hosts whose pages change at random. Some texts start with their host's long menu. They
    are duplicates while they are few, and the menu is a template once there are eight."""

    def __init__(self, seed, size):
        self.rng, self.size, self.texts = random.Random(seed), size, {}

    def url(self):
        host, number = self.rng.choice("ab"), self.rng.randrange(self.size)
        return f"http://{host}.test/{host}{number}{'-page' * (number % 3)}"

    def start(self):
        responses = {url: self.written(url, self.fresh()) for url in self.urls(self.size * 3 // 2)}
        for host, count in (("a", 8), ("b", 7)):
            for url in [url for url in responses if url.startswith(f"http://{host}")][:count]:
                responses[url] = self.written(url, self.with_menu(url))
        return responses

    def urls(self, count):
        return [self.url() for _ in range(count)]

    def fresh(self, words=60):
        return prose(self.rng.random(), words)

    def with_menu(self, url):
        return f"{prose(url[:13], 300)} {self.fresh(20)}"

    def written(self, url, text):
        self.texts[url] = text
        return page(text, *self.urls(self.rng.randrange(9)))

    def change(self):
        url, other = self.url(), self.rng.choice(list(self.texts.values()))
        kinds = {"new": 3, "menu": 2, "copy": 3, "similar": 3, "short": 1, "moved": 2, "gone": 3}
        match self.rng.choices(list(kinds), kinds.values())[0]:
            case "new":
                return url, self.written(url, self.fresh())
            case "menu":
                return url, self.written(url, self.with_menu(url))
            case "copy":
                return url, self.written(url, other)
            case "similar":
                return url, self.written(url, f"{other.split(' ', 3)[-1]} {self.fresh(2)}")
            case "short":
                return url, page("the same few words")
            case "moved":
                return url, redirect(self.url())
        return self.rng.choice(list(self.texts)), GONE


@pytest.mark.parametrize(
    ("seed", "size", "steps", "per_step", "sample", "nodes"),
    [
        (1, 25, 4, 10, 300, 1),
        pytest.param(2, 60, 200, 1, 300, 1, marks=pytest.mark.slow),
        pytest.param(3, 40, 40, 5, 20, 3, marks=pytest.mark.slow),
    ],
)
def test_seeded_changes_give_what_a_cold_build_gives(
    crawl, capsys, monkeypatch, seed, size, steps, per_step, sample, nodes
):
    for module in ("templates", "jobs", "page_update"):
        monkeypatch.setattr(f"minisearch.dedup.{module}.SAMPLE", sample)
    monkeypatch.setattr(table, "_SMALL_DELTA", 0)
    monkeypatch.setattr(build, "_BYTES_PER_TASK", 1)
    monkeypatch.setattr(crawl.runner, "nodes", lambda: list(map(str, range(nodes))))
    web, arrays = Web(seed, size), None
    crawl.receive(web.start())
    base = Manifest.read(crawl.rank()).base
    learned = templates(crawl.rank())
    for step in range(1, steps + 1):
        crawl.receive(dict(web.change() for _ in range(per_step)))
        arrays = RankTable(crawl.rank(), arrays)
        learned |= templates(crawl.rank())
        if step % (steps // 4) == 0:
            crawl.assert_equals_a_cold_build()
    ranking = crawl.rank()
    manifest = Manifest.read(ranking)
    assert READ_ALL not in capsys.readouterr().err and manifest.base[0].path == base[0].path
    assert len(learned) > 2 and len(list(read_groups(ranking))) > 3
    assert len(manifest.deltas) < 8 and len(crawl.store.folder.glob("ranking/*")) < 12
    pages, expected = list(read_ranks(ranking)), ranks(ranking)
    ids, documents = np.array([(each.id, each.duplicate_of or each.id) for each in pages]).T
    assert list(arrays.ids) == sorted(ids)
    assert list(arrays.representatives_of(ids)) == list(documents)
    assert list(arrays.ranks_of(ids)) == [expected[id] for id in documents]

    exact = crawl.rank(RankOptions())
    graph = networkx.DiGraph(read_links(exact))
    graph.add_nodes_from(expected)
    assert distance(ranks(exact), networkx.pagerank(graph, tol=1e-12, max_iter=1000)) < 1e-6


def url(path):
    return f"http://a.test/{path}"


def ring(count):
    return {url(n): page(prose(n), (n + 1) % count, n // 2) for n in range(count)}


def paths_of_links(ranking):
    paths = {each.id: each.url.removeprefix(url("")) for each in read_ranks(ranking)}
    return {(paths[source], paths[target]) for source, target in read_links(ranking)}


def test_a_representative_gets_a_shorter_twin_and_loses_it(crawl):
    text = prose("twin")
    crawl.receive({url("x"): page(prose(1), "old"), url("old"): redirect("/long")})
    crawl.receive({url("long"): page(text), url("longer"): page(text + " more", "x")})
    assert paths_of_links(crawl.rank()) == {("x", "long"), ("long", "x")}
    crawl.receive({url("s"): page(text)})
    assert list(read_groups(crawl.rank())) == [[url("s"), url("long"), url("longer")]]
    assert paths_of_links(crawl.rank()) == {("x", "s"), ("s", "x")}
    arrays, old = RankTable(crawl.rank()), np.array([page_id(url("old"))])
    assert arrays.representatives_of(arrays.destinations(old)) == page_id(url("s"))
    crawl.receive({url("s"): GONE, url("long"): GONE})
    assert paths_of_links(crawl.rank()) == {("longer", "x")} and not list(read_groups(crawl.rank()))
    crawl.receive({url("x"): GONE, url("longer"): GONE})
    with pytest.raises(MinihadoopError, match="are gone"):
        crawl.rank()


def test_a_mirror_appears_grows_and_ends(crawl, capsys):
    def mirrored(numbers, ending="two", words=60):
        return {f"http://b.test/m/{n}": page(f"{prose(n, words)} {ending}") for n in numbers}

    def was_rebuilt(responses):
        crawl.receive(responses)
        crawl.assert_equals_a_cold_build()
        return READ_ALL in capsys.readouterr().err

    assert not was_rebuilt(ring(9) | {url(20): page(prose(20, 18))})
    assert was_rebuilt(mirrored(range(6))) and len(crawl.store.mirrors()) == 1
    # The last page has too little text to be anything but the twin of its original.
    assert not was_rebuilt(mirrored([6]) | mirrored([20], words=18) | mirrored([7], prose("own")))
    assert [url(20), "http://b.test/m/20"] in read_groups(crawl.rank())
    assert not was_rebuilt({url(20): GONE})
    assert was_rebuilt(mirrored(range(5), prose("different"))) and not crawl.store.mirrors()


def test_trusted_pages_and_exact_ranks_follow_a_change(crawl):
    options = RankOptions(trusted=[url(3), url("go")])
    crawl.receive(ring(12))
    crawl.rank()
    for change in ({url(4): page("new", 9)}, {url("go"): redirect("/7")}, {url(3): GONE}):
        crawl.receive(change)
        crawl.assert_equals_a_cold_build(options)


def test_jobs_take_over_from_an_update_that_reaches_too_far(crawl, capsys, monkeypatch):
    monkeypatch.setattr(update, "MIN_LIMIT", 35)
    crawl.receive(ring(30))
    crawl.rank(RankOptions())
    crawl.receive({url(5): page("edited", 20)})
    crawl.assert_equals_a_cold_build(RankOptions())  # Only the scores need the whole graph.
    assert READ_ALL not in capsys.readouterr().err
    crawl.receive({url(n): page(prose(n), 0) for n in range(30, 70)})
    crawl.assert_equals_a_cold_build()
    assert "reaches over 35 pages" in capsys.readouterr().err
    crawl.receive({url(6): GONE})
    with Workspace(crawl.runner, crawl.store) as workspace:
        compact(workspace)
    crawl.assert_equals_a_cold_build()
    assert "compacted" in capsys.readouterr().err
    crawl.rank(QUICK._replace(resemblance=0.9))
    assert f"{READ_ALL}, because --resemblance has changed" in capsys.readouterr().err


def test_two_urls_with_one_id_are_refused(crawl, monkeypatch):
    crawl.receive(ring(2))
    crawl.rank()
    monkeypatch.setattr("minisearch.crawler.round.archive.page_id", lambda _: page_id(url(0)))
    crawl.receive({url("clash"): page("clash")})
    for options in (QUICK, QUICK._replace(resemblance=0.9)):
        with pytest.raises(MinihadoopError, match="belongs to both"):
            crawl.rank(options)


@pytest.mark.parametrize("options", [QUICK, RankOptions(), RankOptions(resemblance=0.9)])
def test_a_kill_at_any_point_leaves_a_whole_version(crawl, monkeypatch, options):
    """A kill leaves the files as they are at that moment, so we read them before every write."""
    for count in (5, 6, 7):
        crawl.receive(ring(count))
        crawl.rank()
    crawl.receive(ring(8))
    seen = []

    def watched(write):
        def looking(*arguments, **named):
            seen.append(len(top_pages(crawl.store.ranking(), 10)))
            structure(crawl.store.ranking())
            return write(*arguments, **named)

        return looking

    for name in ("create", "rename", "delete"):
        monkeypatch.setattr(LocalFileSystem, name, watched(getattr(LocalFileSystem, name)))
    crawl.rank(options)
    assert seen == sorted(seen) and set(seen) == {7, 8}


def test_a_reader_outlasts_later_updates(crawl):
    for count in (5, 6):
        crawl.receive(ring(count))
        ranking = crawl.rank()
    pages = read_ranks(ranking)
    for count in (7, 8):
        crawl.receive(ring(count))
        crawl.rank()
    assert not ranking.exists() and len(list(pages)) == 6


def test_a_damaged_or_newer_ranking_is_refused_by_name(crawl):
    crawl.receive(ring(3))
    ranking = crawl.rank()
    file = ranking / "pages-r-00000"
    file.write_bytes(b"x" * 9 + file.read_bytes()[9:], overwrite=True)
    with pytest.raises(FormatError, match="pages-r-00000 is damaged; remove"):
        list(read_ranks(ranking))
    newer = json.loads((ranking / "ranking.json").read_bytes()) | {"version": 99}
    (ranking / "ranking.json").write_bytes(json.dumps(newer).encode(), overwrite=True)
    with pytest.raises(FormatError, match="ranking format 99"):
        crawl.rank()
