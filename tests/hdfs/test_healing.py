"""The NameNode's core, with a clock that we turn and DataNodes that we play."""

import random

import pytest

from minihadoop import Config
from minihadoop.common.rpc.wire import Bulk
from minihadoop.hdfs.namenode.core import NameNodeCore
from minihadoop.hdfs.namenode.inodes import Folder
from minihadoop.hdfs.namenode.namespace import Namespace
from minihadoop.hdfs.namenode.topology import Topology
from minihadoop.hdfs.protocol import (
    CORRUPT,
    GONE,
    INTACT,
    REPLICA,
    Attributes,
    Commit,
    LeaseLost,
    NewFile,
    Node,
    StartingUp,
    Usage,
)
from tests.support.waiting import Clock

ROOMY = Usage(1 << 30, 0, 1 << 30)


class World:
    def __init__(self, nodes, seed=0):
        self.clock, self.rng, self.copies = Clock(), random.Random(seed), []
        self.disks, self.down = {node: {} for node in nodes}, set()
        self.restart(Namespace(Folder("", "", 0, 0)))
        self.pass_time(4)

    def restart(self, namespace):
        for block in namespace.blocks.values():
            block.holders = ()
        self.core = NameNodeCore("id", namespace, Config(), self.clock, self.rng)

    def write(self, path, replication, near="", close=True):
        self.core.create(path, path, NewFile("", replication, 512, False, True))
        block, nodes, _ = self.core.add_block(path, near, list(self.down))
        self.commit(path, block._replace(length=100), names := [node.name for node in nodes], close)
        return block.id, names

    def commit(self, lease, block, nodes, close=True):
        for node in nodes:
            self.disks[node][block.id] = (block.generation, block.length, INTACT)
        (self.core.close if close else self.core.commit_block)(lease, Commit(block, nodes))

    def report(self, node, ids):
        return b"".join(REPLICA.pack(id, *self.disks[node].get(id, (0, 0, GONE))) for id in ids)

    def pass_time(self, seconds):
        for _ in range(seconds):
            self.clock.now += 1
            self.core.tick()
            for node in sorted(set(self.disks) - self.down):
                self.beat(node, [])

    def beat(self, node, changed):
        members, disk = self.core.members, self.disks[node]
        if (orders := members.heartbeat(node, ROOMY, self.report(node, changed))) is None:
            return members.register("id", Node(node, node), ROOMY, Bulk(self.report(node, disk)))
        for block, sources in orders.copy:
            self.copies.append(block.id)
            if any(
                each.name not in self.down
                and self.disks[each.name].get(block.id) == (*block[1:], INTACT)
                for each in sources
            ):
                disk[block.id] = (*block[1:], INTACT)
        for id, _ in orders.delete:
            disk.pop(id, None)
        if changed := [each.block.id for each in orders.copy] + [id for id, _ in orders.delete]:
            members.replicas.update(members.replicas.nodes[node], self.report(node, changed))

    def holders(self, id):
        return sorted(node for node, disk in self.disks.items() if id in disk)

    def served(self, path):
        return sorted(node.name for node in self.core.locate(path).blocks[-1].nodes)


def test_replicas_go_to_the_writer_then_to_two_nodes_of_another_rack():
    world = World("abcdef")
    world.core.members.set_topology(
        Topology({node: f"/{at // 2}" for at, node in enumerate("abcdef")})
    )
    placements = {"".join(world.write(f"/{n}", 3, near="a")[1]) for n in range(40)}
    assert placements == {"acd", "adc", "aef", "afe"}


def test_rare_blocks_are_restored_first_and_the_surplus_goes_when_a_node_returns():
    world = World("abc")
    common = [world.write(f"/common{n}", 3)[0] for n in range(40)]
    world.down = {"c"}
    rare = [world.write(f"/rare{n}", 2)[0] for n in range(40)]
    world.down = {"a"}
    world.disks["d"] = {}
    world.core.members.read_only = True  # so that healing starts with everything known
    world.pass_time(12)
    world.core.members.leave_safe_mode()
    world.pass_time(10)
    assert set(world.copies[:16]) <= set(rare) and set(world.copies) == {*common, *rare}
    world.down = set()
    world.pass_time(4)
    assert [len(world.holders(id)) for id in common + rare] == [3] * 40 + [2] * 40


def test_a_replica_that_missed_an_append_is_never_served_and_is_replaced():
    world = World("ab")
    id, _ = world.write("/f", 2)
    block = world.core.append("again", "/f")[1].blocks[0].block
    world.commit(
        "again", block._replace(generation=world.core.new_generation("again"), length=200), ["a"]
    )
    assert world.served("/f") == ["a"]
    world.restart(world.core.namespace)
    world.down = {"a"}
    world.pass_time(12)
    assert world.served("/f") == [] and world.holders(id) == ["a", "b"]
    world.down = set()
    world.pass_time(3)
    assert world.served("/f") == ["a", "b"] and world.disks["a"] == world.disks["b"]


def test_a_replica_that_vanishes_between_its_sync_and_the_commit_is_replaced():
    world = World("ab")
    id, nodes = world.write("/f", 2, close=False)
    block = world.core.locate("/f").blocks[0].block
    del world.disks["b"][id]
    world.beat("b", [id])
    world.core.close("/f", Commit(block, nodes))
    assert world.served("/f") == ["a"]
    world.pass_time(3)
    assert world.served("/f") == world.holders(id) == ["a", "b"]


def test_safe_mode_ends_with_the_report_of_the_last_block():
    world = World("ab")
    world.write("/f", 1, near="b")
    world.restart(world.core.namespace)
    world.beat("a", [])
    with pytest.raises(StartingUp):
        world.core.mkdir("call", "/d", "", True)
    world.beat("b", [])
    assert not world.core.report().safe_mode


def test_a_silent_writer_loses_its_lease_and_the_file_keeps_what_was_synced():
    world = World("ab")
    world.write("/f", 2, close=False)
    world.pass_time(50)
    world.core.renew(["/f"])
    world.pass_time(50)
    with pytest.raises(OSError, match="Another client"):
        world.core.append("other", "/f")
    world.pass_time(11)
    assert world.core.append("other", "/f")[1].status.length == 100
    with pytest.raises(LeaseLost):
        world.core.add_block("/f", "", [])


@pytest.mark.parametrize("seed", range(20))
def test_faults_one_at_a_time_never_lose_a_block(seed):
    world, rng = World("abcde", seed), random.Random(seed)
    wanted = {f"/{n}": rng.randint(2, 3) for n in range(12)}
    ids = {path: world.write(path, copies)[0] for path, copies in wanted.items()}
    for _ in range(12):
        path, fault = (
            rng.choice(sorted(ids)),
            rng.choice(["die", "rot", "vanish", "restart", "setrep"]),
        )
        node = rng.choice(world.served(path))
        if fault == "die":
            world.down = {node}
        elif fault == "restart":
            world.restart(world.core.namespace)
        elif fault == "setrep":
            wanted[path] = rng.randint(2, 4)
            world.core.set_attributes(path, Attributes(wanted[path]))
        else:
            state = world.disks[node].pop(ids[path])
            if fault == "rot":
                world.disks[node][ids[path]] = (*state[:2], CORRUPT)
            world.beat(node, [ids[path]])
        world.pass_time(16)
        for path, id in ids.items():
            live = [node for node in world.holders(id) if node not in world.down]
            assert live == world.served(path) and len(live) == wanted[path]
            assert all(world.disks[node][id][2] == INTACT for node in live)
