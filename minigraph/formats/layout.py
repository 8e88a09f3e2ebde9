"""Works out which files make up a graph, in what format, and where their data starts."""

import errno
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from minigraph.engine.partition import MAX_VERTICES
from minigraph.formats.fields import BOM, is_number, is_whole, separator_of, split_fields
from minihadoop import FormatError, MinihadoopError, UsageError
from minihadoop.common import keys
from minihadoop.fs import Path, globs
from minihadoop.fs.compression import decompressed
from minihadoop.fs.lines import line_blocks

FORMATS = ("graphlite", "edges", "graphalytics", "adjacency")
MAX_WORKERS = 256
_COLUMNS = (
    {"source", "src", "from", "fromnodeid", "from_id", "source_id"},
    {"target", "dst", "dest", "destination", "to", "tonodeid", "to_id", "target_id"},
    {"weight", "cost", "distance"},
)


class GraphFile(NamedTuple):
    uri: str
    length: int
    holds: str  # edges, vertices, adjacency, or lines for the program's own loader
    start: int = 0  # of the data, after any header
    separator: str = ""  # empty for white space
    edge_count: int | None = None  # as its header promises


class GraphInput(NamedTuple):
    format: str
    files: list[GraphFile]
    vertex_counts: list[int] = []  # of each GraphLite partition
    workers: int = 1  # what its partitioning suggests


class _Line(NamedTuple):
    number: int
    start: int
    end: int
    text: str


def inspect(path: Path, format: str | None) -> GraphInput:
    """`format` is one of FORMATS, `custom` for the program's loader, or None to tell by looking."""
    if format not in (*FORMATS, "custom", None):
        raise UsageError(f"there is no graph format {format!r}; use one of: {', '.join(FORMATS)}")
    if format in ("graphalytics", None) and (pair := _graphalytics_pair(path)):
        return GraphInput("graphalytics", [_table(pair[0], "vertices"), _table(pair[1], "edges")])
    if format == "graphalytics":
        raise OSError(errno.ENOENT, "Expected a .v and an .e file with this name", str(path))
    workers = 1
    if path.is_dir():
        paths = [each for each in path.listdir() if not each.name.startswith(("_", "."))]
    elif path.exists():
        paths = [path]
    else:
        workers = len(paths := _partitions(path))
        format = format or "graphlite"
    if format is None:
        is_graphlite = paths == [path] and [len(_fields(each)) for each in _head(path, 1)] == [1]
        format = "graphlite" if is_graphlite else "edges"
    if format == "graphlite":
        counts, files = zip(*map(_graphlite_file, paths), strict=True)
        return GraphInput(format, list(files), list(counts), workers)
    if format == "edges":
        return GraphInput(format, [_table(each, "edges") for each in paths], [], workers)
    holds = "lines" if format == "custom" else format
    files = tuple(GraphFile(str(each), each.status().length, holds) for each in paths)
    return GraphInput(format, list(files), [], workers)


def check_edge_counts(graph: GraphInput, read_by_worker: list[list[int]]) -> None:
    for file, *counts in zip(graph.files, *read_by_worker, strict=True):
        if file.edge_count not in (None, sum(counts)):
            raise FormatError(
                f"{shown(file.uri)}, line 2: the header says {file.edge_count} edges, "
                f"but the file has {sum(counts)}"
            )


def shown(uri: object) -> str:
    return str(uri).removeprefix("file://")


def _graphalytics_pair(path: Path) -> tuple[Path, Path] | None:
    stem = re.sub(r"\.[ve](\.gz)?$", "", path.name)
    if stem == path.name and path.exists():
        return None
    vertices, edges = (_plain_or_gzip(path.parent / f"{stem}.{kind}") for kind in "ve")
    if vertices and not edges and not (path.exists() and stem == path.name):
        raise OSError(
            errno.ENOENT, "The .v file needs this .e file", shown(f"{path.parent / stem}.e")
        )
    return (vertices, edges) if vertices and edges else None


def _plain_or_gzip(path: Path) -> Path | None:
    return next((each for each in (path, path.parent / f"{path.name}.gz") if each.exists()), None)


