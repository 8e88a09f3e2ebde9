"""A call is held up past its deadline, and arrives after its repetition has been answered."""

import pytest

from minihadoop.hdfs.protocol import LeaseLost
from minihadoop.sim import Simulation


@pytest.fixture(params=range(6))
def sim(request):
    with Simulation(seed=request.param) as simulation:
        yield simulation
    assert simulation.crashes == []


def hold_calls(sim, path):
    path.parent.exists()  # A client that has never reached the NameNode would not try again.
    sim.cut("client", "master", one_way=True)
    sim.later(11, lambda: sim.heal("client", "master"))


def test_a_late_create_leaves_the_finished_file_alone(sim):
    path = sim.locate("/file")
    hold_calls(sim, path)
    with path.create(overwrite=True) as file:
        file.write(b"acknowledged")
    sim.sleep(5)
    assert path.read_bytes() == b"acknowledged"


def test_a_delete_that_was_refused_does_not_act_later(sim):
    path = sim.locate("/file")
    hold_calls(sim, path)
    path.delete(missing_ok=True)
    path.write_bytes(b"acknowledged")
    sim.sleep(5)
    assert path.read_bytes() == b"acknowledged"


def test_a_late_request_for_a_block_does_not_disturb_the_writer(sim):
    with (path := sim.locate("/file")).create() as file:
        hold_calls(sim, path)
        file.write(b"first")
        file.hsync()
        sim.sleep(5)
        file.write(b", second")
    assert path.read_bytes() == b"first, second"


def test_a_repeated_create_does_not_bring_back_a_deleted_file(sim):
    path = sim.locate("/file")
    path.parent.exists()

    def lose_the_reply(message):
        sim.cut("master", "client", one_way=True)
        sim.spawn("other client", lambda: sim.locate("/file").delete(), "node1")
        sim.later(5, lambda: (sim.reset_connections("client"), sim.heal("master", "client")))

    sim.after("namenode", "create", lose_the_reply)
    with pytest.raises(LeaseLost):
        path.create().close()
    assert not path.exists()


def test_a_repeated_commit_does_not_count_a_replica_that_has_been_deleted_since():
    def set_replication(count):
        sim.locate("/").fs.set_replication("/file", count)

    def lose_the_reply_and_a_replica(_):
        sim.cut("master", "client", one_way=True)
        sim.spawn("other", lambda: set_replication(1), "node1")
        sim.later(9, lambda: sim.heal("master", "client") or sim.reset_connections("client"))

    with Simulation(settings={"dfs.blocksize": 4096}) as sim:
        sim.sleep(5)
        sim.after("namenode", "commit_block", lose_the_reply_and_a_replica)
        with sim.locate("/file").create() as file:
            file.write(bytes(4096))
            file.hsync()
            set_replication(2)
        sim.sleep(30)
        assert sum("blk_1" in sim.replicas(f"node{number}") for number in (1, 2, 3)) == 2


@pytest.mark.parametrize("harm", ["flip_bit", "replace_disk"])
def test_a_late_commit_does_not_count_a_shorter_copy_that_has_replaced_a_replica(harm):
    """The copy has only the bytes of the commit before."""

    def replace_a_replica():
        if harm == "flip_bit":
            sim.flip_bit("node2", "blk_1")
        else:
            sim.replace_disk("node2")
            sim.power_on("node2")

    settings = {"dfs.blocksize": 4096, "dfs.replication": 3, "dfs.datanode.scan.period.hours": "1s"}
    with Simulation(settings=settings) as sim:
        sim.sleep(5)
        with sim.locate("/file").create() as file:
            file.write(bytes(1000))
            file.hsync()
            sim.cut("client", "master", one_way=True)
            sim.later(1, replace_a_replica)
            sim.later(8, lambda: sim.heal("client", "master"))
            file.write(bytes(3096))
        sim.sleep(30)
        assert [len(sim.replicas(f"node{number}")["blk_1"]) for number in (1, 2, 3)] == [4096] * 3
