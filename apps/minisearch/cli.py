"""The `minisearch` command."""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from minihadoop import CommandParser, MinihadoopError, UsageError, run_command
from minihadoop.cluster import Cluster
from minihadoop.fs import locate
from minihadoop.mapreduce import Runner
from minisearch import crawl_options
from minisearch.crawler.seeds import as_url, read_seeds
from minisearch.fetch.robots import MAX_SIZE, Robots
from minisearch.resolving import BadUrl
from minisearch.store import ROOT, CrawlStore, Manifest
from minisearch.urls import host_of, is_loopback, normalise, origin_of, without_session

DEMO_PAGES = 60  # of a real site, which at a second each takes a minute
_MOST_PROBLEMS_SHOWN = 10
_TO_FILES = ("warc", "graphlite", "sqlite")


def _parser() -> CommandParser:
    parser = CommandParser(
        prog="minisearch",
        description="Crawl a site and rank its pages. It uses the running cluster, or starts one\n"
        f"for the length of the command. Crawls stay in the DFS, under {ROOT}.",
        epilog="examples:\n  minisearch run docs https://example.org/ --max-pages 200\n"
        "  minisearch export docs pages --format csv > pages.csv",
    )
    parser.add_version()
    commands, at_least = parser.add_subparsers(dest="command", required=True), parser.at_least
    run = commands.add_parser("run", help="crawl, rank, and print the top pages")
    crawl = commands.add_parser("crawl", help="start a crawl, or go on with one")
    rank = commands.add_parser("rank", help="rank a crawl, and print the top pages")
    export = commands.add_parser("export", help="write out pages, links, or files for other tools")
    demo = commands.add_parser("demo", help="`run` on a new crawl; of a sample web, with no SEED")
    status = commands.add_parser("status", help="count a crawl's URLs by outcome and reason")
    why = commands.add_parser("why", help="tell what has happened to one URL")
    for each in (run, crawl, rank, export, status, why):
        each.add_argument("name", metavar="NAME")
    for each in (run, crawl, demo):
        each.add_argument("seeds", metavar="SEED", nargs="*", help="a URL, or a file of URLs")
        crawl_options.add_to(each)
    status.add_argument("--json", action="store_true", help="one line for each outcome and reason")
    why.add_argument("url", metavar="URL")
    for each in (run, rank, demo):
        each.add_argument("--top", type=at_least(0), default=10, metavar="N", help="pages to print")
    export.add_argument("what", choices=("pages", "links", *_TO_FILES))
    export.add_argument(
        "destination", metavar="DEST", nargs="?", help=f"for {', '.join(_TO_FILES)}"
    )
    export.add_argument("--format", choices=("jsonl", "csv"), default="jsonl")
    robots = commands.add_parser("robots", help="say what a robots.txt file allows")
    robots.add_argument("file", metavar="FILE")
    robots.add_argument("agent", metavar="AGENT")
    robots.add_argument("urls", metavar="URL", nargs="+")
    for each, action in (
        (run, _run),
        (crawl, _run),
        (rank, _run),
        (export, _export),
        (status, _status),
        (why, _why),
        (demo, _demo),
        (robots, _robots),
    ):
        each.set_defaults(action=action, parser=each)
    return parser


@contextmanager
def _opened(name: str) -> Iterator[tuple[Runner, CrawlStore]]:
    CrawlStore(locate(ROOT), name)  # a bad name is refused before any cluster starts
    with Cluster().running() as conf, Runner("cluster", conf) as runner:
        yield runner, CrawlStore(runner.locate(ROOT), name)


def _run(options: argparse.Namespace) -> int:
    if crawls := options.command != "rank":
        seeds, given = read_seeds(options.seeds), crawl_options.given(options)
    with _opened(options.name) as (runner, store):
        stored, problems = _crawl(runner, store, options, seeds, given) if crawls else (None, [])
        if stored == 0:
            return _complain(
                problems or [f"the seeds lead to no page; see `minisearch status {store.name}`"]
            )
        if options.command != "crawl":
            _rank(runner, store, options.top)
    return _complain(problems)


def _crawl(
    runner: Runner,
    store: CrawlStore,
    options: argparse.Namespace,
    seeds: list[str],
    given: dict[str, Any],
) -> tuple[int, list[str]]:
    """The pages that the crawl now holds, and what has gone wrong with seeds."""
    from minisearch.crawler.driver import Crawl

    before = store.manifest() if store.exists() or not seeds else Manifest([])
    manifest = crawl_options.updated(before, seeds, given, has_rounds=bool(store.rounds()))
    settings = crawl_options.settings_of(options, manifest.seeds, manifest.options)
    store.save(manifest)
    result = Crawl(runner, store, settings).run()
    # A mistyped seed of an earlier command is not this one's failure.
    earlier = set(before.seeds) - set(seeds) if seeds else set()
    failed = {url: why for url, why in result.seed_problems.items() if url not in earlier}
    named = set(map(origin_of, result.seed_problems))
    left = [(host, why) for host, why in result.host_problems.items() if host not in named]
    for host, why in left[:_MOST_PROBLEMS_SHOWN]:
        print(f"warning: {host} is left for later: {_printable(why)}", file=sys.stderr)
    if result.stored:
        print(
            f"{store.name} holds {result.stored} page{'s' * (result.stored > 1)}", file=sys.stderr
        )
    return result.stored, [f"cannot crawl {url}: {why}" for url, why in failed.items()]


