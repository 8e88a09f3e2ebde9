"""The monitor beside itself with its two ideas turned off, on 50 hosts of mixed speed."""

import asyncio
import math
import random
import statistics
import threading
import time
from contextlib import contextmanager
from typing import NamedTuple

from tests.benchmarks.measuring import report
from tests.support import clusters
from tests.support.shop import lines_of, monitoring, new_name

HOSTS, PAGES, CHANGING = 50, 1000, 0.05
INTERVAL, BATCH = 20, 1  # long enough for the slowest cycle
SEEDS = (1, 2, 3)


class Site(NamedTuple):
    pages: int
    latency: float
    bandwidth: float  # of a connection
    size: int
    has_validators: bool


def sites_of(rng):
    def log_uniform(low, high):
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    weights = rng.sample([1 / rank for rank in range(1, HOSTS + 1)], HOSTS)  # Zipf's law
    return [
        Site(round(PAGES * weight / sum(weights)), log_uniform(0.01, 0.4), log_uniform(1e5, 5e6),
             rng.randrange(20_000, 60_000), number % 2 == 0)
        for number, weight in enumerate(weights)
    ]  # fmt: skip


class Web:
    """In each interval, some pages change at random moments. A page's price counts its changes."""

    def __init__(self, seed):
        self.sites, self.urls = sites_of(rng := random.Random(seed)), {}
        codes = [f"{at}-{n}" for at, site in enumerate(self.sites) for n in range(site.pages)]
        self.changes, start = {code: [] for code in codes}, time.time()
        for cycle in range(20):
            for code in rng.sample(codes, round(CHANGING * len(codes))):
                self.changes[code].append(start + INTERVAL * (cycle + rng.random()))

    async def listen(self):
        for at in range(HOSTS):
            server = await asyncio.start_server(self._talk, f"127.0.1.{at + 1}", 0)
            self.urls[at] = "http://{}:{}".format(*server.sockets[0].getsockname())

    async def _talk(self, reader, writer):
        try:
            while True:
                writer.write(await self._answer((await reader.readuntil(b"\r\n\r\n")).decode()))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def _answer(self, request):
        if (code := request.split(" ", 2)[1][1:]) not in self.changes:
            return b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
        site = self.sites[int(code.partition("-")[0])]
        await asyncio.sleep(site.latency)
        price = sum(moment < time.time() for moment in self.changes[code])
        if site.has_validators and f'If-None-Match: "{price}"' in request:
            return b"HTTP/1.1 304 Not Modified\r\n\r\n"
        others = "<li><a href=/other>Another product that you may like</a>" * (site.size // 56)
        body = f"<h1>Item {code}</h1><p id=price>{price}</p><ul>{others}</ul>"
        await asyncio.sleep(len(body) / site.bandwidth)
        tag = f'ETag: "{price}"\r\n' * site.has_validators
        return f"HTTP/1.1 200 OK\r\n{tag}Content-Length: {len(body)}\r\n\r\n{body}".encode()


@contextmanager
def served(web):
    loop = asyncio.new_event_loop()
    loop.run_until_complete(web.listen())
    (thread := threading.Thread(target=loop.run_forever)).start()
    try:
        yield web
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


def watch(seed, folder, cycles, *options):
    """The cycles, and for each change whether it was reported in time."""
    with served(Web(seed)) as web:
        rows = (f"{c},{web.urls[int(c.split('-')[0])]}/{c},//*[@id='price']\n" for c in web.changes)
        (file := folder / "watch.csv").write_text("code,url,select\n" + "".join(rows))
        name = new_name()
        with monitoring(name, file, "--cycles", cycles, *options, interval=INTERVAL) as monitor:
            assert monitor.wait() == 0, monitor.said
    [data] = lines_of("monitor-report", name, "--json")
    assert data["success_rate"] == 1
    assert [each["pages"] for each in data["cycles"]] == [len(web.changes)] * cycles
    reported = {}
    for event, arrival in zip(monitor.events, monitor.arrivals, strict=True):
        for price in range(int(event["changes"][0]["new"])):
            reported.setdefault((event["code"], price), arrival)
    first, last = (data["cycles"][at]["started"] for at in (0, -1))
    in_time = [
        reported.get((code, price), math.inf) - moment <= INTERVAL + BATCH
        for code, moments in web.changes.items()
        for price, moment in enumerate(moments)
        if first < moment < last
    ]
    return data["cycles"], in_time


def bench_cycle(folder):
    def typical(cycles):
        return statistics.median(each["actual"] for each in cycles)

    times, errors, in_time = [], [], []
    with clusters.running_cluster(folder / "home"):
        for seed in SEEDS:
            ours, timely = watch(seed, folder, 6)
            conditional = watch(seed, folder, 3, "--assign", "round-robin")[0]
            plain = watch(seed, folder, 3, "--assign", "round-robin", "--no-conditional")[0]
            times.append((typical(ours[3:]), typical(plain[1:]), typical(conditional[1:])))
            errors += [abs(each["predicted"] / each["actual"] - 1) for each in ours[3:]]
            in_time += timely
    for at, peer, target in (1, "fetching everything", 0.3), (2, "conditional", 0.15):
        saved = statistics.median(1 - each[0] / each[at] for each in times)
        details = ", ".join(f"{each[0]:.2f} against {each[at]:.2f} s" for each in times)
        report(f"time saved on round-robin, {peer}", saved, at_least=target, details=details)
    report("largest error of prediction after three cycles", max(errors), at_most=0.15)
    share, details = statistics.mean(in_time), f"of {len(in_time)}"
    report("changes reported within an interval and a batch", share, at_least=0.95, details=details)
