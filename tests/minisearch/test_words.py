"""Which words match, and which page comes first, on one generated site."""

import random
import re
import sqlite3

import pytest

from minihadoop.fs import locate
from minisearch.index.names import name_terms, names_of
from minisearch.index.postings import Field
from minisearch.index.terms import terms_of, words_of
from minisearch.search import format_1
from minisearch.search.searcher import Searcher, generation_of
from minisearch.store.crawl_store import CrawlStore
from tests.support.commands import ROOT
from tests.support.local_crawls import LocalCrawl
from tests.support.web import Reply, serving

COMMANDS = ("pack", "pack-refs", "pack-all", "ship", "ship-log", "unpack")


def prose(seed, length=80):
    rng = random.Random(seed)
    return " ".join(f"x{rng.randrange(5000)}" for _ in range(length))


def page(title, body, language=""):
    head = f"<html lang='{language}'><meta charset=utf-8><title>{title}</title>"
    return Reply(f"{head}<main><p>{body} {prose(title + body)}</main>".encode())


def links(*paths):
    return "".join(f"<p><a href='{path}'>more</a></p>" for path in paths)


def mentions(word, count, gap):
    return " ".join(f"{word} {prose(f'{word} {number}', gap)}" for number in range(count))


def tool_manual():
    """The longer commands use the shorter ones' names more, and every page links to them."""
    popular = [f"/tool-{name}.html" for name in COMMANDS if "-" in name]
    return {
        f"/tool-{name}.html": page(
            f"tool-{name}(1)",
            mentions(f"tool {name}", 9 if "-" in name else 1, 9) + links(*popular),
        )
        for name in COMMANDS
    }


def class_reference():
    uses = {
        f"/api/{n}": page(f"Uses of Class TextKit, part {n} (Kit API)", mentions("TextKit", 5, 20))
        for n in range(12)
    }
    return uses | {"/api/own": page("TextKit (Kit API)", mentions("TextKit", 1700, 3))}


PAGES = {
    "/soft": page("Notice", "Die Bade&shy;ord&shy;nung gilt."),
    "/strokes": page("Towns", "Białystok, Bodø, Đakovo"),
    "/kana": page("Shop", "ﾃﾞｼﾞﾀﾙｶﾒﾗ"),
    "/russian": page("Shelf", "Новые книги про running"),
    "/german": page("Street", "Die alten Häuser", "de-AT"),
    "/french": page("Quay", "Les chevaux nationaux, la sécurité, la mode", "fr"),
    "/english": page("Game", "A mod for generously connected players", "en"),
    "/unknown": page("Other", "wandering", "tlh"),
    "/arrow": page("Operators", "Use doc->>key, or std::vector in C++."),
    "/short-arrow": page("Pointers", "Use doc->key in C."),
    "/menu": Reply(f"<title>Zoo</title><nav>okapi tapir</nav><main>{prose(1)}</main>".encode()),
    "/tapir": page("Animals", "A tapir."),
    "/lamp": page("Lamps", "A lamp gives light."),
    "/lamp-stuffed": page("Lamps", mentions("lamp", 300, 1)),
    "/lamp-silent": page("Lamps", ""),
    "/urn": page("Urn", "An urn needs care."),
    "/urn-mentioned": page("Kitchens", "There is an urn, and a spare urn."),
    "/urn-1": page("Urn", "urn " * 300),
    "/urn-2": page("Urn", ""),
    "/deals": page("Deals", "buy a cheap urn here right now " * 100),
    "/tulip": page("Growing tulips", f"Plant a tulip in autumn. {prose('tulip', 200)}"),
    "/tulip-text": page("Offers", mentions("tulip", 70, 6)),
    "/tulip-headings": page(
        "Bargains", prose("bargains", 300) + "".join(f"<h2>tulip {n}</h2>" for n in range(60))
    ),
    "/table": page("Functions", "<table><tr><td><code>clamp</code> (x)<td>Limits x.</table>"),
    "/table-use": page("Examples", "<table><tr><td>First<td>We clamp x, and clamp y.</table>"),
    "/tie/plain": page("Left", "numbat"),
    "/tie/linked": page("Lift", "numbat"),
    "/tie/fan": page("Fan", links("/tie/linked")),
    **tool_manual(),
    **class_reference(),
}


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    crawl = LocalCrawl(tmp_path_factory.mktemp("store"))
    with serving(PAGES | {"/": page("Home", links(*PAGES))}) as site:
        crawl.run("run", site.url)
    searcher = Searcher(generation_of(CrawlStore(locate(crawl.store), crawl.name)))

    def results(query):
        found = searcher.search(query, 30, why=True).results
        return {each.url.removeprefix(site.url): each for each in found}

    return results


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("Badeordnung", "/soft"),
        ("Bade\xadordnung", "/soft"),
        ("bialystok", "/strokes"),
        ("bodo", "/strokes"),
        ("dakovo", "/strokes"),
        ('"デジタルカメラ"', "/kana"),
        ("ｶﾒﾗ", "/kana"),
        ('"новая книга"', "/russian"),
        ("runs", "/russian"),
        ('"altes Haus"', "/german"),
        ("hausern", "/german"),
        ('"cheval national"', "/french"),
        ("sécurités", "/french"),
        ("securite", "/french"),
        ("mode", "/french"),
        ("connection", "/english"),
        ("wanders", "/unknown"),
        ("->>", "/arrow"),
        ('"doc -> key"', "/short-arrow"),
        ('"std vector"', "/arrow"),
        ("c++", "/arrow"),
        ("okapi", "/menu"),
    ],
)
def test_a_word_finds_its_other_forms_and_nothing_else(search, query, path):
    assert list(search(f'"{query.strip(chr(34))}"')) == [path]


