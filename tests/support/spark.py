"""A Spark standalone master and two workers on loopback, from the pyspark wheel."""

import importlib.util
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from tests.support import clusters
from tests.support.outside import program
from tests.support.waiting import eventually

_DEFAULTS = "spark.executor.memory 1g\n"
_QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


class Standalone:
    """Each worker has `cores`. Drivers must have `environment`, and run one at a time."""

    def __init__(self, folder, cleanup, cores, quick):
        program("java")
        spark = importlib.util.find_spec("pyspark") or pytest.skip("needs the pyspark wheel")
        self.home, self._folder, self._cleanup = Path(spark.origin).parent, folder, cleanup
        self._daemons = []
        options = "".join(
            f"spark.{each}.extraJavaOptions {_QUICK_START}\n" for each in ("driver", "executor")
        )
        (folder / "spark-defaults.conf").write_text(_DEFAULTS + options * quick)
        self.environment = {
            "SPARK_HOME": str(self.home),
            "SPARK_CONF_DIR": str(folder),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "PYSPARK_PYTHON": sys.executable,
        }
        master = self._start("master", "master.Master")
        self.url = eventually(lambda: re.search(r"master at (spark://\S+)", master.read_text()))[1]
        for name in ("a", "b"):
            options = "--cores", cores, "--memory", "4g", "--work-dir", folder / name, self.url
            self._start(name, "worker.Worker", *options)
        eventually(lambda: master.read_text().count("Registering worker") == 2)

    def processes(self):
        return [each for daemon in self._daemons for each in daemon.children(recursive=True)]

    def executor_of(self, pid):
        [found] = clusters.titled(psutil.Process(pid).parents(), "CoarseGrainedExecutorBackend")
        assert found in self.processes()
        return found

    def _start(self, name, kind, *options):
        command = [self.home / "bin/spark-class", f"org.apache.spark.deploy.{kind}"]
        command += ["--host", "127.0.0.1", "--port", 0, "--webui-port", 0, *options]
        environment = (
            os.environ | self.environment | {"SPARK_LOCAL_DIRS": str(self._folder / "tmp")}
        )
        environment["SPARK_DAEMON_JAVA_OPTS"] = f"{_QUICK_START} -Dspark.master.rest.enabled=false"
        with open(log := self._folder / f"{name}.log", "wb") as file:
            process = psutil.Popen(
                list(map(str, command)), env=environment, stdout=file, stderr=subprocess.STDOUT
            )
        self._daemons.append(process)
        self._cleanup.callback(_end, process)
        return log


def _end(process):
    clusters.kill_all([*process.children(recursive=True), process])
    process.wait()


@contextmanager
def standalone(folder, cores=2, quick=True):
    """`quick` trades the JVM's peak speed for its start-up time."""
    with ExitStack() as cleanup, pytest.MonkeyPatch.context() as patch:
        spark = Standalone(folder, cleanup, cores, quick)
        for name, value in spark.environment.items():
            patch.setenv(name, value)
        yield spark
