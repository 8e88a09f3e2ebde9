"""Reads SEED arguments: URLs, or files of them as people save them."""

import csv
import os
import re
from collections.abc import Iterator

from minihadoop import FormatError, MinihadoopError, UsageError
from minisearch.resolving import BadUrl
from minisearch.text_files import read_text
from minisearch.urls import host_of, is_loopback, normalise

MAX_SEEDS = 100_000
MAX_FILE = 32 << 20
_URL_COLUMNS = ("url", "urls", "seed", "seeds", "link", "address", "website", "site")
_BARE_HOST = re.compile(r"(localhost|\[[0-9a-f:]+\]|[\w-]+(\.[\w-]+)+)(:[0-9]+)?([/?#].*)?", re.I)


def read_seeds(arguments: list[str]) -> list[str]:
    seeds: list[str] = []
    for argument in arguments:
        if "://" not in argument and os.path.exists(argument):
            seeds += _from_file(argument)
        elif re.fullmatch(r"(/|\./|\.\./).*|[^/]*\.(txt|csv|tsv|list)", argument):
            raise MinihadoopError(f"{argument}: no such file of seeds")
        else:
            try:
                seeds.append(as_url(argument))
            except BadUrl as error:
                raise UsageError(f"{argument!r:.100} is not a URL or a file: {error}") from None
    if len(seeds) > MAX_SEEDS:
        raise UsageError(f"a crawl may have at most {MAX_SEEDS} seeds")
    return list(dict.fromkeys(seeds))


def as_url(text: str) -> str:
    """Without a scheme, it is https, except on this machine."""
    if re.search(r"\shttps?://", text):
        raise BadUrl("it holds several; put one on each line")
    if "://" not in text and _BARE_HOST.fullmatch(text):
        text = f"{'http' if is_loopback(host_of(f'http://{text}')) else 'https'}://{text}"
    return normalise(text)


def _from_file(path: str) -> list[str]:
    text = read_text(path, MAX_FILE)
    seeds = []
    for number, cell in _cells(text):
        try:
            seeds.append(as_url(cell))
        except BadUrl as error:
            raise FormatError(
                f"{path}, line {number}: {cell!r:.80} is not a URL: {error}"
            ) from None
    if not seeds:
        raise FormatError(f"{path} lists no URL")
    return seeds


def _cells(text: str) -> Iterator[tuple[int, str]]:
    """Each line's URL. In a table, a heading such as `url` says which column holds it."""
    column, separator = 0, ""
    for number, line in enumerate(text.splitlines(), start=1):
        if not (line := re.sub(r"(^|\s)#.*", "", line)).strip(' \t\xa0,;"'):
            continue
        if number == 1 and re.fullmatch('"?sep=."?', line.strip()):
            continue
        if not separator and "://" not in line:
            for candidate in ",;\t|":
                names = [name.strip(' "').lower() for name in line.split(candidate)]
                if found := [at for at, name in enumerate(names) if name in _URL_COLUMNS]:
                    column, separator = found[0], candidate if len(names) > 1 else ""
                    break
            if found:
                continue
        cells = next(csv.reader([line[:100_000]], delimiter=separator)) if separator else [line]
        yield number, cells[column].strip().strip('"') if column < len(cells) else ""
