"""The main content of a page, its headline and its language, and how they are exported."""

# ruff: noqa: RUF001

import itertools
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html as lxml_html

from minisearch.crawler.round.captures import Capture
from minisearch.crawler.round.responses import PageVersions
from minisearch.crawler.state.freshness import History
from minisearch.crawler.state.records import UrlRecord
from minisearch.fetch.response import Response
from minisearch.parse import document
from tests.support.articles import articles, f1, our_content
from tests.support.local_crawls import LocalCrawl
from tests.support.web import Reply, serving

URL = "http://h.test/dir/"
ONE, TWO, THREE, OTHER = (
    f"The {name} was surveyed in the spring, and the survey found that its walls had moved "
    "by less than a finger in two hundred years, which surprised even the oldest of the masons."
    for name in ("bridge", "tower", "harbour", "mill")
)
STORY = f"<p>{ONE}</p><p>{TWO}</p><p>{THREE}</p>"
TEXT = f"{ONE} {TWO} {THREE}"
LINKS = "<ul>" + "".join(f"<li><a href=/{n}>Elsewhere {n}</a>" for n in range(5)) + "</ul>"
UTF_8 = Response("", 200, "", ((b"Content-Type", b"text/html; charset=utf-8"),))


def parse(html, rules=(), response=UTF_8):
    return document.parse(URL, html.encode(), response, "minisearch", dict(rules))


def markup(html, rules=()):
    return document.presentation(URL, html.encode(), UTF_8, dict(rules), ()).content_html


@pytest.mark.parametrize(
    "html",
    [
        f"<div>{LINKS}</div><div>{STORY}</div><div>All rights reserved</div>",
        f"<div><div>By A. Mason</div><div>{STORY}{LINKS}</div></div><div><p>{OTHER}</p></div>",
        f"<table><tr><td>{LINKS}<td>{ONE}<br>{TWO}<br>{THREE}</table>",
        f"<div>{STORY}</div><div id=comments>{f'<p>{OTHER}</p>' * 9}</div>",
        f"<div class=content-sidebar>{STORY}<div class=sidebar><p>{OTHER}</p></div></div>",
        f"<div class='tag-social has-comments'>{STORY}<p class=photoCredit>A. Mason</p></div>",
        f"<title>Walls | Press</title><h1>Walls</h1>{STORY}<figure><figcaption>A wall</figure>",
        f"<div class=part><p>{ONE}<p>{TWO}</div>{LINKS}<div class=part><p>{THREE}</p></div>",
    ],
    ids=range(8),
)
def test_the_story_is_the_content_and_all_else_is_the_rest(html):
    page = parse(html)
    assert page.content == page.body.replace("\n", " ") == TEXT
    shown = " ".join(lxml_html.document_fromstring(html).body.itertext())
    assert sorted(f"{page.body} {page.rest}".split()) == sorted(shown.split())
    assert " ".join(lxml_html.fromstring(markup(html)).itertext()).split() == TEXT.split()


@pytest.mark.parametrize(
    "html",
    [
        f"<div><h2>Name</h2><p>walls</p></div><div><h2>Description</h2>{STORY}</div>",
        f"<h2>Walls</h2><p>{OTHER}</p><div><h2>Changes</h2>{STORY * 5}</div>",
        f"{STORY}<section id=comments><h2>Comments</h2><p>Start one with #.</p></section>",
        f"{STORY}<table><tr><td><p><a href=/f>f()</a></p><td>Runs it</table>",
        f"<h1>Contents</h1>{LINKS * 20}<div><p>{OTHER}</p><p>2026</p></div>",
        f"<h1>Lunch</h1><div class=menu>{'<p>Soup of the day, 4.50</p>' * 9}</div>",
    ],
    ids=["sections", "introduction", "section on comments", "table", "index", "misleading name"],
)
def test_a_manual_or_a_listing_stays_whole(html):
    assert parse(html).rest == ""


