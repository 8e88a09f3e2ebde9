"""Where replicas go, by HDFS's rule: the writer's node, another rack, then that rack again.

Two racks survive the loss of either, while the write crosses between racks only once.
"""

import random
from collections import Counter
from collections.abc import Callable, Sequence

from minihadoop.hdfs.namenode.replica_map import DataNode

Eligible = Callable[[DataNode], bool]
_RANDOM_TRIES = 16


def choose_next(
    nodes: Sequence[DataNode], chosen: Sequence[DataNode], eligible: Eligible, rng: random.Random
) -> DataNode | None:
    """A node for one more replica of a block that is already on `chosen`."""
    racks = {node.info.rack for node in chosen}

    def free(node: DataNode) -> bool:
        return node not in chosen and eligible(node)

    def well_placed(node: DataNode) -> bool:
        if len(racks) == 1:
            return node.info.rack not in racks and free(node)
        return (len(chosen) != 2 or node.info.rack == chosen[1].info.rack) and free(node)

    return _pick(nodes, well_placed, rng) or _pick(nodes, free, rng)


def _pick(nodes: Sequence[DataNode], wanted: Eligible, rng: random.Random) -> DataNode | None:
    """A random wanted node. Sampling first keeps the cost flat in a large cluster."""
    if len(nodes) > _RANDOM_TRIES:
        for node in rng.choices(nodes, k=_RANDOM_TRIES):
            if wanted(node):
                return node
    candidates = [node for node in nodes if wanted(node)]
    return rng.choice(candidates) if candidates else None


def choose_surplus(holders: Sequence[DataNode]) -> DataNode:
    """The replica to give up: from the rack that has most, on the node that is fullest."""
    racks = Counter(node.info.rack for node in holders)
    return max(holders, key=lambda node: (racks[node.info.rack], fullness(node)))


def fullness(node: DataNode) -> float:
    return node.usage.used / max(1, node.usage.capacity)
