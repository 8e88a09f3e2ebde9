"""Takes a page's fields and links from its HTML and its headers."""

import re
from collections.abc import Collection
from html import escape
from typing import NamedTuple

from minisearch.fetch.response import Response
from minisearch.fetch.robots import product_token
from minisearch.parse import charsets, rules
from minisearch.parse.anchors import anchors_of
from minisearch.parse.content import Content
from minisearch.parse.fields import PageMetadata
from minisearch.parse.hidden import without_hidden
from minisearch.parse.links import base_of, contexts_of, links_of, refresh_target
from minisearch.parse.markup import content_markup, markup_of
from minisearch.parse.rules import FieldRules
from minisearch.parse.text import row_labels
from minisearch.parse.tree import Tree, build
from minisearch.store.segments import Serial, VisibleText
from minisearch.urls.identity import Base, host_of
from minisearch.urls.resolution import resolve

MAX_TEXT = 1 << 20  # Only this many characters of a page's visible text are kept.
_WITH_VALUES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")


class Document(NamedTuple):
    title: str = ""
    keywords: list[str] = []
    media: str = ""  # This is the publisher.
    comments: int | None = None
    content: str = ""
    links: list[str] = []  # This is empty if the page says nofollow.
    extra: dict[str, str] = {}  # The user's rules add these fields.
    noindex: bool = False
    contexts: dict[str, str] = {}  # This is the text around each link, if it was asked for.
    headline: str = ""  # This is the title without the site's name.
    language: str = ""
    line_lengths: list[int] = []  # The content is lines of these lengths, with a space between.
    margins: str = ""  # This was cut from the content, although the markup does not say to.
    # These four leave out whatever the page hides from its readers.
    headings: str = ""
    body: str = ""  # This has a line for each paragraph.
    rest: str = ""  # This is the text outside the main content.
    anchors: dict[str, tuple[str, str]] = {}

    def visible_text(self, url: str, serial: Serial) -> VisibleText:
        headings, body, rest = self.headings[:MAX_TEXT], self.body[:MAX_TEXT], self.rest[:MAX_TEXT]
        return VisibleText(
            url, serial, self.title, headings, body, self.anchors, rest, self.language
        )


class Presentation(NamedTuple):
    headline: str
    language: str
    content_html: str


def parse(
    url: str,
    body: bytes,
    response: Response,
    agent: str,
    own_rules: FieldRules,
    *,
    with_contexts: bool = False,
) -> Document:
    """Parses a page. `body` is the inflated content of `response`."""
    html, charset = charsets.to_utf8(body, response.charset)
    token = product_token(agent)
    headers = response.all(b"x-robots-tag")
    tree = _tree_of(html)
    about = PageMetadata(tree)
    directives = _directives([*headers, *about.all("robots"), *about.all(token)], token)
    links, base = [], base_of(tree, url, charset)
    if "nofollow" not in directives:
        links = links_of(tree, base)
        for target in refresh_target(response.header(b"refresh")):
            links += [link] if (link := Base(resolve(url)).link(target)) else []
    own = rules.apply(own_rules, url, tree.root) if own_rules else {}
    title = own.pop("title", "") or about.title()
    headline = about.headline(title)
    page = Document(
        contexts=contexts_of(tree, base) if with_contexts else {},
        title=title,
        headline=headline,
        keywords=own.pop("keywords", []) or about.keywords(title, headline),
        media=own.pop("media", "") or about.publisher() or host_of(url),
        comments=own.pop("comments") if "comments" in own else about.comments(),
        links=links,
        language=about.language(response.header(b"content-language")),
        noindex="noindex" in directives,
    )
    shown = without_hidden(tree)
    own_content = own_body = own.pop("content", "")
    if own_content and shown is not tree:
        own_body = rules.apply(own_rules, url, shown.root).get("content", "")
    labels = list(row_labels(shown.root))
    # These come last, because they change the trees.
    whole = seen = Content(tree, headline)
    if shown is not tree:
        seen = Content(shown, headline)
    content = own_content or " ".join(whole.main)
    readings = (text for each in shown.by_tag["rt"] for text in each.itertext())
    # The lines that a rule has left out belong to the rest.
    others = (line for line in seen.main if line not in own_body) if own_body else ()
    return page._replace(
        content=content,
        line_lengths=[] if own_content else list(map(len, whole.main)),
        margins="" if own_content else " ".join(whole.margins),
        extra=own,
        headings="\n".join(dict.fromkeys([*seen.headings, *labels])),
        body=own_body or "\n".join(seen.main),
        rest=" ".join([*others, *seen.margins, *seen.surroundings, *readings]),
        anchors=anchors_of(shown, base, set(links) - {url}),
    )


def presentation(
    url: str, body: bytes, response: Response, own_rules: FieldRules, repeated: Collection[str]
) -> Presentation:
    """Parses a stored page for an export. The `repeated` lines are left out of its content."""
    html, charset = charsets.to_utf8(body, response.charset)
    tree = _tree_of(html)
    about, base = PageMetadata(tree), base_of(tree, url, charset).url
    headline = about.headline(rules.apply(own_rules, url, tree.root).get("title") or about.title())
    if parts := rules.content_parts(own_rules, url, tree.root):
        pieces = (escape(e) if isinstance(e, str) else markup_of(e, base) for e in parts)
        content = " ".join(pieces)
    else:
        content = content_markup(tree, base, headline, repeated)
    return Presentation(headline, about.language(response.header(b"content-language")), content)


def _tree_of(html: bytes) -> Tree:
    tree = build(html) or build(b"<html></html>")
    assert tree
    return tree


def _directives(texts: list[str], token: str) -> set[str]:
    """Returns the robots directives for us.
    After `otherbot:`, a text applies to that robot only."""
    found: set[str] = set()
    for text in texts:
        is_ours = True
        for part in text.lower().split(","):
            name, colon, rest = (each.strip() for each in part.partition(":"))
            if colon and name in _WITH_VALUES:
                continue
            if colon and re.fullmatch(r"[\w*-]+", name):
                is_ours, part = name in (token, "*"), rest
            found.update(re.split(r"[\s;]+", part) if is_ours else ())
    return found | {"noindex", "nofollow"} if "none" in found else found
