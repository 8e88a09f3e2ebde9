"""WARC 1.1, with one gzip member for each record, so that any record can be read on its own."""

import base64
import hashlib
import time
import uuid
import zlib
from typing import IO

from minihadoop import FormatError
from minisearch.fetch.options import USER_AGENT
from minisearch.fetch.response import Response

_GZIP = 16 + zlib.MAX_WBITS
_FRAMING = (b"transfer-encoding", b"content-length")


def info_record() -> bytes:
    block = f"software: {USER_AGENT}\r\nformat: WARC File Format 1.1\r\n".encode()
    return _record("warcinfo", time.time(), block, {"Content-Type": "application/warc-fields"})


def response_record(url: str, fetched: float, response: Response, *, is_whole: bool) -> bytes:
    fields = {
        "WARC-Target-URI": url,
        "WARC-Payload-Digest": _digest(response.body),
        "Content-Type": "application/http; msgtype=response",
    }
    if not is_whole:
        fields["WARC-Truncated"] = "disconnect" if response.is_cut else "unspecified"
    return _record("response", fetched, _message(response), fields)


def revisit_record(url: str, fetched: float, response: Response) -> bytes:
    fields = {
        "WARC-Target-URI": url,
        "WARC-Profile": "http://netpreserve.org/warc/1.1/revisit/server-not-modified",
        "Content-Type": "application/http; msgtype=response",
    }
    return _record("revisit", fetched, _message(response), fields)


def _message(response: Response) -> bytes:
    """The body was de-chunked on arrival, so the headers that framed it are set aside."""
    lines = [f"{response.version} {response.status} {response.reason}".encode(errors="replace")]
    for name, value in response.headers:
        prefix = b"X-Crawler-" if name.lower() in _FRAMING else b""
        lines.append(prefix + name + b": " + value)
    return b"\r\n".join([*lines, b"Content-Length: %d" % len(response.body), b"", response.body])


def read_member(file: IO[bytes]) -> tuple[bytes, bytes]:
    """The record that starts at the file's position: as it is stored, and inflated."""
    inflater = zlib.decompressobj(_GZIP)
    packed = bytearray()
    record = bytearray()
    while not inflater.eof:
        if not (piece := file.read(32 << 10)):
            raise FormatError("a WARC record is cut short")
        packed += piece
        record += inflater.decompress(piece)
    return bytes(packed[: len(packed) - len(inflater.unused_data)]), bytes(record)


def read_response(file: IO[bytes]) -> Response:
    record = read_member(file)[1]
    about, head, body = record.removesuffix(b"\r\n\r\n").split(b"\r\n\r\n", 2)
    first, *lines = head.split(b"\r\n")
    version, status, reason = first.decode(errors="replace").split(" ", 2)
    headers = tuple((name, value) for name, _, value in (line.partition(b": ") for line in lines))
    return Response(version, int(status), reason, headers, body, b"Truncated: disconnect" in about)


def _record(kind: str, when: float, block: bytes, fields: dict[str, str]) -> bytes:
    fields = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<urn:uuid:{uuid.uuid4()}>",
        "WARC-Date": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(when)),
        **fields,
        "Content-Length": str(len(block)),
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    record = f"WARC/1.1\r\n{head}\r\n".encode() + block + b"\r\n\r\n"
    return zlib.compress(record, 1, _GZIP)  # whose checksum stands in for a block digest


def _digest(data: bytes) -> str:
    return "sha1:" + base64.b32encode(hashlib.sha1(data).digest()).decode()
