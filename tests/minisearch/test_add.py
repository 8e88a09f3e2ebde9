"""Rounds that visit only some URLs: `add`, imported responses, and new rules for stored pages."""

import json
import shutil

import pytest

from minihadoop.fs import locate
from minihadoop.mapreduce import read_records
from minisearch.store.changes import Changes
from minisearch.store.crawl_store import CrawlStore
from minisearch.store.segments import VisibleText
from tests.support.commands import ROOT, run
from tests.support.web import Reply, page, redirect, robots, serving


@pytest.fixture
def minisearch(tmp_path):
    def command(name, *arguments, **options):
        where = "--runner", "local", "--store", tmp_path
        return run("minisearch", name, "site", *arguments, *where, **options)

    command.store = CrawlStore(locate(tmp_path), "site")
    return command


def titles(store):
    return sorted(each.title for each in store.pages())


def records(files):
    return [pair for file in files for pair in read_records(file)]


def test_add_fetches_just_its_urls_and_tells_what_became_of_each(minisearch):
    pages = {f"/{name}": page(name) for name in ("same", "edited", "gone", "moved")}
    pages |= {"/": page("home", *pages), "/robots.txt": robots("User-agent: *\nDisallow: /secret")}
    with serving(pages) as site, serving({}, "127.0.0.2") as other:
        minisearch("crawl", site.url)
        pages |= {"/edited": page("edited again"), "/moved": redirect("/target")}
        pages |= {
            "/new": page("quince", "/later"),
            "/target": page("target"),
            "/later": page("later"),
        }
        del pages["/gone"], site.log[:]
        names = "same", "edited", "gone", "moved", "new", "secret", "missing"
        urls = [*(f"{site.url}/{name}" for name in names), f"{other.url}/"]
        result = minisearch("add", *urls, status=1)
        assert not other.log
        assert sorted(result.stdout.replace(site.url, "").splitlines()) == [
            "/edited: changed",
            "/gone: gone (it answers HTTP 404)",
            "/missing: HTTP error (it answers HTTP 404)",
            "/moved: redirected to /target",
            "/new: stored",
            "/same: unchanged",
            "/secret: disallowed by robots.txt",
            "/target: stored",
            f"{other.url}/: refused (its host is outside the crawl)",
        ]
        assert sorted(site.paths()) == sorted(f"/{n}" for n in {*names, "target"} - {"secret"})
        found = json.loads(minisearch("search", "quince", "--json").stdout.splitlines()[0])
        assert found["url"] == f"{site.url}/new"

        changes = Changes.since(minisearch.store, 1)
        texts = [VisibleText(*text) for _, text in records(changes.texts)]
        assert sorted(text.title for text in texts) == ["edited again", "quince", "target"]
        assert sorted(records(changes.retired)) == [
            (f"{site.url}/{name}", 2) for name in ("edited", "gone", "moved")
        ]
        assert dict(records(changes.unlisted)) == {urls[2]: True, urls[6]: True}

        del site.log[:]
        minisearch("crawl")
        assert site.paths() == ["/later"]
    assert titles(minisearch.store) == ["edited again", "home", "later", "quince", "same", "target"]


def test_add_leaves_the_queue_alone_and_a_recrawl_says_that_it_does_not(minisearch):
    pages = {f"/{number}": page(number) for number in range(5)}
    with serving(pages | {"/": page("home", *pages)}) as site:
        minisearch("crawl", site.url, "--max-pages", 2)
        assert "`minisearch recrawl site`" in minisearch("crawl", "--max-pages", 2).stderr
        assert minisearch("add", f"{site.url}/4", "--no-index").stdout == f"{site.url}/4: stored\n"
        minisearch("add", f"{site.url}/missing", "--no-index", status=1)
        del site.log[:]
        assert "--stored-only" not in minisearch("recrawl", "--all", "--stored-only").stderr
        assert sorted(site.paths()) == ["/", "/0", "/4"]
        assert "HTTP 404" in minisearch("why", f"{site.url}/missing").stdout
        assert titles(minisearch.store) == ["0", "4", "home"]
        assert "--stored-only" in minisearch("recrawl").stderr.splitlines()[0]
        assert len(titles(minisearch.store)) == 6
        assert "--stored-only" not in minisearch("recrawl").stderr


@pytest.mark.slow
def test_add_obeys_the_delay_and_gives_up_on_a_host_that_asks_for_too_long(minisearch):
    pages = {"/": page("home"), "/a": page("a"), "/b": page("b")}
    with serving(pages | {"/busy": Reply(status=429, headers={"Retry-After": 900})}) as site:
        minisearch("crawl", site.url)
        minisearch("add", f"{site.url}/a", f"{site.url}/b", "--delay", 0.5, "--no-index")
        assert len(site.log) == 4 and min(site.gaps()[1:]) >= 0.5
        result = minisearch("add", f"{site.url}/busy", "--no-index", status=1)
        assert "put off (its host may not be asked for" in result.stdout
        assert len(site.log) == 5


def test_new_rules_apply_to_stored_pages_with_no_request_and_no_false_change(minisearch, tmp_path):
    (rules := tmp_path / "rules.toml").write_text('["*"]\nauthor = "//i"\ntitle = "//h1"')
    story = Reply(b"<title>Site</title><h1>Story</h1><i>Ada</i>")
    with serving({"/": page("home", "/story"), "/story": story}) as site:
        minisearch("crawl", site.url)
        before = {each.url: each for each in minisearch.store.pages()}
        del site.log[:]
        assert "have changed: 1\n" in minisearch("crawl", "--rules", rules).stderr
        assert not site.log
        home, changed = minisearch.store.pages()
        assert home == before[home.url] and changed.fetched == before[changed.url].fetched
        assert (changed.title, changed.extra) == ("Story", {"author": "Ada"})
        assert ": 2 unchanged in" in minisearch("recrawl", "--all").stderr


def test_a_crawl_of_format_1_gets_its_texts_on_its_first_change(minisearch):
    store = minisearch.store
    shutil.copytree(ROOT / "tests/stored/crawl-1", store.folder.path)
    pages = list(store.pages())
    assert store.metadata().version == 1 and not Changes.since(store, 0).texts
    minisearch("compact")
    texts = [(id, VisibleText(*text)) for id, text in records(Changes.since(store, 0).texts)]
    assert [(id, text.serial, text.body.split(), list(text.anchors)) for id, text in texts] == [
        (each.id, each.serial, each.content.split(), each.links) for each in pages
    ]
    assert store.metadata().version == 3 and list(store.pages()) == pages


def test_a_stage_that_compaction_has_overtaken_starts_again_from_all_live_texts(minisearch):
    with serving(pages := {"/": page("home", "/a"), "/a": page("old")}) as site:
        minisearch("crawl", site.url)
        pages["/a"] = page("new")
        minisearch("add", f"{site.url}/a", "--no-index")
    store = minisearch.store
    assert Changes.since(store, 1).after == 1
    minisearch("compact")
    behind, current = Changes.since(store, 1), Changes.since(store, 2)
    assert behind.after == 0 and current.after == current.through == 2
    assert [VisibleText(*text).title for _, text in records(behind.texts)] == ["home", "new"]
