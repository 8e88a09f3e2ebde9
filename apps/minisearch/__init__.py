"""A search engine that crawls with MapReduce, ranks with minigraph, and then indexes and searches.

It uses only the public API of both engines, exactly as a student's program would. Its own public
interface is the `minisearch` command, and the names in `__all__`.
Each package imports only the packages above it in this list:

    urls       the normal form of a URL, and its id
    store      a crawl's files in the DFS, and the workspace in which jobs run
    fetch      polite HTTP requests, and robots.txt
    parse      the text, fields and links of a page
    archives   the WARC files of other tools
    crawler    rounds of MapReduce that fetch the pages; start reading here
    dedup      duplicate pages, and mirror sites
    pagerank   the link graph, and its ranks
    analysis   the shape of the link graph, and replays of a crawl
    index      the inverted index
    search     queries on the index
    api        what users' own programs see of a crawl
    monitor    a service that watches a list of pages for changes
    web        the pages of `minisearch serve`
    commands   the subcommands, which `cli` calls

`plugins` loads a user's own ordering or ranking signal, and `plurals` writes "1 page".
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minisearch.api.crawl import Crawl, Hit
    from minisearch.api.graphs import join_urls
    from minisearch.api.pages import JsonPages, Page, Pages
    from minisearch.api.signals import SignalPlugin
    from minisearch.crawler.policy.ordering_plugin import Link, OrderingPlugin

__all__ = [
    "Crawl",
    "Hit",
    "JsonPages",
    "Link",
    "OrderingPlugin",
    "Page",
    "Pages",
    "SignalPlugin",
    "join_urls",
]

# Every command and task imports this package, so each name is imported only when it is first used.
_MODULES = {
    "api.crawl": ("Crawl", "Hit"),
    "api.graphs": ("join_urls",),
    "api.pages": ("JsonPages", "Page", "Pages"),
    "api.signals": ("SignalPlugin",),
    "crawler.policy.ordering_plugin": ("Link", "OrderingPlugin"),
}


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
