"""`minihadoop run` and `minihadoop job` as a student meets them."""

import re
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support import clusters
from tests.support.commands import refusal, run, start
from tests.support.jobs import lines
from tests.support.waiting import eventually

JOB = """
from minihadoop.mapreduce import Job

class Mine(Job):
    def map(self, offset, line):
        from helpers.text import shout
        print("looking at", line)
        yield shout(line), None
"""
SCRIPT = """
import dataclasses, sys
from minihadoop.mapreduce import Job, Runner, read_records

@dataclasses.dataclass
class Box:
    text: str

class Wrap(Job):
    output_format = "records"
    def map(self, offset, line):
        yield offset, Box(self.task.params["box"].text + line)

if __name__ == "__main__":
    with Runner("local") as runner:
        runner.run(Wrap, "in", "out", params={"box": Box("<")})
    print(list(read_records("out")))
"""


@pytest.fixture(autouse=True)
def helper(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(JOB)
    (tmp_path / "in").write_text("one\n")
    (tmp_path / "helpers").mkdir()
    return lambda body: (tmp_path / "helpers/text.py").write_text(f"def shout(line):\n    {body}\n")


def test_siblings_travel_and_never_go_stale_and_prints_reach_the_log(helper, dfs):
    (dfs / "in").write_bytes(b"one\n")
    for method, expected in (("upper", "ONE"), ("title", "One")):
        helper(f"return line.{method}()")
        done = run("minihadoop", "run", "mine.py", dfs.path + "/in", dfs / method)
        assert lines(dfs / method) == [expected] and done.stdout == ""
    assert "map 100% reduce 100%" in done.stderr and "\t\tMap input records=1\n" in done.stderr
    job = re.search(r"job_\w+", done.stderr)[0]
    assert "looking at one" in run("minihadoop", "job", "-logs", job).stdout
    assert "State: SUCCEEDED" in run("minihadoop", "job", "-status", job).stdout
    assert job in run("minihadoop", "job", "-list", "all").stdout
    assert "no job job_1" in refusal("minihadoop", "job", "-status", "job_1")
    assert "already exists" in refusal("minihadoop", "run", "wordcount", dfs / "in", dfs / "upper")
    assert "does not exist" in refusal("minihadoop", "run", "wordcount", "/absent", dfs / "out")


def test_an_exception_shows_the_users_own_files_and_lines(helper, dfs, tmp_path):
    helper("return int(line)")
    error = run(
        "minihadoop", "run", "mine.py", f"file://{tmp_path}/in", dfs / "out", status=1
    ).stderr
    assert f"on file://{tmp_path}/in at offset 0:" in error and "return int(line)" in error
    assert re.findall(r'File "(.*)"', error) == [
        f"{tmp_path}/mine.py",
        f"{tmp_path}/helpers/text.py",
    ]


@pytest.mark.parametrize("how", ["ctrl-c", "ctrl-c on the local runner", "job -kill"])
def test_killing_a_job_ends_its_processes_and_leaves_no_output(helper, cluster, tmp_path, how):
    helper("__import__('os').system('sleep 600')")
    runner = "local" if "local" in how else "cluster"
    with start(
        "minihadoop",
        "run",
        "--runner",
        runner,
        "mine.py",
        f"file://{tmp_path}/in",
        f"file://{tmp_path}/o/ut",
    ) as client:

        def sleepers():
            family = clusters.processes(cluster) + psutil.Process(client.pid).children(True)
            return clusters.titled(family, "sleep 600")

        started = eventually(sleepers)
        if how == "job -kill":
            (job,) = re.findall(r"job_\w+", run("minihadoop", "job", "-list").stdout)
            assert run("minihadoop", "job", "-kill", job).stdout == f"Killed job {job}\n"
        else:
            client.send_signal(signal.SIGINT)
        assert client.wait() != 0
    eventually(lambda: not clusters.alive(started))
    assert list((tmp_path / "o").iterdir()) == []


def test_a_script_can_be_its_own_driver(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    assert (
        subprocess.check_output([sys.executable, "script.py"], text=True)
        == "[(0, Box(text='<one'))]\n"
    )
