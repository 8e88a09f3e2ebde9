"""A shop whose prices a test changes, and a running `minisearch monitor` that watches it."""

import itertools
import json
import os
import re
import threading
import time
from contextlib import contextmanager

from tests.support.commands import run, start
from tests.support.waiting import eventually
from tests.support.web import Reply, serving

SELECT, IGNORE = "//div[@id='product']", "//*[@class='advert']"


class Shop:
    """Every response has another advert and another time. `items` holds what is watched."""

    def __init__(self, server, count):
        self.server, self._adverts = server, itertools.count()
        self.items = {f"p{n}": [f"Item {n}", f"Price: ${n}.00", "In stock"] for n in range(count)}
        server.pages |= {f"/{code}": lambda code=code: self._page(code) for code in self.items}

    def url(self, code):
        return f"{self.server.url}/{code}"

    def write_list(self, path, codes=None):
        rows = (f"{code},{self.url(code)},{SELECT},{IGNORE}\n" for code in codes or self.items)
        path.write_text("code,url,select,ignore\n" + "".join(rows))
        return path

    def _page(self, code):
        if not isinstance(blocks := self.items[code], list):
            return blocks
        first, *rest = (f"<p>{block}</p>" for block in blocks)
        advert = f"<div class=advert>Offer {(number := next(self._adverts))}</div>" * (number % 3)
        return Reply(
            f"<title>Shop</title><h2>Sale {number}</h2><div id=product>{first}{advert}"
            f"{''.join(rest)}</div><footer>{time.time()}</footer>".encode()
        )


@contextmanager
def shop(count, host="127.0.0.1"):
    with serving({}, host) as server:
        yield Shop(server, count)


def new_name():
    return f"watch-{os.urandom(4).hex()}"


class Monitor:
    def __init__(self, process):
        self.process, self.events, self.arrivals, self.said = process, [], [], []
        self._readers = [threading.Thread(target=each) for each in (self._read, self._listen)]
        for reader in self._readers:
            reader.start()

    def until(self, condition):
        def holds():
            assert self.process.poll() is None or condition(), self.said
            return condition()

        return eventually(holds)

    def has_said(self, pattern):
        return [found for line in self.said if (found := re.search(pattern, line))]

    def next_cycles(self, count):
        wanted = len(self.has_said("^Visited")) + count
        self.until(lambda: len(self.has_said("^Visited")) >= wanted)

    def wait(self):
        for reader in self._readers:
            reader.join()
        return self.process.wait()

    def _read(self):
        for line in self.process.stdout:
            self.arrivals.append(time.time())
            self.events.append(json.loads(line))

    def _listen(self):
        for line in self.process.stderr:
            self.said.append(line)


@contextmanager
def monitoring(name, watch_list, *options, interval=0.3):
    timing = "--interval", interval, "--batch", 1
    with start("minisearch", "monitor", name, watch_list, *timing, *options) as process:
        monitor = Monitor(process)
        try:
            yield monitor
        finally:
            process.terminate()
            monitor.wait()


def lines_of(*args, **options):
    return [json.loads(line) for line in run("minisearch", *args, **options).stdout.splitlines()]


def once(name, watch_list, *options):
    """The events of one cycle."""
    return lines_of("monitor", name, watch_list, "--cycles", 1, *options)


def history(name):
    return lines_of("monitor-report", name, "--events")


def gist(event):
    return event["code"], event["kind"], [(each["old"], each["new"]) for each in event["changes"]]
