import time

from minihadoop.cluster import Cluster
from tests.benchmarks.measuring import MIB, medians, report, timed
from tests.support import clusters
from tests.support.commands import ROOT, run
from tests.support.waiting import eventually

IDLE_SECONDS = 20


def bench_start(folder):
    def start_afresh():
        cluster = Cluster(folder / str(time.time_ns()))
        try:
            return timed(
                lambda: run("minihadoop", "cluster", "start", env={"MINIHADOOP_HOME": cluster.home})
            )
        finally:
            cluster.stop()

    report("seconds until 3 nodes are usable", *medians(start_afresh, runs=5), at_most=2)


def bench_idle(folder):
    with clusters.running_cluster(folder / "home") as cluster:
        time.sleep(3)
        processes = clusters.processes(cluster)
        before = sum(sum(each.cpu_times()[:2]) for each in processes)
        time.sleep(IDLE_SECONDS)
        used = sum(sum(each.cpu_times()[:2]) for each in processes) - before
        memory = sum(each.memory_full_info().pss for each in processes)
    report("MiB (PSS)", memory / MIB, at_most=300, details=f"{len(processes)} processes")
    report("% of a core", 100 * used / IDLE_SECONDS, at_most=2)


def bench_twenty(folder):
    text = (ROOT / "README.md").read_bytes() * 400
    cluster = Cluster()
    try:
        start = timed(lambda: run("minihadoop", "cluster", "start", "--nodes", 20))
        block_size = f"dfs.blocksize={len(text) // 40}"
        run("minihadoop", "fs", "-D", block_size, "-put", "-", "/text", input=text, text=False)
        count = "minihadoop", "run", "-Dmapreduce.job.reduces=20", "wordcount", "/text", "/counts"
        job = timed(lambda: run(*count))
        lines = run("minihadoop", "fs", "-cat", "/counts/part-*", text=False).stdout.splitlines()
        assert sum(int(line.rpartition(b"\t")[2]) for line in lines) == len(text.split())
        eventually(lambda: not clusters.titled(clusters.processes(cluster), "task attempt"))
        daemons = clusters.alive(clusters.processes(cluster))
        memory = sum(each.memory_full_info().pss for each in daemons)
    finally:
        cluster.stop()
    report("seconds until 20 nodes are usable", start, details=f"{memory / MIB:.0f} MiB (PSS)")
    report("seconds for a word count of 40 maps and 20 reducers", job)