def test_the_posts_of_a_thread_are_its_content_even_if_they_are_named_comments():
    question = "Does anybody know how far the old walls of the town have moved?"
    posts = "".join(f"<div class=comment><p>{each}</p></div>" for each in (ONE, TWO, THREE))
    assert parse(f"<title>{question}</title><h1>{question}</h1>{posts}").content == TEXT


def test_text_that_a_rule_leaves_out_is_in_the_rest_and_hidden_text_is_not():
    rules = {"*": {"content": "//p[1]"}}
    page = parse(f"{STORY}<nav>Home <i hidden>spam</i></nav>", rules)
    assert (page.body, page.rest) == (ONE, f"{TWO} {THREE} Home")
    assert markup(STORY, rules) == f"<p>{ONE}</p>"


def test_ruby_text_does_not_split_its_word():
    page = parse("<p><ruby>美<rp>(</rp><rt>び</rt><rp>)</rp>術<rt>じゅつ</rt></ruby>を学ぶ")
    assert (page.body, page.rest) == ("美術を学ぶ", "び じゅつ")


def test_a_long_run_of_inline_markup_keeps_its_text():
    assert parse("<pre>" + "<b>a</b>b" * 50_000).content == "ab" * 50_000


@pytest.mark.parametrize(
    ("title", "more", "headline"),
    [
        ("Walls move - The Daily Stone", "", "Walls move"),
        ("Walls move | News | Stone", "", "Walls move"),
        ("Stone - Walls move", "<meta property=og:site_name content=Stone>", "Walls move"),
        (
            "Walls - a History - Stone",
            "<h1>Stone</h1><h1>Walls - a History</h1>",
            "Walls - a History",
        ),
        ("Walls - A History", "<h1>Walls - A History</h1>", "Walls - A History"),
        ("zlib — compression for everyone", "", "zlib — compression for everyone"),
        ("pg_dump", "<h1>pg</h1>", "pg_dump"),
        ("git-commit(1)", "", "git-commit(1)"),
        ("城墙修缮工程完工_本地_石头网", "", "城墙修缮工程完工"),
        ("", "<h1>Walls</h1>", "Walls"),
    ],
)
def test_headline(title, more, headline):
    page = parse(f"<title>{title}</title>{more}")
    assert (page.title, page.headline) == (title, headline)


@pytest.mark.parametrize(
    ("html", "header", "language"),
    [
        ("<html lang=pt_BR>", b"en", "pt-br"),
        ("<meta http-equiv=Content-Language content=de>", b"", "de"),
        ("<html lang='{{ lang }}'>", b"fr", "fr"),
        ("<p>a", b"en, de", ""),
    ],
)
def test_language(html, header, language):
    response = Response("", 200, "", ((b"Content-Language", header),))
    assert parse(html, response=response).language == language


@pytest.mark.parametrize(
    "byline",
    [
        "<span id=media_name>石头日报</span> <a href=#c>我来说两句(<span>2,310</span>人参与)</a>",
        "<span>2026-03-04 09:00 来源：<a href=/s>石头日报</a></span> <span>已有2310条评论</span>",
        "<span>来源: 石头日报</span> <a href=#c>网友评论(2310)</a>",
    ],
)
def test_a_chinese_news_page_needs_no_rules(byline):
    headline = "古城墙修缮完工 下月向市民开放"
    first, second = (
        "3月4日，历时两年的古城墙修缮工程通过了专家验收。",
        "城墙将于下月起免费开放，每天限流五千人，游客需要提前预约。",
    )
    html = f"""<meta charset=gb2312><title>{headline}_本地新闻_石头网</title>
        <meta name=keywords content="{headline},城墙,文物">
        <div><a href=/a>首页</a> <a href=/b>本地</a></div>
        <div><h1>{headline}</h1><div>{byline}</div><div><p>{first}</p><p>{second}</p></div></div>
        <div><h2>阅读排行</h2><ul><li><a href=/x>地铁新线开通</a></ul></div><div>版权所有</div>"""
    page = document.parse(URL, html.encode("gbk"), Response("", 200, "", ()), "minisearch", {})
    assert (page.headline, page.keywords) == (headline, ["城墙", "文物"])
    assert (page.media, page.comments, page.content) == ("石头日报", 2310, f"{first} {second}")


