"""Web servers on loopback that keep a log."""

import functools
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Reply(NamedTuple):
    body: bytes = b""
    status: int = 200
    headers: dict = {"Content-Type": "text/html"}


def page(title, *links):
    anchors = "".join(f'<a href="{link}">link</a>' for link in links)
    return Reply(f"<title>{title}</title><p>About {title}.</p>{anchors}".encode())


def redirect(location):
    return Reply(status=302, headers={"Location": location})


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def paths(self):
        return [path for path, _ in self.log]

    def handle_error(self, request, client_address):
        """A crawler may hang up on a body that it does not want."""


class Scripted(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self):
        self.server.log.append((self.path, time.monotonic()))
        reply = self.server.pages.get(self.path, Reply(status=404))
        body, status, headers = reply() if callable(reply) else reply
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(content, host="127.0.0.1"):
    """`content` is a folder, or maps paths to a `Reply` or to a function that gives one."""
    handler = Scripted if isinstance(content, dict) else functools.partial(Files, directory=content)
    with Server((host, 0), handler) as server:
        server.pages, server.log, server.url = content, [], f"http://{host}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
