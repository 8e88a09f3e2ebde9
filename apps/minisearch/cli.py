"""The `minisearch` command."""

import argparse
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from minihadoop import CommandParser, MinihadoopError, UsageError, run_command
from minihadoop.cluster import Cluster
from minihadoop.fs import locate
from minihadoop.mapreduce import Runner
from minisearch.crawler.resolving import BadUrl
from minisearch.crawler.robots import MAX_SIZE, Robots
from minisearch.crawler.seeds import read_seeds
from minisearch.crawler.urls import host_of, is_loopback, normalise, origin_of
from minisearch.store import ROOT, CrawlStore

DEMO_PAGES = 60  # of a real site, which at a second each takes a minute
_MOST_PROBLEMS_SHOWN = 10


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
    export = commands.add_parser("export", help="write out pages, links, WARC or GraphLite files")
    demo = commands.add_parser("demo", help="`run` on a new crawl; of a sample web, with no SEED")
    for each in (run, crawl, rank, export):
        each.add_argument("name", metavar="NAME")
    for each in (run, crawl, demo):
        option = each.add_argument
        option("seeds", metavar="SEED", nargs="*", help="a URL, or a file of URLs")
        option(
            "--delay",
            type=at_least(0.0),
            metavar="S",
            help="between requests to a host (default: 1, or 0 on loopback)",
        )
        option("--depth", type=at_least(0), metavar="N", help="most links to follow from a seed")
        option("--max-pages", type=at_least(1), metavar="N", help="most pages in the whole crawl")
        option(
            "--fetchers",
            type=at_least(1),
            default=16,
            metavar="N",
            help="concurrent requests of each reducer (default: 16)",
        )
    for each in (run, rank, demo):
        each.add_argument("--top", type=at_least(0), default=10, metavar="N", help="pages to print")
    export.add_argument("what", choices=("pages", "links", "warc", "graphlite"))
    export.add_argument("destination", metavar="DEST", nargs="?", help="for warc and graphlite")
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
    seeds, problems = read_seeds(getattr(options, "seeds", [])), list[str]()
    with _opened(options.name) as (runner, store):
        if options.command != "rank":
            from minisearch.crawler.driver import Crawl, Limits

            limits = Limits(options.delay, options.depth, options.max_pages, options.fetchers)
            (crawl := Crawl(runner, store, limits)).run(seeds)
            problems = [f"cannot crawl {url}: {why}" for url, why in crawl.problems.items()]
            if not crawl.stored:
                return _complain(problems or ["the seeds lead to no page"])
            print(f"{store.name} holds {crawl.stored} pages", file=sys.stderr)
        if options.command != "crawl":
            _rank(runner, store, options.top)
    return _complain(problems)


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

    if (to_files := options.what in ("warc", "graphlite")) != bool(options.destination):
        rule = "needs DEST" if to_files else "prints its rows, and takes no DEST"
        raise UsageError(f"export {options.what} {rule}")
    with _opened(options.name) as (runner, store):
        store.seeds()
        if not to_files:
            (export.print_pages if options.what == "pages" else export.print_links)(
                store, options.format
            )
            return
        write = export.write_warc if options.what == "warc" else export.write_graphlite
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
