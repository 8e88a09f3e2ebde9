"""One HTTP request, within limits of size and time. Redirects are the caller's business."""

import os
import ssl
import zlib
from typing import NamedTuple, Self

import aiohttp
from yarl import URL

from minihadoop import __version__

AGENT = "minisearch"
MAX_BODY = 16 << 20  # on the wire, and again once inflated
TIMEOUT = 30
REDIRECTS = (301, 302, 303, 307, 308)
_HTML = ("text/html", "application/xhtml+xml")
_MAX_HEADER = 64 << 10


class FetchError(Exception):
    """No usable response came. The message says why."""


class Response(NamedTuple):
    version: str
    status: int
    reason: str
    headers: tuple[tuple[bytes, bytes], ...]
    body: bytes  # as sent, so perhaps compressed; empty if it was not wanted
    charset: str | None
    is_html: bool

    def header(self, name: str) -> str:
        """Bytes that are not UTF-8 become surrogates, which a URL turns back into escapes."""
        values = (value for key, value in self.headers if key.lower() == name.encode())
        return next(values, b"").decode(errors="surrogateescape").strip()

    def content(self) -> bytes:
        """The body, inflated."""
        encoding = self.header("content-encoding").lower()
        if "gzip" in encoding and self.body.startswith(b"\x1f\x8b"):
            return _inflate(self.body, 16 + zlib.MAX_WBITS)
        if "deflate" in encoding:
            has_header = self.body[:1] == b"\x78"
            return _inflate(self.body, zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
        return self.body


def _inflate(data: bytes, window: int) -> bytes:
    inflater = zlib.decompressobj(window)
    try:
        plain = inflater.decompress(data, MAX_BODY)
    except zlib.error:
        raise FetchError("its compressed body is damaged") from None
    if not inflater.eof:
        raise FetchError(f"its compressed body is cut short, or holds over {MAX_BODY >> 20} MiB")
    return plain


class Fetcher:
    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=5, ttl_dns_cache=300),
            timeout=aiohttp.ClientTimeout(total=TIMEOUT),
            headers={"User-Agent": f"{AGENT}/{__version__}", "Accept-Encoding": "gzip, deflate"},
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            max_line_size=_MAX_HEADER,
            max_field_size=_MAX_HEADER,
            max_headers=1000,
        )
        self._session._retry_connection = False  # its instant second try would break a delay
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def get(self, url: str, *, html_only: bool = True) -> Response:
        try:
            async with self._session.get(URL(url, encoded=True), allow_redirects=False) as reply:
                is_html = reply.content_type in _HTML or "Content-Type" not in reply.headers
                body = bytearray()
                while (is_html or not html_only) and (piece := await reply.content.readany()):
                    body += piece
                    if len(body) > MAX_BODY:
                        raise FetchError(f"its body is over {MAX_BODY >> 20} MiB")
                version = "HTTP/{}.{}".format(*reply.version or (1, 1))
                fields = reply.status, reply.reason or "", reply.raw_headers, bytes(body)
                return Response(version, *fields, reply.charset, is_html)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise FetchError(_reason(error)) from None


def _reason(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return f"no complete answer within {TIMEOUT} s"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its host name does not resolve"
    if isinstance(error, aiohttp.ClientSSLError | ssl.SSLError):
        cause = error.__cause__ or error
        return (
            f"TLS failed: {getattr(cause, 'verify_message', '') or getattr(cause, 'reason', cause)}"
        )
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    if isinstance(error, aiohttp.ServerDisconnectedError):
        return "the server hung up"
    return "its answer is not valid HTTP" if isinstance(error, aiohttp.ClientError) else str(error)
