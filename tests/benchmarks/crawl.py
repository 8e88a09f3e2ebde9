"""Whole `minisearch crawl` commands, on a cluster that is running."""

import itertools
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from tests.benchmarks.measuring import MIB, medians, peak_memory, report, timed
from tests.support import clusters, outside
from tests.support.commands import ROOT, run, start
from tests.support.waiting import eventually

NAMES = (f"crawl{number}" for number in itertools.count())


def crawl(*arguments, **options):
    """Pages, and seconds. The DFS syncs, so it would pay for what a peer has left unwritten."""
    os.sync()
    log = []
    seconds = timed(
        lambda: log.append(run("minisearch", "crawl", next(NAMES), *arguments, **options))
    )
    return int(re.search(r"holds (\d+) pages", log[0].stderr)[1]), seconds


@contextmanager
def nginx(root, folder, hosts):
    with socket.create_server((hosts[0], 0)) as probe:
        port = probe.getsockname()[1]
    listens = "".join(f"listen {host}:{port};" for host in hosts)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}"
        "http { access_log off; keepalive_requests 100000; types { text/html html; }"
        f" server {{ {listens} root {root}; }} }}"
    )
    with start(outside.program("nginx"), "-e", "/dev/null", "-c", folder / "nginx.conf"):
        eventually(lambda: (folder / "nginx.pid").exists())
        yield [f"http://{host}:{port}/index.html" for host in hosts]


@contextmanager
def generated_web(hosts, pages_per_host, latency, links):
    module = "tests.benchmarks.generated_web"
    with start(
        sys.executable, "-m", module, hosts, pages_per_host, latency, links, cwd=ROOT
    ) as web:
        port = int(web.stdout.readline())
        web.seeds = [f"http://127.0.1.{host + 1}:{port}/p/0" for host in range(hosts)]
        yield web


def bench_manual(folder):
    pytest.importorskip("scrapy")
    hosts, found = [f"127.0.0.{number}" for number in range(1, 5)], {}
    with (
        clusters.running_cluster(folder / "home"),
        nginx(outside.manual("postgresql-doc-15"), folder, hosts) as seeds,
    ):

        def ours():
            found["ours"], seconds = crawl(*seeds, "--keep-mirrors")
            return seconds

        def scrapy():
            peer = Path(__file__).with_name("scrapy_peer.py")
            seconds = timed(lambda: run(sys.executable, "-P", peer, folder / "items", *seeds))
            with open(folder / "items") as items:
                found["scrapy"] = len({json.loads(line)["url"] for line in items})
            return seconds

        def wget():
            scratch = tempfile.mkdtemp(dir=folder)
            command = [
                outside.program("wget"),
                "--no-proxy",
                "-q",
                "-r",
                "-l",
                "inf",
                "--warc-file=all",
            ]
            seconds = timed(lambda: subprocess.run([*command, *seeds], cwd=scratch))
            found["wget"] = len(list(Path(scratch).rglob("*.html")))
            shutil.rmtree(scratch)
            return seconds

        seconds = medians(ours, scrapy, wget)
    assert found["ours"] == found["wget"] and abs(found["scrapy"] - found["ours"]) <= 4, found
    rate, scrapy_rate, wget_rate = (found[who] / s for who, s in zip(found, seconds, strict=True))
    details = f"{rate:.0f} pages a second ({found})"
    report(
        "ours / Scrapy",
        rate / scrapy_rate,
        at_least=8,
        details=f"{scrapy_rate:.0f} against {details}",
    )
    report(
        "ours / wget with WARC", rate / wget_rate, at_least=1, details=f"{wget_rate:.0f} a second"
    )


def bench_nodes(folder):
    def pages_per_second(nodes):
        with clusters.running_cluster(home := folder / next(NAMES), nodes) as cluster:
            pages, seconds = crawl(
                *web.seeds,
                "--keep-mirrors",
                "--max-time",
                25,
                env={"MINIHADOOP_HOME": cluster.home},
            )
        shutil.rmtree(home)
        return pages / seconds

    with generated_web(200, 5000, 0.1, 8) as web:
        one, three = medians(lambda: pages_per_second(1), lambda: pages_per_second(3))
    report(
        "3 nodes / 1 node",
        three / one,
        at_least=2.9,
        details=f"{three:.0f} and {one:.0f} pages a second",
    )


def bench_chain(folder):
    def seconds():
        pages, took = crawl(*web.seeds)
        assert pages == 1000
        return took

    with clusters.running_cluster(folder / "home"), generated_web(1, 1000, 0, 0) as web:
        report("seconds for a chain of 1,000 pages", *medians(seconds), at_most=10)


def bench_million(folder):
    with (
        clusters.running_cluster(folder / "home") as cluster,
        generated_web(100, 10_000, 0, 8) as web,
        start(
            "minisearch", "crawl", "million", *web.seeds, "--keep-mirrors", stderr=None
        ) as command,
    ):
        driver = psutil.Process(command.pid)
        with peak_memory(lambda: [driver, *clusters.processes(cluster)], interval=1) as peaks:
            assert command.wait() == 0
        assert json.loads(run("minisearch", "status", "million", "--json").stdout)["count"] == 10**6
        times = [float(web.stdout.readline()) for _ in range(11)]
    first, last = 100_000 / (times[1] - times[0]), 100_000 / (times[10] - times[9])
    details = f"{last:.0f} against {first:.0f} pages a second; {times[10] - times[0]:.0f} s in all"
    report("last tenth / first tenth", last / first, at_least=0.7, details=details)
    report("MiB of the largest process", max(peaks.values()) / MIB, at_most=500)
