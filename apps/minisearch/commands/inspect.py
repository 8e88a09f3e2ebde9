"""The subcommands `status`, `why`, `export`, `join`, `robots` and `compact`.
They fetch and rank nothing."""

import json
from argparse import Namespace

from minihadoop import MinihadoopError, UsageError
from minihadoop.fs import locate
from minisearch.commands import opened, opened_to_change, printable
from minisearch.fetch.robots import MAX_SIZE, Robots
from minisearch.plurals import number_of
from minisearch.store.crawl_store import retry_if_replaced
from minisearch.urls.identity import normalise, origin_of, without_session
from minisearch.urls.resolution import BadUrl
from minisearch.urls.seeds import as_url

TABLES = ("pages", "links", "broken")
TO_FILES = ("warc", "graphlite", "sqlite")


def status(options: Namespace) -> None:
    from minisearch.crawler.state.inspector import Inspector

    with opened(options, runs_jobs=False) as (_, store):
        counts, rounds = (
            retry_if_replaced(lambda: Inspector(store).count_outcomes()),
            store.last_round(),
        )
    if not options.json:
        known = number_of(counts.total(), "URL")
        print(f"{store.name} knows {known} after {number_of(rounds, 'round')}")
    for (outcome, reason), count in counts.most_common():
        if options.json:
            print(json.dumps({"outcome": outcome, "reason": reason, "count": count}))
        else:
            print(f"{count:>9}  {outcome:<25} {printable(reason)}".rstrip())


def why(options: Namespace) -> int:
    from minisearch.crawler.state.inspector import Inspector

    try:
        url = as_url(options.url)
    except BadUrl as error:
        raise UsageError(f"{options.url!r:.100} is not a URL: {error}") from None
    with opened(options, runs_jobs=False) as (_, store):
        inspector, plain = Inspector(store), without_session(url)
        lines = retry_if_replaced(lambda: Inspector(store).explain(url))
        if not lines and plain != url:
            lines = retry_if_replaced(lambda: Inspector(store).explain(plain))
    if not lines:
        lines = ["never seen: no fetched page has a link to it that may be followed"]
        lines += filter(None, [inspector.refusal(url)])
    print(url, *map(printable, lines), sep="\n  ")
    return 0


def export(options: Namespace) -> None:
    from minisearch.api.graphs import write_graphlite
    from minisearch.commands.export_formats import write_sqlite, write_table, write_warc

    what, format, with_html = options.what, options.format, not options.no_html
    if what in TO_FILES and not options.destination:
        raise UsageError(f"export {what} needs DEST")
    with opened(options, runs_jobs=False) as (runner, store):
        store.metadata()
        if what in TABLES and options.destination in (None, "", "-"):
            return write_table(store, what, format or "jsonl", None, with_html=with_html)
        written = [destination := locate(options.destination, runner.conf)]
        if what == "sqlite":
            written = write_sqlite(store, destination, with_html=with_html)
        elif what in TO_FILES:
            writers = {"warc": write_warc, "graphlite": write_graphlite}
            written = writers[what](store, destination)
        else:
            if destination.is_dir():
                written = [destination := destination / f"{store.name}-{what}.{format or 'jsonl'}"]
            by_name = "csv" if destination.name.lower().endswith(".csv") else "jsonl"
            write_table(store, what, format or by_name, destination, with_html=with_html)
    for path in written:
        print(str(path).removeprefix("file://"))


def join(options: Namespace) -> None:
    from minisearch.api.graphs import join_urls

    for url, value in join_urls(options.graph, options.output):
        print(f"{url}\t{value}")


def robots(options: Namespace) -> None:
    with open(options.file, "rb") as file:
        robots = Robots(file.read(MAX_SIZE), options.agent)
    for text in options.urls:
        try:
            url = normalise(f"http://host{text}" if text.startswith("/") else text)
        except BadUrl as error:
            raise MinihadoopError(f"{text!r:.100} is not a URL: {error}") from None
        print("allowed" if robots.allows(url[len(origin_of(url)) :]) else "disallowed")


def compact(options: Namespace) -> None:
    from minisearch.store import compaction
    from minisearch.store.workspace import Workspace

    with opened_to_change(options) as (runner, store), Workspace(runner, store) as workspace:
        print(f"Old versions of pages dropped: {compaction.compact(workspace)}")
