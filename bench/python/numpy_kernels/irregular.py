import numpy as np
from numpy import ndarray as Array


def spmv(start: Array, col: Array, val: Array, x: Array) -> Array:
    rows = start.size - 1
    return np.bincount(np.repeat(np.arange(rows), np.diff(start)), val * x[col], rows)


def azimint_hist(data: Array, radius: Array, bins: int) -> Array:
    least = radius.min()
    ring = np.minimum(((radius - least) * (bins / (radius.max() - least))).astype(np.int64), bins - 1)
    return np.bincount(ring, data, bins) / np.bincount(ring, None, bins)


def floyd_warshall(path: Array) -> None:
    for via in range(path.shape[0]):
        path[:] = np.minimum(path, np.add.outer(path[:, via], path[via, :]))
