import numpy as np
from numba import prange
from numpy import ndarray as Array

import numpy_kernels

from .decorators import parallel, serial

gemm = serial(numpy_kernels.gemm)
k2mm = serial(numpy_kernels.k2mm)
k3mm = serial(numpy_kernels.k3mm)
atax = serial(numpy_kernels.atax)
bicg = serial(numpy_kernels.bicg)
mvt = serial(numpy_kernels.mvt)
gesummv = serial(numpy_kernels.gesummv)
doitgen = serial(numpy_kernels.doitgen)


@parallel
def add_outer_products(a: Array, u1: Array, v1: Array, u2: Array, v2: Array) -> None:
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            a[i, j] += u1[i] * v1[j] + u2[i] * v2[j]


@serial
def gemver(
    alpha: float, beta: float, a: Array, u1: Array, v1: Array, u2: Array, v2: Array, w: Array, x: Array, y: Array,
    z: Array,
) -> None:
    add_outer_products(a, u1, v1, u2, v2)
    x += beta * (y @ a) + z
    w += alpha * (a @ x)


@parallel
def syrk(alpha: float, beta: float, c: Array, a: Array) -> None:
    for i in prange(a.shape[0]):
        for j in range(i + 1):
            dot = 0.0
            for k in range(a.shape[1]):
                dot += a[i, k] * a[j, k]
            c[i, j] = alpha * dot + beta * c[i, j]


@serial
def covariance(features: int, samples: float, data: Array) -> Array:
    total = np.zeros(features)
    for row in data:
        total += row
    data -= total / data.shape[0]
    return data.T @ data / (samples - 1)