def test_a_word_in_a_menu_counts_less_than_one_in_the_text(search):
    found = search("tapir")
    assert found["/tapir"].why[0].points > 4 * found["/menu"].why[0].points > 0


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_comes_first_for_its_name_whatever_its_pagerank(search, name):
    for query in (f"tool {name}", f"tool-{name}(1)"):
        assert next(iter(search(query))) == f"/tool-{name}.html"


def test_a_class_comes_first_for_its_name_however_often_it_uses_it(search):
    path, first = next(iter(search("TextKit").items()))
    assert path == "/api/own" and "more often than prose" in first.why[0].detail
    assert sum(part.points for part in first.why) == pytest.approx(first.score)


def test_stuffing_loses_what_the_text_would_earn_and_keeps_the_title(search):
    found = search("lamp")
    honest, stuffed, silent = (found[f"/lamp{end}"] for end in ("", "-stuffed", "-silent"))
    assert honest.score > stuffed.score
    assert stuffed.why[0].points == pytest.approx(silent.why[0].points, rel=0.05)


def test_a_phrase_over_and_over_costs_a_page_only_what_its_text_earns(search):
    found = search("urn")
    assert next(iter(found)) == "/urn"
    assert found["/urn-mentioned"].score > 2 * found["/deals"].score
    padded, silent = ([part.points for part in found[path].why] for path in ("/urn-1", "/urn-2"))
    assert padded == pytest.approx(silent, rel=0.05)


def test_stuffing_that_is_spread_among_other_words_or_over_headings_loses_too(search):
    found = search("tulip")
    assert next(iter(found)) == "/tulip"
    for path in ("/tulip-text", "/tulip-headings"):
        assert "more often than prose" in found[path].why[0].detail


def test_the_row_that_a_word_starts_counts_more_than_mentions(search):
    assert list(search("clamp")) == ["/table", "/table-use"]


def test_pagerank_breaks_a_tie(search):
    assert list(search("numbat"))[:2] == ["/tie/linked", "/tie/plain"]


@pytest.mark.parametrize(
    ("url", "title", "query", "field"),
    [
        ("http://h/", "Read Me!", "readme", Field.WHOLE_TITLE),
        ("http://h/", "Shop | Garden chairs", "garden chair", Field.TITLE_PART),
        ("http://h/", "Chapter 5.\xa0Data Types", "data types", Field.TITLE_PART),
        ("http://h/", "河东队夺冠_示例体育", "河东队夺冠", Field.TITLE_PART),
        ("http://h/a/mod_ssl.html?x=1", "", "mod ssl", Field.FILE_NAME),
        ("http://h/pricing/index.html", "", "Pricing", Field.FILE_NAME),
        ("http://h.org/", "", "h", None),
        ("http://h/", "Release 1.12", "release 11.2", None),
        ("http://h/", "toolhooks(5)", "tool hook", None),
        ("http://h/", "Formatter", "Formattable", None),
    ],
)
def test_what_names_a_page(url, title, query, field):
    asked = set(name_terms(words_of(query)))
    fields = (each for each, terms in names_of(url, title, "") if asked.intersection(terms))
    assert next(fields, None) == field


def test_rulers_options_and_addresses_have_no_symbols():
    assert words_of("a <=> b ------ --all http://h - c") == [
        "a",
        "<=>",
        "b",
        "all",
        "http",
        "h",
        "c",
    ]


@pytest.mark.parametrize("language", ["", "é", "zz", "porter", "-", "EN\0", "tr", "ar", "sr"])
def test_any_word_has_terms_in_any_language(language):
    for word in words_of("\u0301 _ ـ ب ﷺ İ ß ½ s ǅ " + 500 * "x"):
        assert terms_of(word, language) and all(terms_of(word, language))


def test_format_1_is_asked_for_the_stems_of_sqlites_porter_stemmer():
    """The release that wrote format 1 had a stemmer that was equal to SQLite's."""
    text = " ".join(file.read_text() for file in ROOT.glob("docs/*.md"))
    text += " possibly assembly technology technologie biology trekking revved"
    words = sorted(set(re.findall(r"\b[a-z]{4,20}\b", text)))
    database = sqlite3.connect(":memory:")
    database.executescript(
        "CREATE VIRTUAL TABLE t USING fts5(x, tokenize=porter);"
        "CREATE VIRTUAL TABLE v USING fts5vocab(t, instance)"
    )
    database.execute("INSERT INTO t VALUES (?)", (" ".join(words),))
    expected = [row[0] for row in database.execute("SELECT term FROM v ORDER BY offset")]
    assert len(words) > 1000 and list(map(format_1.term_of, words)) == expected
