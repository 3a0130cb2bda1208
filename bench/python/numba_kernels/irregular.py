import numpy as np
from numba import prange
from numpy import ndarray as Array

from .decorators import parallel


@parallel
def spmv(start: Array, col: Array, val: Array, x: Array) -> Array:
    y = np.empty(start.size - 1)
    for i in prange(y.size):
        dot = 0.0
        for p in range(start[i], start[i + 1]):
            dot += val[p] * x[col[p]]
        y[i] = dot
    return y


@parallel
def azimint_hist(data: Array, radius: Array, bins: int) -> Array:
    parts = 8
    least = radius.min()
    bins_per_unit = bins / (radius.max() - least)
    count, total = np.zeros((parts, bins), np.int64), np.zeros((parts, bins))
    for part in prange(parts):
        for i in range(data.size * part // parts, data.size * (part + 1) // parts):
            ring = min(int((radius[i] - least) * bins_per_unit), bins - 1)
            count[part, ring] += 1
            total[part, ring] += data[i]
    return total.sum(axis=0) / count.sum(axis=0)


@parallel
def floyd_warshall(path: Array) -> None:
    for via in range(path.shape[0]):
        onward = path[via].copy()
        for i in prange(path.shape[0]):
            first_leg = path[i, via]
            for j in range(path.shape[1]):
                path[i, j] = min(path[i, j], np.int32(first_leg + onward[j]))