def _status(options: argparse.Namespace) -> None:
    from minisearch.inspecting import Inspector

    with _opened(options.name) as (_, store):
        counts, rounds = Inspector(store).tally(), len(store.rounds())
    if not options.json:
        print(f"{store.name} knows {counts.total()} URLs after {rounds} round{'s' * (rounds != 1)}")
    for (outcome, reason), count in counts.most_common():
        if options.json:
            print(json.dumps({"outcome": outcome, "reason": reason, "count": count}))
        else:
            print(f"{count:>9}  {outcome:<25} {_printable(reason)}".rstrip())


def _why(options: argparse.Namespace) -> int:
    from minisearch.inspecting import Inspector

    try:
        url = as_url(options.url)
    except BadUrl as error:
        raise UsageError(f"{options.url!r:.100} is not a URL: {error}") from None
    with _opened(options.name) as (_, store):
        inspector, plain = Inspector(store), without_session(url)
        story = inspector.story(url) or (plain != url and inspector.story(plain))
    if not story:
        story = ["never seen: no fetched page has a link to it that may be followed"]
        story += filter(None, [inspector.refusal(url)])
    print(url, *map(_printable, story), sep="\n  ")
    return 0


def _complain(problems: list[str]) -> int:
    if len(problems) > _MOST_PROBLEMS_SHOWN:
        problems[_MOST_PROBLEMS_SHOWN:] = [f"and {len(problems) - _MOST_PROBLEMS_SHOWN} more seeds"]
    for problem in problems:
        print(f"minisearch: {_printable(problem)}", file=sys.stderr)
    return 1 if problems else 0


def _rank(runner: Runner, store: CrawlStore, top: int) -> None:
    from minisearch.pagerank.driver import Ranking, top_pages

    pages = top_pages(Ranking(runner, store).run(), top)
    width = min(70, max((len(page.url) for page in pages), default=0))
    for place, page in enumerate(pages, start=1):
        print(f"{place:>3}  {page.rank:.6f}  {page.url:<{width}}  {_printable(page.title)[:70]}")


def _printable(text: str) -> str:
    """Text from the web must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _demo(options: argparse.Namespace) -> int:
    from minisearch import sample_web

    with ExitStack() as cleanup:
        if not options.seeds:
            options.seeds = cleanup.enter_context(sample_web.serving())
            print(f"Serving a sample web at {', '.join(options.seeds)}", file=sys.stderr)
        elif not options.max_pages and not all(
            map(is_loopback, map(host_of, read_seeds(options.seeds)))
        ):
            options.max_pages = DEMO_PAGES
            print(f"Stopping at {DEMO_PAGES} pages; --max-pages changes that", file=sys.stderr)
        options.name = time.strftime("demo-%Y%m%d-%H%M%S")
        return _run(options)


def _export(options: argparse.Namespace) -> None:
    from minisearch import export

    if (to_files := options.what in _TO_FILES) != bool(options.destination):
        rule = "needs DEST" if to_files else "prints its rows, and takes no DEST"
        raise UsageError(f"export {options.what} {rule}")
    with _opened(options.name) as (runner, store):
        store.seeds()
        if not to_files:
            (export.print_pages if options.what == "pages" else export.print_links)(
                store, options.format
            )
            return
        write = getattr(export, f"write_{options.what}")
        for path in write(store, locate(options.destination, runner.conf)):
            print(str(path).removeprefix("file://"))


def _robots(options: argparse.Namespace) -> None:
    with open(options.file, "rb") as file:
        robots = Robots(file.read(MAX_SIZE), options.agent)
    for text in options.urls:
        try:
            url = normalise(f"http://host{text}" if text.startswith("/") else text)
        except BadUrl as error:
            raise MinihadoopError(f"{text!r:.100} is not a URL: {error}") from None
        print("allowed" if robots.allows(url[len(origin_of(url)) :]) else "disallowed")


def _main(argv: list[str]) -> int | None:
    # Twice, because argparse lets options and seeds intermix only in a parser with no subcommands.
    options = _parser().parse_known_args(argv)[0]
    options = options.parser.parse_intermixed_args(argv[1:], argparse.Namespace(command=argv[0]))
    status: int | None = options.action(options)
    return status


def main() -> None:
    run_command("minisearch", _main)
