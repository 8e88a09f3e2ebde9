"""This process's one SparkContext, and its failures in plain words."""

import importlib.util
import os
import re
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import Any, ClassVar

from minihadoop.common import keys, network
from minihadoop.common.build import this_build
from minihadoop.common.config import Config
from minihadoop.common.errors import MinihadoopError, UsageError, describe
from minihadoop.fs import locate
from minihadoop.fs.local import user_name

_SETTLED = 1  # seconds without a new executor, after which all are taken to have come


def check_installed() -> None:
    if importlib.util.find_spec("pyspark") is None:
        raise MinihadoopError("Spark needs pyspark; run `pip install 'minihadoop[spark]'`")
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(os.path.join(home, "bin", "java") if home else "java"):
        where = "under $JAVA_HOME" if home else "on the PATH"
        raise MinihadoopError(
            f"Spark needs Java 17 or newer, and there is none {where}; install one, such as "
            "Debian's default-jre-headless, or set $JAVA_HOME"
        )


def environment_for(uris: Iterable[str], conf: Config) -> dict[str, str]:
    """What a process in an executor needs in order to open these as we do."""
    from minihadoop.webhdfs.calls import TOKEN_VARIABLE
    from minihadoop.webhdfs.client import WebHdfsFileSystem

    systems = (locate(uri, conf).fs for uri in uris if "webhdfs://" in uri[:11])
    tokens = (each.server.token for each in systems if isinstance(each, WebHdfsFileSystem))
    token = next(filter(None, tokens), os.environ.get(TOKEN_VARIABLE, ""))
    return {"HADOOP_USER_NAME": user_name(), TOKEN_VARIABLE: token}


class Action(threading.Thread):
    """A Spark job, under way on a thread. It leaves a `result` or an `error`."""

    def __init__(self, context: Any, name: str, work: Callable[[], Any]) -> None:
        super().__init__(name=name, daemon=True)
        self.result: Any = None
        self.error = ""
        self._context, self._work, self._group = context, work, os.urandom(8).hex()
        self.start()

    def run(self) -> None:
        try:
            self._context.setJobGroup(self._group, self.name, interruptOnCancel=True)
            self.result = self._work()
        except Exception as error:
            self.error = str(error) or repr(error)

    def cancel(self) -> None:
        while self.is_alive():  # it may not have reached Spark yet
            with suppress(Exception):
                self._context.cancelJobGroup(self._group)
            self.join(0.2)

    def has_failed_tasks(self) -> bool:
        tracker = self._context.statusTracker()
        jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(self._group)))
        stages = (tracker.getStageInfo(stage) for job in jobs for stage in job.stageIds)
        return any(each.numFailedTasks or each.currentAttemptId for each in filter(None, stages))


class Session:
    """Shared by all who `open` it. If the program has a context already, that one is used."""

    _current: ClassVar["Session | None"] = None

    @classmethod
    def open(cls, conf: Config) -> "Session":
        session = cls._current = cls._current or cls(conf)
        session._users += 1
        return session

    def __init__(self, conf: Config) -> None:
        check_installed()
        from pyspark import SparkContext

        self._users = self._known_executors = 0
        self._patience = conf[keys.SPARK_PATIENCE]
        with ExitStack() as cleanup:
            self.context: Any = SparkContext._active_spark_context or _start(conf, cleanup)
            self._check_executors()
            self._cleanup = cleanup.pop_all()

    def close(self) -> None:
        self._users -= 1
        if not self._users:
            Session._current = None
            self._cleanup.close()

    def executors(self) -> int:
        """In local mode the driver is the only one."""
        return max(1, len(self.context._jsc.sc().statusTracker().getExecutorInfos()) - 1)

    def slots(self) -> int:
        scala = self.context._jsc.sc()
        profile = scala.resourceProfileManager().defaultResourceProfile()
        return int(scala.maxNumConcurrentTasks(profile))

    def wait_until_settled(self) -> None:
        if not self.context.master.startswith("local"):
            while self._known_executors < (count := self.executors()):
                self._known_executors = count
                time.sleep(_SETTLED)

    def _check_executors(self) -> None:
        def build_there(_: object) -> str:  # local, so that it travels whole and needs no import
            try:
                from minihadoop.common.build import this_build
                from minihadoop.spark import executor  # noqa: F401
            except ImportError as error:
                return f"no {error.name}"
            return f"minihadoop {this_build()}"

        probe = self.context.parallelize([0], 1).map(build_there)
        (action := Action(self.context, "minihadoop: looking around", probe.collect)).join(
            self._patience
        )
        if action.is_alive():
            action.cancel()
            raise MinihadoopError(
                f"{self.context.master} has run no task within {self._patience:g} s; see that it "
                f"has workers with free cores and memory, or raise {keys.SPARK_PATIENCE.name}"
            )
        if action.result != [f"minihadoop {this_build()}"]:
            found = f"has {action.result[0]}" if action.result else f"fails: {cause(action.error)}"
            raise MinihadoopError(
                f"the executors' Python, {self.context.pythonExec}, {found}; install minihadoop "
                f"{this_build()} on every worker, and name that Python in $PYSPARK_PYTHON"
            )


