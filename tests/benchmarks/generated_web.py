"""Serves a made-up web on loopback: `python -m ... HOSTS PAGES_PER_HOST LATENCY LINKS`.

Page n links to 2n + 1 and 2n + 2, so all can be reached, and to LINKS pages at random, of which
every fourth is on another host. With no LINKS it is a chain. It prints its port, and then the time
after each tenth of the pages.
"""

import asyncio
import random
import sys
import time

import uvloop

HOSTS, PAGES, LINKS = int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[4])
LATENCY = float(sys.argv[3])
WORDS = [f"word{number}" for number in range(5000)]
TEXTS = [" ".join(random.Random(seed).choices(WORDS, k=150)) for seed in range(1009)]


def page(host, number, port):
    serial = host * PAGES + number
    children = (2 * number + 1, 2 * number + 2) if LINKS else (number + 1,)
    links = [f"/p/{child}" for child in children if child < PAGES]
    for at in range(LINKS):
        other, target = divmod(hash((serial, at)) % (HOSTS * PAGES), PAGES)
        links.append(f"http://127.0.1.{other + 1}:{port}" * (at % 4 == 3) + f"/p/{target}")
    anchors = "".join(f'<li><a href="{link}">more</a>' for link in links)
    return f"<title>Page {serial}</title><p>{TEXTS[serial % 1009]}</p><ul>{anchors}</ul>".encode()


class Connection(asyncio.Protocol):
    served = 0

    def connection_made(self, transport):
        self.transport, self.request = transport, b""
        address, self.port = transport.get_extra_info("sockname")
        self.host = int(address.rpartition(".")[2]) - 1

    def data_received(self, data):
        self.request += data
        if self.request.endswith(b"\r\n\r\n"):
            path, self.request = self.request.split(b" ", 2)[1], b""
            asyncio.get_running_loop().call_later(LATENCY, self.answer, path)

    def answer(self, path):
        status, body = b"404 Not Found", b""
        if path.startswith(b"/p/"):
            status, body = b"200 OK", page(self.host, int(path[3:]), self.port)
            if (
                Connection.served % (HOSTS * PAGES // 10) == 0
                or Connection.served == HOSTS * PAGES - 1
            ):
                print(time.monotonic(), flush=True)
            Connection.served += 1
        if not self.transport.is_closing():
            head = b"HTTP/1.1 %b\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n"
            self.transport.write(head % (status, len(body)) + body)


async def main():
    port = 0
    for host in range(HOSTS):
        server = await asyncio.get_running_loop().create_server(
            Connection, f"127.0.1.{host + 1}", port
        )
        port = server.sockets[0].getsockname()[1]
    print(port, flush=True)
    await asyncio.Event().wait()


uvloop.run(main())
