"""The subcommand `import`."""

import os
import sys
from argparse import Namespace
from contextlib import closing

from minihadoop import FormatError, UsageError
from minisearch.archives.captures import LatestCaptures
from minisearch.archives.records import is_warc
from minisearch.archives.staging import stage
from minisearch.commands import opened_to_change, printable
from minisearch.crawler.driver.selective import store_responses
from minisearch.plurals import number_of
from minisearch.store.crawl_store import CrawlMetadata
from minisearch.store.workspace import Workspace

_MAX_PROBLEMS_SHOWN = 20


def import_files(options: Namespace) -> None:
    """Reads all the files before it changes anything, and then stores their pages as one round."""
    for path in options.files:
        _refuse_other_files(path)
    with closing(LatestCaptures()) as captures:
        for path in options.files:
            _read(captures, path)
        if unresolved := captures.resolve_revisits():
            _warn(f"skipped revisit records whose originals are in none of the files: {unresolved}")
        if not captures.has_any():
            raise FormatError("the files hold no whole HTTP response, so nothing was imported")
        with opened_to_change(options, may_create=True) as (runner, store):
            if not store.exists():
                # There are no seeds, so that no later command fetches from a host unless the user
                # has named it.
                store.save(CrawlMetadata([]))
            with Workspace(runner, store) as workspace:
                staged = stage(captures, workspace.folder / "responses")
                outcomes = store_responses(runner, store, [staged])
            pages = store.summary().stored
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    holds = f"{store.name} holds {number_of(pages, 'page')}"
    then = f"; `minisearch index {store.name}` ranks and indexes them" if pages else ""
    print(f"Imported: {counts}\n{holds}{then}", file=sys.stderr)


def _refuse_other_files(path: str) -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        raise UsageError(f"{path} is not a regular file; name the WARC files themselves")
    with open(path, "rb") as file:
        if not is_warc(file):
            raise FormatError(
                f"{path} is not a WARC file, plain or gzipped; unpack any other kind of archive"
            )


def _read(captures: LatestCaptures, path: str) -> None:
    problems = 0

    def report(problem: str) -> None:
        nonlocal problems
        if (problems := problems + 1) <= _MAX_PROBLEMS_SHOWN:
            _warn(f"{path}: {problem}; skipped")

    with open(path, "rb") as file:
        captures.add_file(file, report)
    if problems > _MAX_PROBLEMS_SHOWN:
        _warn(f"{path}: {problems - _MAX_PROBLEMS_SHOWN} more records were skipped")


def _warn(text: str) -> None:
    print(f"warning: {printable(text)}", file=sys.stderr)
