"""Real sites in English and Chinese. wget says which pages there are, and a regex their titles."""

import html
import re
import subprocess
from urllib.parse import unquote

import pytest

from tests.support.commands import run
from tests.support.crawls import exported
from tests.support.outside import manual, program
from tests.support.web import serving


def title_of(path):
    text = re.search("<title[^>]*>(.*?)</title>", path.read_text("utf-8"), re.S)[1]
    return " ".join(html.unescape(text).split())


def as_gbk(folder, copy):
    """Labelled gb2312, as so many are. What GBK lacks becomes character references."""
    copy.mkdir()
    for path in folder.glob("*.html"):
        text = re.sub("(?i)utf-8(?=[\"'])", "gb2312", path.read_text("utf-8"), count=2)
        (copy / path.name).write_bytes(text.encode("gbk", "xmlcharrefreplace"))
    return copy


@pytest.mark.parametrize(
    ("package", "encoding", "least"),
    [
        ("python3.11-doc", "utf-8", 500),
        ("debian-reference-zh-cn", "utf-8", 14),
        ("debian-reference-zh-cn", "gbk", 14),
    ],
)
def test_a_site_is_crawled_whole_with_the_right_titles(cluster, tmp_path, package, encoding, least):
    folder, name = manual(package), f"{package}-{encoding}"
    first = "index.zh-cn.html" if "zh" in package else "index.html"
    wget = [
        program("wget"),
        "--no-proxy",
        "-q",
        "-r",
        "-l",
        "inf",
        "-nH",
        "-A",
        "html",
        "-P",
        tmp_path / "wget",
    ]
    with serving(folder if encoding == "utf-8" else as_gbk(folder, tmp_path / "gbk")) as site:
        subprocess.run([*wget, f"{site.url}/{first}"])
        run("minisearch", "crawl", name, f"{site.url}/{first}")
    reached = [path.relative_to(tmp_path / "wget") for path in (tmp_path / "wget").rglob("*.html")]
    pages = {unquote(each["url"].removeprefix(f"{site.url}/")): each for each in exported(name)}
    assert len(reached) >= least
    assert {path: each["title"] for path, each in pages.items()} == {
        str(path): title_of(folder / path) for path in reached
    }
    assert not any("\ufffd" in each["content"] for each in pages.values()) or "python" in package
    run("minisearch", "export", name, "warc", tmp_path / "all.warc.gz")
    run("warcio", "check", tmp_path / "all.warc.gz")
