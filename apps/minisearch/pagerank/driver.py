"""Chooses between an update and a build of the whole ranking, and publishes the result."""

import json
import sys
import time
from contextlib import suppress

from minihadoop import MinihadoopError
from minihadoop.fs import Path
from minihadoop.mapreduce import Runner
from minisearch.pagerank.manifest import Manifest
from minisearch.pagerank.push import Effort
from minisearch.pagerank.records import RankOptions, round_of
from minisearch.pagerank.update import update
from minisearch.plurals import number_of
from minisearch.store.changes import Changes
from minisearch.store.crawl_store import CrawlStore
from minisearch.store.mirrors import skipped_only_in
from minisearch.store.table import ChangeTooLarge, Table
from minisearch.store.table_builder import TableBuilder
from minisearch.store.workspace import Workspace


def is_ranked(store: CrawlStore) -> bool:
    """True if `rank` would have nothing to do with the options that it last had."""
    last = store.ranking()
    return bool(last and RankOptions.of(last) and round_of(last.name) == store.last_change())


def rank(runner: Runner, store: CrawlStore, options: RankOptions | None = None) -> Path:
    """Returns a ranking of all rounds so far, and makes it if needed. The default options are those
    of the last ranking. The caller must hold the crawl's lock."""
    store.seeds()
    last, newest, started = store.ranking(), store.last_change(), time.monotonic()
    before = RankOptions.of(last)
    options = options or before or RankOptions()
    if last and before == options and round_of(last.name) == newest:
        return last
    serial = int(last.name.partition("-")[2] or 0) + 1 if last else 1
    final = store.folder / "ranking" / f"{newest:05}-{serial:05}"
    mirrors = store.mirrors()
    with Workspace(runner, store) as workspace:
        builder = TableBuilder(workspace, final.name)
        manifest, effort, how = _make(builder, last, options)
        manifest.write(builder.folder)
        workspace.publish(final.name, final)
    _delete_unused(store, {final.name, *([last.name] if last else [])})
    print(
        f"Ranked {number_of(manifest.totals.vertices, 'distinct page')} and "
        f"{number_of(manifest.totals.edges, 'link')} in {time.monotonic() - started:.1f} s "
        f"({number_of(effort.supersteps, 'superstep')}, "
        f"{number_of(effort.messages, 'message')}{how})",
        file=sys.stderr,
    )
    for mirror in skipped_only_in(mirrors, store.mirrors()) if mirrors else ():
        remedy = f"`minisearch crawl {store.name}` fetches what was skipped"
        print(f"{mirror.b} differs from {mirror.a} after all; {remedy}", file=sys.stderr)
    return final


def _make(
    builder: TableBuilder, last: Path | None, options: RankOptions
) -> tuple[Manifest, Effort, str]:
    """Returns the new version, and some words on how it was made."""
    store, before = builder.workspace.store, Manifest.read(last) if last else None
    how = ", from the last ranks" if before else ""
    if last and before:
        try:
            if before.options.resemblance != options.resemblance:
                raise ChangeTooLarge("--resemblance has changed")
            changes = Changes.since(store, round_of(last.name))
            if not changes.after:
                raise ChangeTooLarge("the crawl has been compacted")
            manifest, effort, has_converged = update(
                store, before, changes, options, builder.folder
            )
        except ChangeTooLarge as reason:
            how += f"; all pages were read, because {reason}"
        else:
            if not has_converged:
                from minisearch.pagerank.build import rescore

                manifest, more = rescore(builder, manifest)
                effort = Effort(
                    effort.supersteps + more.supersteps, effort.messages + more.messages
                )
            return manifest, effort, how
    if not builder.workspace.pages():
        raise MinihadoopError(f"{store.name} has no pages to rank")
    from minisearch.pagerank.build import build  # An update need not load the graph engine.

    return *build(builder, options, before.table if before else Table()), how


def _delete_unused(store: CrawlStore, in_use: set[str]) -> None:
    """Keeps the versions that a reader may be using, those of the indexes, and all their files."""
    for index in store.folder.glob("index/[0-9]*/index.json"):
        with suppress(ValueError, KeyError, TypeError):  # Nobody can read a damaged index.
            in_use.add(json.loads(index.read_bytes())["ranking"])
    versions, needed = store.folder.glob("ranking/[0-9]*"), set(in_use)
    for version in versions:
        if version.name in in_use and (manifest := Manifest.read(version)):
            needed |= {file.path.parent.name for file in manifest.table.files}
    for version in versions:
        if version.name not in needed:
            version.delete(recursive=True)
