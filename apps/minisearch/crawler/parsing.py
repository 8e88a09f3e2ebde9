"""Takes a page's links and fields from its HTML."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from lxml import etree

from minisearch.crawler import charsets
from minisearch.crawler.resolving import BadUrl, resolve
from minisearch.crawler.urls import host_of, normalise

MAX_LINKS = 20_000
MAX_FIELD = 1000

_PARSER = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
_LINK_RELATIONS = {"next", "prev", "previous", "up", "home", "index", "contents", "canonical"}
_NEVER_TEXT = ("script", "style", "template", "noscript", "head")
_SURROUNDINGS = ("nav", "aside", "footer")
_BLOCK_TAGS = {
    "address", "article", "blockquote", "br", "dd", "div", "dl", "dt", "figcaption", "form", "h1",
    "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main", "ol", "option", "p", "pre",
    "section", "table", "td", "th", "tr", "ul",
}  # fmt: skip


class Document(NamedTuple):
    title: str = ""
    keywords: list[str] = []
    media: str = ""  # the publisher
    comments: int | None = None
    content: str = ""
    links: list[str] = []


def parse(url: str, body: bytes, declared_charset: str | None) -> Document:
    text, charset = charsets.decode(body, declared_charset)
    root: Any = None
    with suppress(etree.XMLSyntaxError):
        root = etree.fromstring(text.replace("\0", "").encode(), _PARSER)
    if root is None:
        return Document(media=host_of(url))
    meta = {
        (each.get("name") or each.get("property") or each.get("itemprop") or "").lower(): _tidy(
            each.get("content", "")
        )[:MAX_FIELD]
        for each in root.iter("meta")
    }
    keywords = re.split("[,;\uff0c\uff1b\u3001]", meta.get("keywords", ""))
    count = meta.get("commentcount", "").replace(",", "")
    follow = not {"nofollow", "none"} & set(re.split(r"[\s,]+", meta.get("robots", "").lower()))
    links = _links(root, url, charset) if follow else []
    return Document(
        title=_tidy(root.findtext(".//title") or "")[:MAX_FIELD],
        keywords=[word.strip() for word in keywords if word.strip()],
        media=meta.get("og:site_name") or meta.get("publisher") or host_of(url),
        comments=int(count) if re.fullmatch("[0-9]{1,15}", count) else None,
        content=_main_text(root),  # last, since it takes the tree apart
        links=links,
    )


def _links(root: Any, url: str, charset: str) -> list[str]:
    base = resolve(url)
    with suppress(BadUrl, IndexError):
        base = resolve(root.xpath("//base/@href")[0], base)
    targets: dict[str, None] = {}
    for element in root.xpath("//a | //area | //link | //frame | //iframe"):
        relations = set(element.get("rel", "").lower().split())
        target = element.get("src" if element.tag.endswith("frame") else "href")
        wanted = (
            relations & _LINK_RELATIONS if element.tag == "link" else "nofollow" not in relations
        )
        if wanted and target is not None:
            targets[target.partition("#")[0]] = None
    links: dict[str, None] = {}
    for target in list(targets)[:MAX_LINKS]:
        with suppress(BadUrl):
            links[normalise(target, base, charset)] = None
    return list(links)


def _main_text(root: Any) -> str:
    """What the page marks as its main part, or else all of it but the navigation."""
    etree.strip_elements(root, *_NEVER_TEXT, *_SURROUNDINGS, with_tail=False)
    parts = root.xpath("(//main | //*[@role='main'])[1]") or root.xpath("//article")
    main = parts[0] if len(parts) == 1 else root
    pieces = []
    for event, element in etree.iterwalk(main, events=("start", "end")):
        if element.tag in _BLOCK_TAGS:
            pieces.append(" ")
        if text := element.text if event == "start" else element is not main and element.tail:
            pieces.append(text)
    return _tidy("".join(pieces))


def _tidy(text: str) -> str:
    return " ".join(text.split())
