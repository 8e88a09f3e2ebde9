"""Processes that run several attempts, uber mode, and packed splits."""

import gzip

import psutil
import pytest

from minihadoop.base.config import Config
from minihadoop.fs import locate
from minihadoop.fs.base import FileChanged
from minihadoop.mapreduce import Input, JobFailed, Runner, read_records
from minihadoop.mapreduce.formats import packing
from minihadoop.mapreduce.submission import plan_splits
from tests.mapreduce.small_jobs import (
    FreezesAtTheEnd,
    Meeting,
    OncePerProcess,
    Sorted,
    SortedWithSetup,
    Stateful,
    Where,
)
from tests.support.waiting import eventually

PACKED = {"mapreduce.input.fileinputformat.pack": True}
MIB = 1 << 20


@pytest.fixture(scope="module")
def one_slot():
    with Runner("local", Config().updated({"mapreduce.local.map.tasks.maximum": 1})) as runner:
        yield runner


def write_files(folder, count):
    for number in range(count):
        (folder / f"{number:02}").write_bytes(b"line %d\nlast\n" % number)
    return folder


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "in").mkdir()
    return write_files(tmp_path / "in", 3)


def pids(output):
    return {pid for pid, _ in read_records(output)}


def test_a_reused_process_starts_each_attempt_as_a_new_one_would(one_slot, inputs, tmp_path, capfd):
    status = one_slot.run(Stateful, inputs, tmp_path / "out", reducers=0)
    assert [state for _, state in read_records(tmp_path / "out")] == [
        ({f"line {number}": 1, "last": 1}, 1, "x", []) for number in range(3)
    ]
    attempts = (f"attempt{status.id.removeprefix('job')}_m_{n:06}_0" for n in range(3))
    logs = "".join(f"--- {each} printed:\nprinted by {each}\n" for each in attempts)
    assert logs in capfd.readouterr().err

    [pid] = pids(tmp_path / "out")
    one_slot.run(Stateful, inputs, tmp_path / "next", reducers=0)
    assert pid not in pids(tmp_path / "next")
    eventually(lambda: not psutil.pid_exists(pid))


@pytest.mark.parametrize(
    "leave", ["thread", "process", "setting", "handler", "start method", "memory"]
)
def test_a_process_that_cannot_be_restored_is_replaced(one_slot, inputs, tmp_path, leave):
    options = {"params": {"leave": leave}, "settings": {"mapreduce.map.maxattempts": 1}}
    one_slot.run(Stateful, inputs, tmp_path / "out", reducers=0, **options)
    assert len(pids(tmp_path / "out")) == 3


def test_a_process_that_freezes_while_it_is_idle_is_ended(one_slot, inputs, tmp_path):
    one_slot.run(FreezesAtTheEnd, inputs, tmp_path / "out", reducers=0)
    assert len(pids(tmp_path / "out")) == 1
    eventually(lambda: not any(map(psutil.pid_exists, pids(tmp_path / "out"))), timeout=20)


@pytest.mark.parametrize(("limit", "processes"), [(1, 3), (2, 2)])
def test_a_job_can_limit_the_attempts_of_a_process(one_slot, inputs, tmp_path, limit, processes):
    settings = {"mapreduce.job.jvm.numtasks": limit}
    one_slot.run(Stateful, inputs, tmp_path / "out", reducers=0, settings=settings)
    assert len(pids(tmp_path / "out")) == processes


def test_a_tiny_job_that_takes_long_gets_more_processes(tmp_path):
    (tmp_path / "in").write_text("ann\nbob\n")
    (tmp_path / "met").mkdir()
    with Runner("local", Config().updated({"mapreduce.local.map.tasks.maximum": 2})) as runner:
        inputs, params = Input(tmp_path / "in", "n-lines"), {"folder": str(tmp_path / "met")}
        assert runner.run(Meeting, inputs, tmp_path / "out", params=params).maps == 2


def test_a_retry_gets_a_new_process(tmp_path):
    (tmp_path / "in").write_text("ann\nbob\ncat\n")
    (tmp_path / "met").mkdir()
    conf = Config().updated(
        {"mapreduce.local.map.tasks.maximum": 2, "mapreduce.map.maxattempts": 2}
    )
    with Runner("local", conf) as runner:
        inputs, params = Input(tmp_path / "in", "n-lines"), {"folder": str(tmp_path / "met")}
        runner.run(OncePerProcess, inputs, tmp_path / "out", params=params, reducers=0)
    assert len(list(tmp_path.glob("out/part-*"))) == 3


