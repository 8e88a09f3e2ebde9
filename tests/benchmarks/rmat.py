"""R-MAT graphs: 2^scale vertices, 16 edges each, ids shuffled, repeats and loops removed."""

import numpy as np

A, B, C = 0.57, 0.19, 0.19


def edges(scale, seed=1):
    """Sources and targets, sorted."""
    rng, count = np.random.default_rng(seed), 16 << scale
    sources, targets = np.zeros(count, np.int32), np.zeros(count, np.int32)
    for _ in range(scale):
        draw = rng.random(count, np.float32)
        sources = 2 * sources + (draw >= A + B)
        targets = 2 * targets + ((draw >= A) & (draw < A + B) | (draw >= A + B + C))
    shuffled = rng.permutation(1 << scale)
    packed = (shuffled[sources] << 32 | shuffled[targets])[sources != targets]
    packed.sort()
    packed = packed[np.append(True, packed[1:] != packed[:-1])]
    return packed >> 32, packed & 0xFFFFFFFF
