"""Word count through our runner, beside the same job in plain PySpark, on one running context."""

import shutil
from operator import add

from minihadoop import Config
from minihadoop.mapreduce import Runner
from minilab.jobs.wordcount import WordCount
from tests.benchmarks.mapreduce import manuals_text
from tests.benchmarks.measuring import medians, report, timed
from tests.support.jobs import parts
from tests.support.spark import standalone


def bench_wordcount(folder):
    source = manuals_text()

    def measure(job, output):
        shutil.rmtree(output, ignore_errors=True)
        return timed(lambda: job(output))

    def ours(output):
        runner.run(WordCount, source, output, reducers=2)

    def theirs(output):
        """On bytes, which is faster than on text, and splits only at ASCII spaces as ours does."""
        from pyspark import SparkContext

        words = (
            SparkContext.getOrCreate().textFile(str(source), use_unicode=False).flatMap(bytes.split)
        )
        counts = words.map(lambda word: (word, 1)).reduceByKey(add, 2)
        counts.map(lambda pair: b"%b\t%d" % pair).saveAsTextFile(str(output))

    with (
        standalone(folder, cores=1, quick=False) as spark,
        Runner("spark", Config.load({"spark.master": spark.url})) as runner,
    ):
        runner.nodes()
        took, peer = medians(
            lambda: measure(ours, folder / "ours"), lambda: measure(theirs, folder / "theirs")
        )
    outputs = (b"".join(parts(folder / name).values()) for name in ("ours", "theirs"))
    assert sorted(next(outputs).split(b"\n")) == sorted(next(outputs).split(b"\n"))
    details = f"{took:.1f} s against {peer:.1f} s"
    report("our runner, against plain PySpark", took / peer, at_most=1.2, details=details)
