"""The subcommands `run`, `crawl`, `recrawl`, `rank` and `demo`."""

import itertools
import math
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from minihadoop.mapreduce import Input, Runner
from minisearch.commands import crawl_options, opened_to_change, printable
from minisearch.crawler.driver.crawl import CrawlDriver, GraphAnalyses
from minisearch.crawler.driver.planner import RoundPlanner
from minisearch.crawler.driver.selective import apply_rules
from minisearch.crawler.policy.ordering import FOCUSED
from minisearch.crawler.policy.topic import Topic
from minisearch.crawler.protocol.messages import CrawlSettings, Revisit
from minisearch.pagerank.results import EXACT, REAL_TIME, RankOptions, top_pages
from minisearch.plurals import number_of
from minisearch.store.crawl_store import CrawlMetadata, CrawlStore
from minisearch.store.summary import Summary
from minisearch.store.workspace import Workspace
from minisearch.urls.identity import host_of, is_loopback, origin_of
from minisearch.urls.seeds import read_seeds

DEMO_PAGES = 60  # On a real site, with a delay of one second, this takes a minute.
_MAX_PROBLEMS_SHOWN = 10


def crawl(options: Namespace) -> int:
    """Crawls. For `run` and `demo`, it then ranks and indexes too."""
    started = time.monotonic()
    seeds = read_seeds(getattr(options, "seeds", []))
    given = crawl_options.given(options)
    is_continuous = getattr(options, "continuous", False)
    ranks = options.command in ("run", "demo")
    trusted = read_seeds(options.trusted or []) if ranks else []
    with opened_to_change(options, may_create=bool(seeds)) as (runner, store):
        before = store.metadata() if store.exists() or not seeds else CrawlMetadata([])
        settings = _prepare(runner, store, options, before, seeds, given)
        # A mistyped seed of an earlier command does not make this command fail.
        earlier = set(before.seeds) - set(seeds) if seeds else set()
        # The examples of a focused crawl have just been fetched, so their hosts need a delay.
        quiet_since = time.time() if options.on_topic else 0
        first = _one_cycle(settings, options) if is_continuous else settings
        summary = store.summary()
        if options.command == "recrawl" and not (options.stored_only or options.max_pages):
            _warn_of_new_pages(store, summary)
        result = CrawlDriver(runner, store, first, _ANALYSES, quiet_since).run()
        problems = _print_summary(store, result, earlier)
        if 0 < summary.stored == result.stored and not first.revisit:
            remedy = f"`minisearch recrawl {store.name}` looks for changes in the stored pages"
            print(f"No new page was fetched; {remedy}", file=sys.stderr)
        if not result.stored:
            nothing = f"the seeds lead to no page; see `minisearch status {store.name}`"
            return _print_problems(problems or [nothing])
        if ranks:
            _rank(runner, store, options, trusted)
        if is_continuous:
            for _ in _cycles(runner, store, settings, options, result, started):
                _rank(runner, store, options, trusted)
    return _print_problems(problems)


run = recrawl = crawl


def _warn_of_new_pages(store: CrawlStore, summary: Summary) -> None:
    if summary.unfetched or store.forwarded_links(summary):
        print(
            f"{store.name} has links that it has not followed yet, and this command follows them "
            "too; --stored-only keeps to the stored pages",
            file=sys.stderr,
        )


def _check_mirrors(workspace: Workspace, pages: int) -> None:
    from minisearch.dedup.driver import check_mirrors

    check_mirrors(workspace, pages)


def _score_frontier(workspace: Workspace, order: str) -> list[Input]:
    from minisearch.pagerank.frontier_scores import score_frontier

    return score_frontier(workspace, order)


_ANALYSES = GraphAnalyses(_check_mirrors, _score_frontier)


def _one_cycle(
    settings: CrawlSettings, options: Namespace, left: float | None = None
) -> CrawlSettings:
    seconds = min(options.every, left or settings.max_time or math.inf)
    return settings._replace(revisit=Revisit.DUE, max_time=seconds, is_quiet=True, is_cycle=True)


def _cycles(
    runner: Runner,
    store: CrawlStore,
    settings: CrawlSettings,
    options: Namespace,
    last: RoundPlanner,
    started: float,
) -> Iterator[None]:
    """Runs the cycles of --continuous after the first, and yields when one needs a ranking. If
    there is too much to do, new pages get as many cycles as revisits do."""
    end, cycles_for_new_pages = started + (settings.max_time or math.inf), 0
    for cycle in itertools.count(2):
        begin = max(time.monotonic(), started + options.every)
        if cycle > (options.cycles or math.inf) or begin >= end:
            return
        sys.stdout.flush()
        time.sleep(max(0, begin - time.monotonic()))
        started = begin
        before = last.stored
        chosen = _one_cycle(settings, options, end - begin)
        cycles_for_new_pages = cycles_for_new_pages if last.is_unfinished else 0
        if cycles_for_new_pages:
            chosen = chosen._replace(revisit=Revisit.BEGUN)
        last = CrawlDriver(runner, store, chosen, _ANALYSES).run()
        if cycles_for_new_pages and last.stored > before:
            cycles_for_new_pages -= 1
        else:
            cycles_for_new_pages += 1
        _print_problems(_print_summary(store, last, set()))
        if last.stored:
            yield


