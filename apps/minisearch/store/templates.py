"""Finds the lines that a site repeats on most of its pages, which are its *template*.

One page cannot show that its closing paragraph is a notice that every page has. We learn that when
a crawl is exported or its index is opened, and not while it is fetched. So what is stored of a page
depends on that page alone, and a page never seems to change because others have arrived.

A *site* here is the pages of one host in one language.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minisearch.store.segments import Page
from minisearch.urls.identity import host_of

Array = NDArray[Any]

_SAMPLE = 100  # We learn from this many pages of each site, namely those with the least ids.
_FEWEST = 5  # A line must be on this many of them, and on more than half.
_EDGE = 30  # We look at this many lines at each end of a page.
_LONG_LINE = 80  # A line of fewer bytes inside the text is a heading or a label, like "Returns:".


def site_of(url: str, language: str) -> int:
    return zlib.crc32(f"{host_of(url)} {language}".encode(errors="replace")) >> 1


def edge_of(lines: list[str]) -> list[int]:
    """Returns 32 bits for each line near either end of a page: its length, and then a checksum."""
    near = lines if len(lines) <= 2 * _EDGE else lines[:_EDGE] + lines[-_EDGE:]
    encoded = (line.encode(errors="replace") for line in near)
    return [min(len(line), 0xFFFF) << 16 | zlib.crc32(line) & 0xFFFF for line in encoded]


def split(lines: list[str], places: Iterable[int]) -> tuple[list[str], list[str]]:
    """Returns the lines that are not at these places of a page's edge, and those that are."""
    middle = max(0, len(lines) - 2 * _EDGE)
    cut = [place if place < _EDGE else place + middle for place in places]
    return [line for at, line in enumerate(lines) if at not in cut], [lines[at] for at in cut]


class Edges(NamedTuple):
    """The edges of many pages, one after another. All but `lines` have a row for each page."""

    ids: Array
    sites: Array
    sizes: Array  # These are the bytes of each page's main content.
    counts: Array
    lines: Array

    def owners(self) -> Array:
        """Returns the page of each line."""
        return np.arange(len(self.ids)).repeat(self.counts)

    def keys(self) -> Array:
        """Returns a number for each line, which stands for its text and its site."""
        return np.asarray(self.sites.astype(np.int64).repeat(self.counts) << 32 | self.lines)

    def template(self) -> Array:
        """Returns the keys of the lines that their sites repeat."""
        sample, owners = self._sample(), self.owners()
        is_sampled = np.isin(np.arange(len(self.ids)), sample)[owners]
        once_a_page = np.unique(owners[is_sampled] << 32 | self.lines[is_sampled])
        sites = self.sites[once_a_page >> 32].astype(np.int64)
        keys, counts = np.unique(sites << 32 | once_a_page & 0xFFFFFFFF, return_counts=True)
        sites, pages = np.unique(self.sites[sample], return_counts=True)
        is_on_most = 2 * counts > pages[sites.searchsorted(keys >> 32)]
        return np.asarray(keys[is_on_most & (counts >= _FEWEST)])

    def cut_by(self, template: Array) -> Array:
        """Returns which lines do not belong to their pages' main content."""
        if not (is_repeated := np.isin(self.keys(), template)).any():
            return is_repeated
        owners, ends, lengths = self.owners(), self.counts.cumsum(dtype=np.int64), self.lines >> 16
        own_before = np.concatenate(([0], (~is_repeated).cumsum()))
        is_at_start = own_before[:-1] == own_before[ends - self.counts][owners]
        is_at_end = own_before[:-1] == own_before[ends][owners]
        is_cut = is_repeated & (is_at_start | is_at_end | (lengths >= _LONG_LINE))
        # If only a name or a number would remain, the shared text is what the page says.
        remaining = self.sizes - np.bincount(owners, is_cut * (lengths + 1), len(self.ids))
        return np.asarray(is_cut & (remaining >= _LONG_LINE)[owners])

    def _sample(self) -> Array:
        order = np.lexsort((self.ids, self.sites))
        sites = self.sites[order]
        sample = order[np.arange(len(order)) - sites.searchsorted(sites) < _SAMPLE]
        # Copies of one page count once, or its whole text would seem to be the template.
        checksums = np.bincount(self.owners(), self.lines, len(self.ids)) + self.sizes
        texts = self.sites[sample].astype(np.int64) << 32 ^ checksums[sample].astype(np.int64)
        return np.asarray(sample[np.unique(texts, return_index=True)[1]])


class Templates:
    """The templates of stored pages. It holds only a sample of each site in memory."""

    def __init__(self, pages: Iterable[Page]) -> None:
        samples = defaultdict[int, list[Edges]](list)
        for page in pages:
            sample = samples[site_of(page.url, page.language)]
            sample.append(_edges_of(page))
            if len(sample) == 2 * _SAMPLE:
                sample[:] = sorted(sample, key=lambda edges: edges.ids.item())[:_SAMPLE]
        self._templates = {
            site: Edges(*map(np.concatenate, zip(*sample, strict=True))).template()
            for site, sample in samples.items()
            if len(sample) >= _FEWEST
        }

    def split(self, page: Page) -> tuple[str, set[str]]:
        """Returns a page's own content, and the lines that were removed from it."""
        template = self._templates.get(site_of(page.url, page.language))
        if template is None or not len(template) or not page.line_lengths:
            return page.content, set()
        own, cut = split(_lines_of(page), _edges_of(page).cut_by(template).nonzero()[0].tolist())
        return " ".join(own), set(cut).difference(own)


def _edges_of(page: Page) -> Edges:
    edge, size = edge_of(_lines_of(page)), len(page.content.encode(errors="replace"))
    columns = [page.id], [site_of(page.url, page.language)], [size], [len(edge)], edge
    return Edges(*(np.array(column, np.int64) for column in columns))


def _lines_of(page: Page) -> list[str]:
    lines, start = [], 0
    for length in page.line_lengths:
        lines.append(page.content[start : start + length])
        start += length + 1
    return lines