def _partitions(prefix: Path) -> list[Path]:
    pattern = re.compile(rf"{re.escape(prefix.name)}_([1-9][0-9]*)(\.gz)?")
    beside = prefix.parent.glob(f"{globs.escape(prefix.name)}_*")
    found = {int(match[1]): each for each in beside if (match := pattern.fullmatch(each.name))}
    if not found:
        raise OSError(
            errno.ENOENT, f"No such graph, and no partition {prefix.name}_1", shown(prefix)
        )
    promised = re.search(r"_([1-9][0-9]*)w$", prefix.name)
    count = max(*found, int(promised[1]) if promised else 1)
    if count > MAX_WORKERS:
        raise MinihadoopError(f"{shown(prefix)} has {count} partitions; the limit is {MAX_WORKERS}")
    for number in range(1, count + 1):
        if number not in found:
            reason = f"Partition {number} of {count} is missing"
            raise OSError(errno.ENOENT, reason, shown(f"{prefix}_{number}"))
    return [found[number] for number in range(1, count + 1)]


def _graphlite_file(path: Path) -> tuple[int, GraphFile]:
    head, counts = _head(path, 3), []
    if not head:  # an empty partition
        return 0, GraphFile(str(path), 0, "edges")
    for at, what in enumerate(("vertices", "edges")):
        line = head[at] if at < len(head) else _Line(head[-1].number + 1, 0, 0, "")
        if len(fields := _fields(line)) != 1 or not is_whole(fields[0]):
            raise FormatError(
                f"{shown(path)}, line {line.number}: expected the number of {what}, as GraphLite "
                f"files start with, but found {line.text.strip()!r:.60}"
            )
        counts.append(int(fields[0]))
    if counts[0] > MAX_VERTICES:
        where = f"{shown(path)}, line {head[0].number}"
        raise FormatError(f"{where}: a file may have at most {MAX_VERTICES} vertices")
    separator = separator_of(head[2].text) if len(head) > 2 else ""
    file = GraphFile(str(path), path.status().length, "edges", head[1].end, separator, counts[1])
    return counts[0], file


def _table(path: Path, holds: str) -> GraphFile:
    """A list of edges or vertices. It may start with a row of column names."""
    head, start = _head(path, 2), 0
    if head and not any(map(is_number, _fields(head[0]))):
        names = [re.sub(r"[ -]", "_", name.lower()) for name in _fields(head[0])]
        for place, known in enumerate(_COLUMNS):
            if (
                holds == "edges"
                and known & set(names)
                and not known & set(names[place : place + 1])
            ):
                raise FormatError(
                    f"{shown(path)}, line {head[0].number}: the columns must be in the order "
                    f"source, target, weight, not {head[0].text.strip()!r:.80}"
                )
        start, head = head[0].end, head[1:]
    separator = separator_of(head[0].text) if head else ""
    return GraphFile(str(path), path.status().length, holds, start, separator)


def _fields(line: _Line) -> list[str]:
    return split_fields(line.text, separator_of(line.text))


def _head(path: Path, count: int) -> list[_Line]:
    """The first lines that are neither blank nor comments."""
    with path.open() as raw, decompressed(raw, path.name) as file:
        if file.read(2) in (b"\xff\xfe", b"\xfe\xff"):
            raise FormatError(f"{shown(path)} is UTF-16; save it as UTF-8")
        file.seek(0)
        longest = keys.MAX_LINE.parse(keys.MAX_LINE.default)
        blocks = line_blocks(lambda _: file.read(16 << 10), 0, float("inf"), longest, shown(path))
        return list(itertools.islice(filter(_fields, _numbered(blocks)), count))


def _numbered(blocks: Iterator[tuple[int, bytes]]) -> Iterator[_Line]:
    numbers = itertools.count(1)
    for start, data in blocks:
        for line in data.splitlines(keepends=True):
            text = line.removeprefix(BOM).decode(errors="replace")
            yield _Line(next(numbers), start, start := start + len(line), text)