def rank(options: Namespace) -> None:
    trusted = read_seeds(options.trusted or [])
    with opened_to_change(options) as (runner, store):
        _rank(runner, store, options, trusted)


def demo(options: Namespace) -> int:
    from minisearch.commands import sample_web

    with ExitStack() as cleanup:
        hosts = map(host_of, read_seeds(options.seeds))
        if not options.seeds:
            options.seeds = cleanup.enter_context(sample_web.serving())
            print(f"Serving a sample web at {', '.join(options.seeds)}", file=sys.stderr)
        elif not options.max_pages and not all(map(is_loopback, hosts)):
            options.max_pages = DEMO_PAGES
            print(f"Stopping at {DEMO_PAGES} pages; --max-pages changes that", file=sys.stderr)
        options.name = options.name or time.strftime("demo-%Y%m%d-%H%M%S")
        return crawl(options)


def _prepare(
    runner: Runner,
    store: CrawlStore,
    options: Namespace,
    before: CrawlMetadata,
    seeds: list[str],
    given: dict[str, Any],
) -> CrawlSettings:
    """Returns the settings. It saves the seeds and options only once all have proved usable."""
    metadata = crawl_options.updated(before, seeds, given, has_rounds=bool(store.last_round()))
    settings = crawl_options.settings_of(options, metadata.seeds, metadata.options)
    if options.command == "recrawl" or getattr(options, "continuous", False):
        crawl_options.require_hosts(store.name, settings)
    if options.on_topic or options.off_topic:
        from minisearch.crawler.driver.topic_examples import learn_topic

        store.save_topic(learn_topic(runner, store, settings, options.on_topic, options.off_topic))
    if store.summary().stored and settings.rules != (before.options.get("rules") or {}):
        # The rules are saved only afterwards, so repeating a killed command applies them again.
        changed = apply_rules(runner, store, metadata)
        print(f"Stored pages that the new rules have changed: {changed}", file=sys.stderr)
    store.save(metadata)
    if options.command == "recrawl":
        revisit = Revisit.ALL if options.all else Revisit.DUE
        settings = settings._replace(revisit=revisit, is_stored_only=options.stored_only)
    return settings._replace(topic=Topic(*store.topic()) if settings.order == FOCUSED else None)


def _print_summary(store: CrawlStore, result: RoundPlanner, ignored: set[str]) -> list[str]:
    """Prints what the crawl has achieved, and returns the problems with its seeds."""
    named = set(map(origin_of, result.seed_problems))
    left = [(host, why) for host, why in result.host_problems.items() if host not in named]
    for host, why in left[:_MAX_PROBLEMS_SHOWN]:
        print(f"warning: {host} is left for later: {printable(why)}", file=sys.stderr)
    if result.stored:
        print(f"{store.name} holds {number_of(result.stored, 'page')}", file=sys.stderr)
    if result.judged:
        harvest = f"{result.on_topic} of {result.judged} pages are on topic, by the classifier"
        print(f"Harvest rate {result.on_topic / result.judged:.0%}: {harvest}", file=sys.stderr)
    failed = result.seed_problems.items()
    return [f"cannot crawl {url}: {why}" for url, why in failed if url not in ignored]


def _print_problems(problems: list[str]) -> int:
    if len(problems) > _MAX_PROBLEMS_SHOWN:
        problems[_MAX_PROBLEMS_SHOWN:] = [f"and {len(problems) - _MAX_PROBLEMS_SHOWN} more seeds"]
    for problem in problems:
        print(f"minisearch: {printable(problem)}", file=sys.stderr)
    return 1 if problems else 0


def _rank(runner: Runner, store: CrawlStore, options: Namespace, trusted: list[str]) -> None:
    from minisearch.pagerank import driver

    if options.trusted is not None:
        trusted = trusted or store.seeds()
    tolerance = options.tolerance or (REAL_TIME if getattr(options, "continuous", False) else EXACT)
    chosen = RankOptions(options.resemblance, tolerance, sorted(trusted))
    if options.command != "rank" and not options.no_index:
        from minisearch.api.signals import update_signal
        from minisearch.index.driver import index

        update_signal(runner, store, options.signal)
        index(runner, store, options=chosen)
    pages = top_pages(driver.rank(runner, store, chosen), options.top)
    width = min(70, max((len(page.url) for page in pages), default=0))
    for place, page in enumerate(pages, start=1):
        print(f"{place:>3}  {page.rank:.6f}  {page.url:<{width}}  {printable(page.title)[:70]}")
