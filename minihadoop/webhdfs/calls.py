"""One WebHDFS operation: the request, its redirect to a DataNode, and its errors as our own."""

import errno
import functools
import http.client
import json
import os
import threading
from typing import IO, Any
from urllib.parse import quote, urlencode, urlsplit

from minihadoop.common import network
from minihadoop.common.errors import (
    AccessDenied,
    MinihadoopError,
    Unreachable,
    describe,
    os_error,
)
from minihadoop.fs.local import user_name

TOKEN_VARIABLE = "WEBHDFS_TOKEN"
OWN_TOKEN_VARIABLE = "MINIHADOOP_GATEWAY"  # ORIGIN TOKEN, for executors, which have no home
_TRIES = 3
_TIMEOUT = 120
_ERRNOS = {
    "FileNotFoundException": errno.ENOENT,
    "FileAlreadyExistsException": errno.EEXIST,
    "ParentNotDirectoryException": errno.ENOTDIR,
    "PathIsNotEmptyDirectoryException": errno.ENOTEMPTY,
    "AlreadyBeingCreatedException": errno.EBUSY,
    "IllegalArgumentException": errno.EINVAL,
}
_kept = threading.local()  # open connections


class Server:
    def __init__(self, authority: str, home: str, *, secure: bool) -> None:
        self.origin = f"https://{authority}" if secure else f"http://{authority}"
        self._home = home

    @property
    def token(self) -> str:
        return self.own_token or os.environ.get(TOKEN_VARIABLE, "").strip()

    @property
    def own_token(self) -> str:
        """If this is the gateway of the user's own cluster. No other server ever gets it."""
        origin, _, token = os.environ.get(OWN_TOKEN_VARIABLE, "").partition(" ")
        return token if origin == self.origin else _own_token(self.origin, self._home)

    def json(self, method: str, op: str, path: str, **parameters: Any) -> Any:
        reply = self.call(method, op, path, **parameters)
        try:
            return json.loads(reply or b"{}")
        except ValueError:
            raise MinihadoopError(f"{self.origin} does not speak WebHDFS") from None

    def call(
        self, method: str, op: str, path: str, body: IO[bytes] | None = None, **parameters: object
    ) -> bytes:
        given = {k: str(v).lower() if isinstance(v, bool) else v for k, v in parameters.items()}
        query = {"op": op} | {name: value for name, value in given.items() if value is not None}
        query |= {"delegation": token} if (token := self.token) else {"user.name": user_name()}
        encoded = quote(path, errors="surrogateescape"), urlencode(query, quote_via=quote)
        url = "{}/webhdfs/v1{}?{}".format(self.origin, *encoded)
        dead = list[str]()
        while True:
            avoiding = f"&excludedatanodes={','.join(dead)}" if dead else ""
            status, location, reply = _request(method, url + avoiding)
            if status != 307:
                if body and status < 300:
                    raise MinihadoopError(f"{self.origin} took no data; is it WebHDFS?")
                break
            try:
                status, _, reply = _request(method, location, body)
                break
            except Unreachable:  # a DataNode that the NameNode still believes in
                dead.append(urlsplit(location).hostname or "")
                if op == "APPEND" or len(dead) == _TRIES:
                    raise
        if status >= 300:
            raise self._error(status, reply, path)
        return reply

    def _error(self, status: int, reply: bytes, path: str) -> Exception:
        try:
            remote = json.loads(reply)["RemoteException"]
            kind = remote["exception"]
            message = remote["message"].partition("\n")[0][:300]
        except (ValueError, KeyError, TypeError, AttributeError):
            kind, message = "", f"it answers HTTP {status}; is that the NameNode's HTTP port?"
        if status == 401 or kind == "InvalidToken":
            return AccessDenied(
                f"{self.origin} wants a valid delegation token in ${TOKEN_VARIABLE}; "
                "for one of our clusters, `minihadoop cluster token` prints it"
            )
        if kind in _ERRNOS and kind != "IllegalArgumentException":
            return os_error(errno.EISDIR if "not a file" in message else _ERRNOS[kind], path)
        if kind == "AccessControlException":
            return OSError(
                errno.ENOTDIR if "not a directory" in message else errno.EACCES, message, path
            )
        return OSError(_ERRNOS.get(kind, errno.EIO), f"{self.origin}: {message}", path)


def _request(method: str, url: str, body: IO[bytes] | None = None) -> tuple[int, str, bytes]:
    """The status, Location and body. If a kept connection has been closed, we use another."""
    parts = urlsplit(url)
    headers = {"Content-Type": "application/octet-stream"}
    headers["Content-Length"] = str(body.seek(0, os.SEEK_END) if body else 0)
    key = os.getpid(), parts.scheme, parts.netloc
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = vars(_kept).pop(str(key), None) if method == "GET" else None  # safe to repeat
    while True:
        is_new = connection is None
        try:
            connection = connection or kind(parts.netloc, timeout=_TIMEOUT, blocksize=1 << 20)
            if body:
                body.seek(0)
            connection.request(method, f"{parts.path}?{parts.query}", body, headers)
            response = connection.getresponse()
            outcome = response.status, response.getheader("Location", ""), response.read()
        except (OSError, http.client.HTTPException) as error:
            if connection:
                connection.close()
            if is_new or not isinstance(error, ConnectionError):
                raise Unreachable(f"no WebHDFS at {parts.netloc}: {describe(error)}") from None
            connection = None
        else:
            if (kept := vars(_kept).setdefault(str(key), connection)) is not connection:
                kept.close()
                vars(_kept)[str(key)] = connection
            return outcome


@functools.cache
def _own_token(origin: str, home: str) -> str:
    if not network.is_this_host(urlsplit(origin).hostname or ""):
        return ""
    from minihadoop.cluster import Cluster

    address, token = Cluster(os.path.expanduser(home)).web() or ("", "")
    return token if address == origin.replace("//localhost:", f"//{network.LOOPBACK}:") else ""