def cause(error: str) -> str:
    """The line that matters, out of a page of Java."""
    lines = [each for each in error.splitlines() if not re.match(r"\s|$|An error occurred", each)]
    python = [each for each in lines if re.match(r"[\w.]*\w(Error|Unseen): ", each)]
    found = (python or lines or [error])[0].rpartition("most recent failure: ")[2]
    return re.sub(r"^: |(?:[a-z]\w*\.)+\w+Exception: ", "", found)[:400]


def _start(conf: Config, cleanup: ExitStack) -> Any:
    from pyspark import SparkConf, SparkContext
    from pyspark.java_gateway import launch_gateway

    given = {name: text for name, text in conf.settings().items() if name.startswith("spark.")}
    _check_master(given.get("spark.master", ""))
    os.environ.setdefault("PYSPARK_PYTHON", given.get("spark.pyspark.python", sys.executable))
    log = tempfile.NamedTemporaryFile(prefix="minihadoop-spark-", suffix=".log")  # noqa: SIM115
    cleanup.enter_context(log)
    interrupt = signal.getsignal(signal.SIGINT)
    try:
        early = SparkConf(loadDefaults=False).setAll(list(given.items()))
        gateway = SparkContext._gateway or launch_gateway(early, {"stdout": log, "stderr": log})
        SparkContext._ensure_initialized(gateway=gateway)
        settings = SparkConf().setAll(list(given.items()))
        for name, value in _defaults(settings.get("spark.master", "local[*]") or "", conf).items():
            settings.setIfMissing(name, value)
        if settings.get("spark.master") == "local[*]":  # which would never try a task again
            settings.setMaster(f"local[*,{settings.get('spark.task.maxFailures')}]")
        context = cleanup.enter_context(SparkContext(conf=settings))
    except Exception as error:
        log.seek(0)
        said = re.findall(
            r"(?m)^(?:Exception|Error|\S*java: ).*", log.read().decode(errors="replace")
        )
        reason = cause(said[0] if said and "JAVA_GATEWAY" in str(error) else str(error))
        hint = "; it needs Java 17 or newer" * ("JAVA_GATEWAY" in str(error))
        raise MinihadoopError(f"Spark did not start: {reason}{hint}") from None
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, interrupt)  # we end our jobs ourselves
    return context


def _defaults(master: str, conf: Config) -> dict[str, str]:
    attempts = max(conf[keys.MAP_ATTEMPTS], conf[keys.REDUCE_ATTEMPTS])
    settings = {"spark.task.maxFailures": str(attempts), "spark.speculation": "false"}
    settings |= {"spark.ui.showConsoleProgress": "false", "spark.log.level": "FATAL"}
    if master.startswith("local") or network.is_loopback(master.removeprefix("spark://")):
        settings |= {"spark.driver.host": network.LOOPBACK, "spark.ui.enabled": "false"}
    return settings | {"spark.app.name": "minihadoop"}


def _check_master(master: str) -> None:
    """Spark itself would take a minute to give up."""
    if master and not re.fullmatch(r"local([-[].*)?|yarn|k8s://.+|spark://.+:\d+", master):
        raise UsageError(
            f"{master!r:.80} is no Spark master; try spark://HOST:7077, yarn or 'local[*]'"
        )
    if master.startswith("spark://") and "," not in master:
        try:
            socket.create_connection(keys.host_and_port(master[8:]), 10).close()
        except (OSError, ValueError) as error:
            raise MinihadoopError(
                f"no Spark master answers at {master} ({describe(error)}); see its page for the URL"
            ) from None
