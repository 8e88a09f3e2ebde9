"""The drivers of the three steps. Each runs a solution's classes, and keeps its files in a folder.

crawl     frontier-N --Round--> pages-N, whose new links are frontier-N+1
number    pages-* --Count--> counts;  pages-* --Number--> ids;  pages-* --Edges--> edges
rank      edges --PageRank--> ranks_1, ranks_2, ...
"""

import itertools
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import minigraph
from minihadoop import ProgramError
from minihadoop.fs import Path, locate
from minihadoop.mapreduce import Input, Job, JobStatus, Runner, read_records
from minilab.project.web import WebServer

MAX_SUPERSTEPS = 500


def read_pairs(folder: Path) -> list[tuple[str, str]]:
    """Returns the lines of a job's output, each cut at its first tab."""
    return [pair for part in folder.glob("part-*") for pair in read_part(part)]


def read_part(part: Path) -> list[tuple[str, str]]:
    lines = (line.partition("\t") for line in part.read_bytes().decode().splitlines())
    return [(key, value) for key, _, value in lines]


def run_round(
    runner: Runner, solution: Any, server: WebServer, frontier: Path, pages: Path, reducers: int
) -> JobStatus:
    return runner.run(
        solution.Round,
        frontier,
        pages,
        reducers=reducers,
        params={"web": server.server_address},
        settings={"mapreduce.job.maps": reducers},
    )


class RoundResult(NamedTuple):
    frontier: int  # This counts the frontier's lines, repeats included.
    pages: list[tuple[str, str]]  # Each is a URL and its links.


def crawl(
    runner: Runner, solution: Any, server: WebServer, folder: Path, reducers: int
) -> Iterator[RoundResult]:
    """Runs rounds until one finds no new link, and yields the result of each.

    The URLs that have been tried are a set in this process. A crawl too large for that keeps them
    in the DFS, and brings them to the reducers with the frontier.
    """
    urls, tried = server.web.seeds, set[str]()
    for number in itertools.count(1):
        frontier, output = folder / f"frontier-{number}", folder / f"pages-{number}"
        frontier.write_bytes("".join(f"{url}\n" for url in urls).encode())
        run_round(runner, solution, server, frontier, output, reducers)
        pages = read_pairs(output)
        yield RoundResult(len(urls), pages)
        tried.update(urls)
        urls = [link for _, links in pages for link in links.split() if link not in tried]
        if not urls:
            return


def number_pages(
    runner: Runner, solution: Any, pages: Path, folder: Path, reducers: int
) -> dict[Any, Any]:
    """Writes `ids`. Returns the counts, which are all that passes through the driver."""

    def run(job: type[Job], output: str, **options: Any) -> None:
        chosen = reducers if job.reducers is None else job.reducers
        runner.run(job, Input(pages, "key-value"), folder / output, reducers=chosen, **options)

    run(solution.Count, "counts", settings={"mapreduce.job.output.format": "records"})
    counts = dict(read_records(folder / "counts"))
    run(solution.Number, "ids", params={"counts": counts})
    return counts


def vertices_of(ids: Path) -> dict[str, int]:
    """Maps each URL to its vertex. Vertices count from 0, whatever the first id is."""
    found = {url: int(id) for url, id in read_pairs(ids)}
    first = min(found.values())
    return {url: id - first for url, id in found.items()}


class Edges(Job):
    """Turns links into edges. This is a map-side join: every task holds all the ids."""

    input_format = "key-value"
    reducers = 0

    def setup(self) -> None:
        self.vertices = vertices_of(locate(self.task.params["ids"], self.task.conf))

    def map(self, url: str, links: str) -> Iterator[tuple[int, int]]:
        for link in dict.fromkeys(links.split()):
            if link in self.vertices:
                yield self.vertices[url], self.vertices[link]
            else:
                self.task.count("Links to pages that are not stored")


def rank(
    runner: Runner, solution: Any, edges: Path, vertices: int, folder: Path, workers: int
) -> minigraph.RunResult:
    """Runs `solution.PageRank`, which is a class, or the name of a C++ file beside the solution."""
    program, args = solution.PageRank, []
    if isinstance(program, str):
        program = os.path.join(os.path.dirname(solution.__file__), program)
        args = [vertices]  # GraphLite does not tell a vertex how many there are.
    result = minigraph.run(
        program,
        edges,
        folder / "ranks",
        args,
        workers=workers,
        format="edges",
        max_supersteps=MAX_SUPERSTEPS,
        conf=runner.conf,
        launcher=runner.kind,
    )
    if len(result.supersteps) >= MAX_SUPERSTEPS:
        raise ProgramError(
            f"PageRank is still running after {MAX_SUPERSTEPS} supersteps; once the total change "
            "is small, every vertex must vote to halt, and send nothing"
        )
    return result


def read_ranks(folder: Path) -> dict[int, float]:
    ranks = {}
    for part in folder.glob("ranks_*"):
        for line in part.read_bytes().decode().splitlines():
            id, _, value = line.partition(":")
            try:
                ranks[int(id)] = float(value)
            except ValueError:
                raise ProgramError(
                    f"PageRank must write `id: rank` with a number as the rank, not {line!r:.80}"
                ) from None
    return ranks
