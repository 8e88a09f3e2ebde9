"""The subcommand `monitor-try`, which visits pages once, as an agent would, and stores nothing."""

import asyncio
import json
import os
import sys
from argparse import Namespace
from collections import defaultdict

import uvloop

from minihadoop import UsageError
from minisearch.commands import fetch_options, printable
from minisearch.fetch.fetcher import Fetcher
from minisearch.fetch.hosts import HostState
from minisearch.monitor.changes import label_of
from minisearch.monitor.conditions import Verdict, condition_of
from minisearch.monitor.messages import Order, Pause, Version, Visit
from minisearch.monitor.order_runner import OrderRunner, SharedResources
from minisearch.monitor.selectors import selector_of
from minisearch.monitor.tracker import NO_TEXT
from minisearch.monitor.watch_list import Row, WatchList, checked_row, read_watch_list
from minisearch.plurals import number_of


def monitor_try(options: Namespace) -> int:
    fetch_options.check(options)
    rows, problems = _listed(options)
    for problem in problems:
        _say(f"warning: {problem}")
    visits = uvloop.run(_visit(rows, options))
    succeeded = [_show(row, visits[row.key], as_json=options.json) for row in rows]
    return 0 if rows and all(succeeded) else 1


def _listed(options: Namespace) -> WatchList:
    cells = {name: getattr(options, name) for name in ("select", "ignore", "condition")}
    is_list = "://" not in options.page and options.page.endswith((".csv", ".tsv"))
    if is_list or os.path.isfile(options.page):
        if any(cells.values()):
            raise UsageError(
                "a watch list has its own selectors and conditions; give a URL instead"
            )
        return read_watch_list(options.page, 0, options.encoding)
    try:
        row, doubts = checked_row({"code": "page", "url": options.page, **cells}, 0)
    except ValueError as error:
        raise UsageError(printable(str(error))) from None
    return WatchList([row._replace(code=row.url)], doubts)


async def _visit(rows: list[Row], options: Namespace) -> dict[str, Visit]:
    visits, errands = {}, defaultdict(list)
    for row in rows:
        errands[row.host].append((row, Version()))

    def keep(message: Visit | Pause) -> None:
        if isinstance(message, Visit):
            visits[message.key] = message

    async with Fetcher(fetch := fetch_options.for_monitor(options)) as fetcher:
        shared = SharedResources(fetcher, fetch, options.delay)
        orders = (Order(0, "", host, HostState(), pages) for host, pages in errands.items())
        await asyncio.gather(*(OrderRunner(order, shared, keep).run() for order in orders))
    return visits


def _show(row: Row, visit: Visit, *, as_json: bool) -> bool:
    """Prints the blocks, and says how they were found. Returns False if there is a problem."""
    if (blocks := visit.blocks) is None:
        _say(f"{row.code}: {visit.problem}")
        return False
    verdict = Verdict({})
    if row.condition:
        verdict = condition_of(row.condition).judge(
            blocks.texts, blocks.places, is_json=blocks.is_json
        )
    problem = verdict.problem or ("" if blocks.texts else NO_TEXT)
    notes = [number_of(len(blocks.texts), "block")]
    select_language, ignore_language = blocks.languages
    if row.select:
        notes.append(f"select is read as {select_language}")
        if selector_of(row.select).is_computed:
            notes.append("it gives a computed value, not a part of the page")
    if row.ignore:
        found = f"is read as {ignore_language}" if ignore_language else "matches nothing"
        notes.append(f"ignore {found}")
    if row.condition and (verdict.values or not problem):
        notes.append(f"`{row.condition}` is {'met' if verdict.values else 'not met'}")
    _say(f"{row.code}: {'; '.join(filter(None, [*notes, problem]))}")
    for at, (text, place) in enumerate(zip(blocks.texts, blocks.places, strict=True)):
        fields = {name: value for name, value in place._asdict().items() if value not in ("", text)}
        if as_json:
            met = {"value": verdict.values[at]} if at in verdict.values else {}
            print(json.dumps({"code": row.code, "text": text, **fields, **met}), flush=True)
        else:
            print(
                printable(f"{label}: {text}" if (label := label_of(fields)) else text), flush=True
            )
    return not problem


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)
