import numpy as np
from numba import prange
from numpy import ndarray as Array

from .decorators import parallel, serial


@parallel
def softmax(x: Array) -> Array:
    rows = x.reshape(-1, x.shape[-1])
    y = np.empty_like(rows)
    for i in prange(rows.shape[0]):
        largest = rows[i, 0]
        for j in range(rows.shape[1]):
            largest = max(largest, rows[i, j])
        total = np.float32(0)
        for j in range(rows.shape[1]):
            y[i, j] = np.exp(rows[i, j] - largest)
            total += y[i, j]
        for j in range(rows.shape[1]):
            y[i, j] /= total
    return y.reshape(x.shape)


@serial
def mlp(x: Array, w1: Array, b1: Array, w2: Array, b2: Array, w3: Array, b3: Array) -> Array:
    first = np.maximum(x @ w1 + b1, np.float32(0))
    second = np.maximum(first @ w2 + b2, np.float32(0))
    return softmax(second @ w3 + b3)
