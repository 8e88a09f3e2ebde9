"""`minilab project`: runs one step of a solution on the cluster, or the experiments."""

import csv
import socket
import sys
from argparse import Namespace
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

from minihadoop import MinihadoopError, ProgramError, UsageError
from minihadoop.cluster import Cluster
from minihadoop.fs import Path as DfsPath
from minihadoop.mapreduce import Runner
from minilab import catalogue
from minilab.project import experiments, steps
from minilab.project.chart import Chart
from minilab.project.web import Web, serving

_LAB = "search-engine"
_FOLDER = "minilab-project"  # In the user's DFS folder, this holds a folder for each step.
_STEPS = ("crawl", "number", "rank")
_MAX_HOSTS, _MAX_VERTICES = 10_000, 1_000_000  # The web and the graph are generated in memory.


def run(options: Namespace) -> int:
    folder = Path(options.folder).absolute()
    if not (folder / catalogue.MARKER).is_file() or (lab := catalogue.lab_of(folder)).name != _LAB:
        raise UsageError(f"{folder} is not a folder that `minilab new {_LAB}` has made")
    if options.hosts > _MAX_HOSTS or options.vertices > _MAX_VERTICES:
        raise UsageError(f"the limits are {_MAX_HOSTS:,} hosts and {_MAX_VERTICES:,} vertices")
    check_address(options.listen)
    solution, task = _load(folder), lab.task()
    web = Web(options.seed, options.hosts, task["forbidden"])
    if options.step == "experiments":
        _save(experiments.pages_by_nodes(solution, web), folder / "results/crawl")
        chart = experiments.time_by_workers(solution, options.vertices, options.seed)
        _save(chart, folder / "results/pagerank")
        return 0
    with Cluster().running() as conf, Runner("cluster", conf) as runner:
        root, at = runner.locate(_FOLDER), _STEPS.index(options.step)
        if at and not (root / _STEPS[at - 1] / "_SUCCESS").exists():
            raise MinihadoopError(f"run `minilab project {_STEPS[at - 1]}` first")
        for outdated in _STEPS[at:]:
            (root / outdated).delete(recursive=True, missing_ok=True)
        if options.step == "crawl":
            _crawl(runner, solution, root, web, options.listen)
        elif options.step == "number":
            _number(runner, solution, root, task["first_id"])
        else:
            _rank(runner, solution, root)
        (root / options.step / "_SUCCESS").write_bytes(b"")
    print(f"See the files with `minihadoop fs -ls {_FOLDER}/{options.step}`.")
    return 0


def check_address(text: str) -> None:
    """Tasks are told this very address, so it cannot be 0.0.0.0. Nor can it be this host's name,
    which often stands for a loopback address here."""
    try:
        if IPv4Address(text).is_unspecified:
            raise ValueError("the nodes could not tell which machine that is")
        socket.create_server((text, 0)).close()
    except (ValueError, OSError) as error:
        wanted = "--listen needs an IPv4 address of this machine"
        raise UsageError(f"{wanted}, not {text!r:.60}: {error!s:.100}") from None


def _load(folder: Path) -> Any:
    sys.path.append(str(folder))
    try:
        solution = catalogue.load_file(folder / catalogue.SOLUTION, "solution")
    except Exception as error:
        where = catalogue.traceback_within(error, folder)
        raise ProgramError(f"{catalogue.SOLUTION} failed to load:\n{where}") from None
    for name in "Round", "Count", "Number", "PageRank":
        if not hasattr(solution, name):
            raise ProgramError(f"{catalogue.SOLUTION} must define {name}")
    return solution


def _crawl(runner: Runner, solution: Any, root: DfsPath, web: Web, address: str) -> None:
    stored = 0
    with serving(web, address=address) as server:
        rounds = steps.crawl(runner, solution, server, root / "crawl", len(runner.nodes()))
        for number, (frontier, pages) in enumerate(rounds, 1):
            print(f"Round {number}: frontier {frontier:,}, stored {len(pages):,}", flush=True)
            stored += len(pages)
    if not stored:
        raise ProgramError("Round stored no page; `minilab check` says what is wrong")
    print(f"Stored {stored:,} pages, with {len(server.requests):,} requests.")


def _number(runner: Runner, solution: Any, root: DfsPath, first: int) -> None:
    pages, folder = root / "crawl/pages-*", root / "number"
    counts = steps.number_pages(runner, solution, pages, folder, len(runner.nodes()))
    print(f"Count gave {counts!r:.300}")
    ids = [id for _, id in steps.read_pairs(folder / "ids")]
    if not ids or set(ids) != set(map(str, range(first, first + len(ids)))):
        raise ProgramError(f"Number's ids do not count up from {first}; `minilab check` says why")
    status = runner.run(steps.Edges, pages, folder / "edges", params={"ids": str(folder / "ids")})
    edges = status.counters["Map-Reduce Framework"].get("Map output records", 0)
    print(f"Numbered {len(ids):,} pages, which have {edges:,} links between them.")


def _rank(runner: Runner, solution: Any, root: DfsPath) -> None:
    urls = {vertex: url for url, vertex in steps.vertices_of(root / "number/ids").items()}
    edges, folder = root / "number/edges", root / "rank"
    result = steps.rank(runner, solution, edges, len(urls), folder, len(runner.nodes()))
    ranks = steps.read_ranks(folder)
    total = sum(ranks.values())
    print(f"After {len(result.supersteps)} supersteps the ranks add up to {total:.6f}. The best:")
    for id in sorted(ranks, key=lambda id: -ranks[id])[:10]:
        print(f"  {ranks[id]:.6f}  {urls[id]}")


def _save(chart: Chart, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    path.with_suffix(".svg").write_text(chart.svg(), "utf-8")
    with open(path.with_suffix(".csv"), "w", newline="") as file:
        csv.writer(file).writerows(chart.rows())
    print(f"Wrote {path}.svg, and its points to {path.name}.csv beside it.", flush=True)
