"""Writes a crawl out in forms that other programs read. Everything streams."""

import csv
import errno
import json
import shutil
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from minihadoop import MinihadoopError, UsageError
from minihadoop.fs import Path
from minihadoop.mapreduce import read_records
from minisearch.pagerank.driver import read_ranks
from minisearch.store import CrawlStore

PAGE_FIELDS = ("id", "url", "title", "keywords", "media", "comments", "content")
RANK_FIELDS = ("rank", "duplicate_of")


def print_pages(store: CrawlStore, format: str) -> None:
    _print(_page_rows(store), (*PAGE_FIELDS, *RANK_FIELDS), format)


def print_links(store: CrawlStore, format: str) -> None:
    _print(read_records(_ranking(store) / "graph"), ("from", "to"), format)


def write_warc(store: CrawlStore, destination: Path) -> list[Path]:
    """One file: `destination` if it is named like a WARC, and otherwise in that folder."""
    if not store.files("pages"):
        raise MinihadoopError(f"{store.name} has no pages")
    if destination.name.endswith(".warc"):
        raise UsageError(f"the WARC is compressed, so call it {destination.name}.gz")
    if not destination.name.endswith(".gz"):
        destination /= f"{store.name}.warc.gz"
    _concatenate(store.folder.glob("rounds/[0-9]*/*.warc.gz"), destination)
    return [destination]


def write_graphlite(store: CrawlStore, prefix: Path) -> list[Path]:
    """`PREFIX_1`, `PREFIX_2` and so on, and `PREFIX.ids`, with each vertex's page id and URL."""
    ranking, prefix = _ranking(store), prefix / store.name if prefix.is_dir() else prefix
    parts = {
        prefix.parent / (prefix.name + part.name.removeprefix("graph")): part
        for part in ranking.glob("graph/graph_*")
    }
    mapping = prefix.parent / f"{prefix.name}.ids"
    for path in (*parts, mapping):
        _refuse_existing(path)
    for copy, part in parts.items():
        _concatenate([part], copy)
    with mapping.create_atomically() as file:
        for page in read_ranks(ranking):
            if page.duplicate_of is None:
                file.write(f"{page.vertex}\t{page.id}\t{page.url}\n".encode())
    return [*parts, mapping]


def _ranking(store: CrawlStore) -> Path:
    if (ranking := store.ranking()) is None:
        raise MinihadoopError(
            f"{store.name} has no link graph yet; run `minisearch rank {store.name}`"
        )
    return ranking


def _page_rows(store: CrawlStore) -> Iterator[tuple[Any, ...]]:
    """Ranks are stored in the pages' own order, and cover a prefix of them."""
    ranking, unranked = store.ranking(), 0
    ranks = read_ranks(ranking) if ranking else iter(())
    for page in store.pages():
        ranked = next(ranks, None)
        if ranked and ranked.id != page.id:
            raise MinihadoopError(f"{ranking} does not match the pages; delete it and rank again")
        unranked += ranked is None
        fields = (getattr(page, name) for name in PAGE_FIELDS)
        yield *fields, *(ranked and getattr(ranked, name) for name in RANK_FIELDS)
    if unranked:
        hint = f"run `minisearch rank {store.name}`"
        print(f"warning: {unranked} pages have no rank yet; {hint}", file=sys.stderr)


def _print(rows: Iterable[tuple[Any, ...]], names: tuple[str, ...], format: str) -> None:
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as out:
        if format == "csv":
            table = csv.writer(out)
            table.writerow(names)
            table.writerows(map(_cell, row) for row in rows)
            return
        for row in rows:
            out.write(json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False) + "\n")


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = ", ".join(value) if isinstance(value, list) else value
    return f"'{text}" if isinstance(text, str) and text.startswith(tuple("=+-@\t\r")) else text


def _concatenate(parts: list[Path], destination: Path) -> None:
    _refuse_existing(destination)
    with destination.create_atomically() as joined:
        for part in parts:
            with part.open() as file:
                shutil.copyfileobj(file, joined, 1 << 20)


def _refuse_existing(path: Path) -> None:
    if path.exists():
        raise OSError(errno.EEXIST, "Already exists; remove it or choose another DEST", str(path))
