"""The arguments of a contraction, which arrive flat."""

from functools import lru_cache

import numpy as np


@lru_cache(maxsize=1)
def output_of(shape: tuple[int, ...]) -> np.ndarray:
    return np.zeros(shape, np.float32)


def shaped(text: np.ndarray, extents: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[str, np.ndarray, ...]:
    """The subscripts, the operands, and an output that is allocated once."""
    subscripts = text.tobytes().decode()
    shapes = np.split(extents, [subscripts.index(","), subscripts.index("-") - 1])
    return subscripts, a.reshape(shapes[0]), b.reshape(shapes[1]), output_of(tuple(shapes[2]))
