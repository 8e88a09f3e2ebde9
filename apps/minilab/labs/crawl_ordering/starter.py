"""README.md says what to write."""

from collections.abc import Callable


def crawl(seed: str, fetch: Callable[[str], list[str]], budget: int) -> None:
    raise NotImplementedError("write crawl")