def test_packed_files_give_what_they_give_unpacked(dfs, tmp_path):
    texts = write_files(dfs / "texts", 3)
    (texts / "empty").write_bytes(b"")
    (texts / "marked").write_bytes(b"\xef\xbb\xbfone\r\ntwo")
    (texts / "zipped.gz").write_bytes(gzip.compress(b"three\n"))
    (texts / "large").write_bytes(b"x" * 70_000 + b"\nfour\n")
    (tmp_path / "local").write_text("five\n")
    runner = Runner()
    runner.run(Where, texts / "0*", dfs / "typed", reducers=0)
    inputs = [
        Input(texts, tag="left"),
        Input(f"file://{tmp_path}/local", tag="right"),
        Input(dfs / "typed", "records"),
    ]
    plain = runner.run(Where, inputs, dfs / "plain")
    packed = runner.run(Where, inputs, dfs / "packed", settings=PACKED)
    assert (plain.maps, packed.maps) == (11, 2)
    found = [value for _, value in read_records(dfs / "packed")]
    assert found == [value for _, value in read_records(dfs / "plain")]
    assert {("02", "left", 7, "last"), ("local", "right", 0, "five")} < set(found)


def test_an_error_names_the_packed_file_and_the_offset(inputs, tmp_path):
    (inputs / "01").write_text("good\nbad\n")
    with pytest.raises(JobFailed, match=f"on file://{inputs}/01 at offset 5"):
        Runner("inline").run(Where, Input(inputs, "packed-lines"), tmp_path / "out")


def test_streaming_packs_files_under_hadoops_name(stream, inputs):
    name = "org.apache.hadoop.mapred.lib.CombineTextInputFormat"
    assert stream(None, f"-inputformat {name} -mapper 'wc -l' -numReduceTasks 0") == ["6\t"]


@pytest.mark.parametrize("change", ["replace", "delete", "rewrite", "append"])
def test_a_packed_file_is_read_as_it_was_submitted(dfs, change):
    conf = Config.load()
    [split] = plan_splits(Where, [Input(write_files(dfs, 3), "packed-lines")], conf, "hdfs")
    versions = [(locate(part.uri).path, part.version) for part in split.parts()]
    assert dfs.fs.read_small_files(versions) == [b"line %d\nlast\n" % n for n in range(3)]
    victim = dfs / "01"
    if change in ("replace", "delete"):
        victim.delete()
    if change == "replace":
        victim.write_bytes(b"LINE 1\nLAST\n")
    if change == "rewrite":
        victim.fs.truncate(victim.path, 7)
    if change in ("rewrite", "append"):
        with victim.append() as file:
            file.write(b"LAST\n")

    def read(index):
        with opener.open(index) as file:
            return file.read()

    opener = packing.PartOpener(split.parts(), conf)
    assert read(0) == b"line 0\nlast\n"
    if change == "append":
        assert read(1) == b"line 1\nlast\n"
    else:
        with pytest.raises(FileChanged, match="/01"):
            read(1)


def test_windows_that_share_a_task_give_the_same_ranges(tmp_path):
    (tmp_path / "in").write_text("".join(f"{n:05}\t{'x' * 94}\n" for n in range(20_000)))
    runner, sizes = Runner("inline"), []
    for job in (Sorted, SortedWithSetup):
        runner.run(job, tmp_path / "in", output := tmp_path / job.__name__, reducers=3)
        sizes.append([part.stat().st_size for part in sorted(output.glob("part-*"))])
    assert [each.maps for each in runner.jobs() if "sampling" in each.name] == [2, 8]
    assert sizes[0] == sizes[1] and max(sizes[0]) < 1.2 * min(sizes[0])


def planned(path, format, max_size, reducers=1):
    settings = {"mapreduce.input.fileinputformat.split.maxsize": max_size}
    conf = Config().updated(settings | {"mapreduce.job.reduces": reducers})
    splits = plan_splits(Where, [Input(path, format)], conf, "file")
    return [[part.length for part in each.parts()] for each in splits]


def test_a_packed_split_is_no_larger_than_a_plain_one_may_be(inputs):
    (inputs / "01-large").write_bytes(b"x" * 60)
    assert planned(inputs, "packed-lines", 30) == [[12, 12], [30], [30], [12]]


@pytest.mark.parametrize(("reducers", "sizes"), [(1, [17.5] * 4), (0, [30, 30, 10])])
def test_a_file_of_few_blocks_is_cut_into_equal_splits(tmp_path, reducers, sizes):
    with open(tmp_path / "sparse", "wb") as file:
        file.truncate(70 * MIB)
    assert planned(tmp_path / "sparse", "lines", "30m", reducers) == [[n * MIB] for n in sizes]
