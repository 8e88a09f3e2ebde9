"""The subcommands `list` and `delete`."""

import json
import sys
from argparse import Namespace
from typing import NamedTuple

from minihadoop import MinihadoopError, UsageError
from minihadoop.fs import Path, scratch_path
from minihadoop.mapreduce import JobState, Runner
from minisearch.commands import opened, opened_root, printable
from minisearch.commands.locking import locked
from minisearch.monitor.status import MonitorState, status_of
from minisearch.monitor.storage import MonitorStore
from minisearch.plurals import number_of
from minisearch.store.crawl_store import CrawlStore

_DELETING = "_deleting-"


class Summary(NamedTuple):
    name: str
    folder: str
    pages: int | None = None  # This is None for a monitor that is not also a crawl.
    seeds: list[str] = []
    ranked: bool = False
    indexed: bool = False
    monitor: bool = False
    problem: str | None = None


def list_crawls(options: Namespace) -> None:
    with opened_root(options, runs_jobs=False) as (_, root):
        files = root.glob("*/crawl.json") + root.glob("*/monitor")
        names = sorted({file.parent.name for file in files})
        summaries = list(filter(None, (_summary(root, name) for name in names)))
    if not summaries:
        print(f"{root} has no crawls; start one with `minisearch run NAME URL`", file=sys.stderr)
    width = max((len(each.name) for each in summaries), default=0)
    for each in summaries:
        if options.json:
            print(json.dumps(each._asdict()))
        else:
            print(printable(f"{each.name:<{width}}  {each.problem or _describe(each)}"))


def _summary(root: Path, name: str) -> Summary | None:
    try:
        store = CrawlStore(root, name)
    except UsageError:  # No crawl can have this name, so the folder is somebody else's.
        return None
    found = Summary(name, str(store.folder), monitor=MonitorStore(store).exists())
    if name.startswith(_DELETING) or not (store.exists() or found.monitor):
        return None
    try:
        if not store.exists():
            return found
        return found._replace(
            seeds=store.seeds(),
            pages=store.summary().stored,
            ranked=bool(store.ranking()),
            indexed=bool(store.folder.glob("index/[0-9]*")),
        )
    except (MinihadoopError, OSError) as error:  # One bad crawl must not hide the others.
        return found._replace(problem=str(error))


def _describe(crawl: Summary) -> str:
    facts = [] if crawl.pages is None else [number_of(crawl.pages, "page")]
    facts += [fact for fact in ("ranked", "indexed", "monitor") if getattr(crawl, fact)]
    more = f" and {len(crawl.seeds) - 1} more" if crawl.seeds[1:] else ""
    return ", ".join([*facts, crawl.folder]) + (
        f", from {crawl.seeds[0]}{more}" if crawl.seeds else ""
    )


def delete(options: Namespace) -> None:
    with opened(options) as (runner, store):
        if not (store.exists() or MonitorStore(store).exists()):
            raise MinihadoopError(f"there is no crawl called {store.name}; see `minisearch list`")
        with locked(runner, store, options.command, options.wait) as fenced:
            _refuse_if_monitored(runner, MonitorStore(store))
            _kill_jobs(runner, store.folder)
            # After this rename the crawl is gone as a whole, even if we are killed.
            fenced.folder.rename(aside := scratch_path(store.folder.parent, _DELETING))
        aside.delete(recursive=True)
    print(f"Deleted {store.folder}", file=sys.stderr)


def _kill_jobs(runner: Runner, folder: Path) -> None:
    """A job that needs no lock, such as a merge of the index, would make the folder again."""
    for job in runner.jobs():
        if job.state is JobState.RUNNING and job.output.startswith(f"{folder}/"):
            runner.job(job.id).kill()


def _refuse_if_monitored(runner: Runner, monitor: MonitorStore) -> None:
    """A monitor does not hold the crawl's lock. Jobs that a dead manager has left do not count."""
    if monitor.exists() and status_of(monitor, runner.conf).state is not MonitorState.STOPPED:
        raise MinihadoopError(
            f"`minisearch monitor {monitor.name}` is running; stop it first, with "
            f"`minisearch monitor-stop {monitor.name}`"
        )
