"""Seed files and pages, as people write them."""

import pytest
from minisearch.crawler.parsing import parse

from minihadoop import FormatError
from minisearch.crawler.seeds import read_seeds

SEEDS = ["https://a.test/", "http://localhost:8000/x?p=1,2"]


@pytest.mark.parametrize(
    "data",
    [
        b"https://a.test\nhttp://localhost:8000/x?p=1,2",
        b"\xef\xbb\xbf# mine\r\n\r\n a.test # first\r\nlocalhost:8000/x?p=1,2\r\na.test\r\n",
        b'Name;URL\nA;https://a.test\n;\nB;"http://localhost:8000/x?p=1,2"\n',
        "url\nhttps://a.test\nhttp://localhost:8000/x?p=1,2".encode("utf-16"),
    ],
)
def test_seed_files(tmp_path, data):
    (tmp_path / "seeds").write_bytes(data)
    assert read_seeds([str(tmp_path / "seeds")]) == SEEDS


def test_a_line_that_is_no_url_is_named(tmp_path):
    (tmp_path / "seeds").write_text("https://a.test\n\nnot a url\n")
    with pytest.raises(FormatError, match="seeds, line 3: 'not a url'"):
        read_seeds([str(tmp_path / "seeds")])


def test_a_page_gives_its_fields_and_links():
    html = """<title> A
        title </title><meta name=Keywords content="x, y"><base href="/base/">
        <meta property="og:site_name" content="Press"><meta itemprop=commentCount content=12>
        <link rel=stylesheet href=s.css><link rel=next href=2>
        <nav><a href="menu#a">Menu</a></nav><p>One</p><p>t<b>wo</b><script>no</script></p>
        <a rel="ugc NoFollow" href=spam></a><a href="mailto:a@b"></a><iframe src=/frame></iframe>"""
    links = ["http://h.test/base/2", "http://h.test/base/menu", "http://h.test/frame"]
    assert parse("http://h.test/", html.encode(), None) == (
        "A title",
        ["x", "y"],
        "Press",
        12,
        "One two",
        links,
    )


@pytest.mark.parametrize(
    ("body", "declared"),
    [
        ("<meta charset=gb2312><title>\u9555</title>".encode("gbk"), None),
        ("\ufeff<title>\u9555</title>".encode(), "gbk"),
        ("<title>\u9555</title>".encode(), "no-such-charset"),
        ("<title>\u9555</title>".encode("utf-16"), None),
    ],
)
def test_encodings(body, declared):
    assert parse("http://h.test/", body, declared).title == "\u9555"


@pytest.mark.parametrize("body", [b"", b"<!-- only -->", b"\0\xff\xfe", b"<?xml version='1.0'?>"])
def test_an_empty_document_is_still_a_page(body):
    assert parse("http://h.test/", body, None).links == []