def test_the_html_keeps_structure_and_has_whole_urls():
    html = """<nav>Home</nav><main class=x><h2 onclick=f()>A &lt;b&gt;</h2><script>f()</script><p
        ><a href='b#c'>b</a><a href=javascript:f()>c</a><span><img src=/i alt='"'></main>"""
    assert markup(html) == (
        '<div><h2>A &lt;b&gt;</h2><p><a href="http://h.test/dir/b#c">b</a><a>c</a>'
        '<img src="http://h.test/i" alt="&quot;"></p></div>'
    )


TAGS = ["p", "div", "b", "a href=/x", "a href=data:x", "nav", "main", "td", "tr", "h1", "svg", "rt"]
TAGS += ["script", "p hidden", "img src=x onerror=f()", "x-y", "div class=ad", "xmp", "/html"]
PIECES = [*(f"<{tag}>" for tag in TAGS), *(f"</{tag.split()[0]}>" for tag in TAGS)]


@given(st.lists(st.sampled_from([*PIECES, ONE, " ", "\xa0", "&lt;script>"]), max_size=30))
def test_any_markup_gives_tidy_lines_and_harmless_html(pieces):
    page = parse(html := "".join(pieces))
    assert page.content == " ".join(page.content.split())
    assert sum(page.line_lengths) + len(page.line_lengths[1:]) == len(page.content)
    for element in lxml_html.fromstring(f"<div>{markup(html)}</div>").iter():
        assert element.tag not in ("script", "svg", "xmp")
        assert all(value.startswith("http://h.test/") for value in element.attrib.values())


def test_real_articles():
    _, held_out = articles()
    assert f1(held_out, our_content) >= 0.94


def test_exports_leave_out_what_the_site_repeats_and_a_change_in_a_margin_counts(tmp_path):
    visits = itertools.count()

    def page(number, price=5):
        return Reply(
            f"""<html lang=en><title>Survey {number} | Stone</title>
            <div>{LINKS}<p>Price {price}</div>
            <div><p>{number}: {ONE}<h2>Method</h2><p>{number}: <em>{TWO}</em><p>{OTHER}</div>
            <aside>Visit {next(visits)}</aside>""".encode()
        )

    crawl, pages = LocalCrawl(tmp_path), {f"/{name}": page(name) for name in ("", *"01234")}
    with serving(pages) as site:
        crawl.run("crawl", site.url)
        row = next(each for each in crawl.rows("export", "pages") if each["url"].endswith("/3"))
        assert (row["headline"], row["language"]) == ("Survey 3", "en")
        assert row["content"] == f"3: {ONE} Method 3: {TWO}"
        assert row["content_html"] == (
            f"<div><p>3: {ONE}</p><h2>Method</h2><p>3: <em>{TWO}</em></p> </div>"
        )
        del row["content_html"]
        assert row in crawl.rows("export", "pages", "--no-html")

        pages |= {"/1": page(1), "/2": page(2, price=6)}
        added = crawl.run("add", f"{site.url}/1", f"{site.url}/2", "--no-index").stdout
        assert added == f"{site.url}/1: unchanged\n{site.url}/2: changed\n"


def test_a_fingerprint_of_an_earlier_extraction_shows_no_false_change():
    page, stored = parse(STORY), []
    archive = SimpleNamespace(read_again=lambda record: page, retire=stored.append)
    frontier = SimpleNamespace(finish_url=lambda record, *_, **__: stored.append(record))
    history = History(first=1, last=2, fingerprint="0123456789abcdef")
    record = UrlRecord(*[""] * len(UrlRecord._fields))._replace(url=URL, history=history.text())
    assert not PageVersions(frontier, archive).found(record, UTF_8, Capture(page, 3, b"", b""))
    [visited] = stored
    history = History.of(visited.history)
    assert (history.visits, history.changes) == (1, 0)
