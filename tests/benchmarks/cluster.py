import time

from minihadoop.cluster import Cluster
from tests.benchmarks.measuring import MIB, medians, report, timed
from tests.support import clusters
from tests.support.commands import run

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
