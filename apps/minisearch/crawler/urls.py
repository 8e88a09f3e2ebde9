"""A URL's identity: its normal form, its id, its host's shard, and whether it is in scope."""

import functools
import hashlib
import ipaddress
import re
from collections.abc import Iterable

from minisearch.crawler.resolving import BadUrl, Url, resolve

MAX_LENGTH = 2048
SHARDS = 64  # part of the stored format
_ESCAPE = re.compile(r"%([0-9a-fA-F]{2})")
_STRAY_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")
_HOST = re.compile(r"https?://(\[[^\]]*\]|[^:/]*)")


def normalise(link: str, base: Url | None = None, charset: str = "utf-8") -> str:
    """One spelling for each address, and the one that is fetched. Raises `BadUrl`."""
    if len(link) > 4 * MAX_LENGTH:
        raise BadUrl(f"it is over {MAX_LENGTH} characters long")
    url = resolve(link, base, charset)
    normal = url.origin + plain_escapes(url.path + url.query)  # and never with credentials
    if len(normal) > MAX_LENGTH:
        raise BadUrl(f"it is over {MAX_LENGTH} characters long")
    return normal


def plain_escapes(text: str) -> str:
    """Decodes the escapes that never mean anything, and writes the others in upper case."""

    def rewrite(escape: re.Match[str]) -> str:
        character = chr(int(escape[1], 16))
        return character if re.fullmatch(r"[a-zA-Z0-9._~-]", character) else escape[0].upper()

    # After a stray percent sign, decoding could form an escape that was not there.
    return text if "%" not in text or _STRAY_PERCENT.search(text) else _ESCAPE.sub(rewrite, text)


def host_of(url: str) -> str:
    """The unit of partitioning and politeness: the host's name, without its port."""
    match = _HOST.match(url)
    return match[1] if match else ""


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def stable_hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def page_id(url: str) -> int:
    """53 bits, so that it survives JSON and spreadsheets' doubles."""
    return stable_hash(url) >> 11


@functools.lru_cache(maxsize=1 << 16)
def shard_of(host: str) -> int:
    return stable_hash(host) % SHARDS


def place_shards(nodes: list[str]) -> list[int]:
    """Each shard's node, by rendezvous hashing: a node that comes or goes moves only its share."""
    return [
        max(range(len(nodes)), key=lambda at: stable_hash(f"{shard} {nodes[at]}"))
        for shard in range(SHARDS)
    ]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class Scope:
    """The seeds' hosts, with or without `www.`."""

    def __init__(self, hosts: Iterable[str]) -> None:
        self._hosts = {host.removeprefix("www.") for host in hosts}

    def __contains__(self, url: str) -> bool:
        return host_of(url).removeprefix("www.") in self._hosts
