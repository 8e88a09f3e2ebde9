"""The subcommands `duplicates`, `mirrors`, `analyze` and `simulate`. Each ranks first if needed."""

import json
import sys
from argparse import Namespace

from minihadoop.fs import LockHeld, Path, locate
from minihadoop.mapreduce import Runner, read_records
from minisearch.analysis import replay, structure
from minisearch.commands import opened
from minisearch.commands.locking import changing
from minisearch.crawler.policy.ordering import ORDERS
from minisearch.pagerank.driver import is_ranked, rank
from minisearch.pagerank.results import read_groups
from minisearch.plurals import number_of
from minisearch.store.crawl_store import CrawlStore
from minisearch.store.workspace import READING, Workspace


def _ranking(runner: Runner, store: CrawlStore, options: Namespace) -> Path:
    """Returns an up-to-date ranking, or the last one if another command is changing the crawl."""
    store.metadata()
    last = store.ranking()
    if last and is_ranked(store):
        return last
    try:
        with changing(runner, store, options.command, 0 if last else options.wait) as locked:
            return store.folder / "ranking" / rank(runner, locked).name
    except LockHeld as held:
        if not last:
            raise
        print(f"warning: the ranks are behind, while {held.holder} runs", file=sys.stderr)
        return last


def duplicates(options: Namespace) -> None:
    with opened(options) as (runner, store):
        for representative, *others in read_groups(_ranking(runner, store, options)):
            if options.json:
                print(json.dumps({"representative": representative, "duplicates": others}))
            else:
                print(representative, *others, sep="\n    ")


def mirrors(options: Namespace) -> None:
    with opened(options) as (runner, store):
        _ranking(runner, store, options)
        for mirror in store.mirrors():
            text = f"{mirror.score:.2f}  {mirror.a}  {mirror.b}"
            fields = {"a": mirror.a, "b": mirror.b, "score": mirror.score}
            print(json.dumps(fields) if options.json else text)


def analyze(options: Namespace) -> None:
    with opened(options) as (runner, store), Workspace(runner, store, READING) as workspace:
        found = structure.analyse(workspace, _ranking(runner, store, options))
    if options.json:
        print(json.dumps(found._asdict()))
        return
    print(f"{number_of(found.pages, 'distinct page')}, {number_of(found.links, 'link')}, ", end="")
    print(number_of(found.components, "strongly connected component"), end="\n\n")
    for part, size in found.bow_tie.items():
        print(f"{part:<12}{size:>10}{size / found.pages:>8.1%}")
    print(f"\n{'degree':<12}{'pages in':>10}{'pages out':>11}")
    for bits in range(max(*found.in_degrees, *found.out_degrees).bit_length() + 1):
        low, high = 1 << bits >> 1, (1 << bits) - 1
        ins, outs = (
            sum(count for degree, count in counts.items() if low <= degree <= high)
            for counts in (found.in_degrees, found.out_degrees)
        )
        print(f"{f'{low}-{high}' if low < high else low:<12}{ins:>10}{outs:>11}")


def simulate(options: Namespace) -> None:
    from minisearch.analysis import plot

    with opened(options) as (runner, store), Workspace(runner, store, READING) as workspace:
        params = replay.ReplayParams(str(_ranking(runner, store, options)), options.crawlers)
        (listing := workspace.folder / "replays").write_bytes(
            "\n".join(ORDERS + replay.MODES).encode()
        )
        workspace.run_job(replay.Replay, [listing], "replayed", params)
        results = dict(read_records(workspace.folder / "replayed"))
        picture = locate(options.output or f"{store.name}-orderings.svg", runner.conf)
        curves = {order: results[order] for order in ORDERS}
        title = f"{store.name}: how soon each ordering finds the best pages"
        picture.write_bytes(plot.plot(title, curves).encode(), overwrite=True)
    if options.json:
        print(json.dumps({"orderings": curves, "crawlers": {m: results[m] for m in replay.MODES}}))
        return
    steps_shown = (5, 10, 25, 50, 75)
    print(f"{'best found after':<20}", *(f"{step:>6}%" for step in steps_shown))
    for order, curve in curves.items():
        print(f"{order:<20}", *(f"{curve[step]:>7.0%}" for step in steps_shown))
    print(f"\n{f'{options.crawlers} crawlers':<20}{'overlap':>9}{'coverage':>10}{'traffic':>9}")
    for mode in replay.MODES:
        overlap, coverage, traffic = replay.Cooperation(**results[mode])
        print(f"{mode:<20}{overlap:>9.2f}{coverage:>10.0%}{traffic:>9.2f}")
    print(f"\nThe curves are in {str(picture).removeprefix('file://')}")
