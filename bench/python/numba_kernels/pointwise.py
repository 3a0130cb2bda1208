import numpy as np
from numba import prange
from numpy import ndarray as Array

import numpy_kernels

from .decorators import parallel, serial

arc_distance = parallel(numpy_kernels.arc_distance)


@parallel
def go_fast(a: Array) -> Array:
    trace = 0.0
    for i in range(a.shape[0]):
        trace += np.tanh(a[i, i])
    return a + trace


@parallel
def mandelbrot1(
    xmin: float, xmax: float, ymin: float, ymax: float, xn: int, yn: int, iterations: int, horizon: float
) -> tuple[Array, Array]:
    z, escape = np.empty((yn, xn), np.complex128), np.empty((yn, xn), np.int64)
    for i in prange(yn):
        for j in range(xn):
            c = complex(xmin + j * ((xmax - xmin) / (xn - 1)), ymin + i * ((ymax - ymin) / (yn - 1)))
            point, taken = 0j, 0
            while taken < iterations and point.real**2 + point.imag**2 < horizon**2:
                point, taken = point * point + c, taken + 1
            z[i, j] = point
            escape[i, j] = 0 if taken == iterations else max(taken - 1, 0)
    return z, escape


@parallel
def stockham_stage(to: Array, parts: Array, butterfly: Array) -> None:
    length, radix, run = parts.shape
    for done in prange(length):
        for k in range(1, radix):
            twiddle = np.exp(-2j * np.pi * (k * done / (length * radix)))
            for j in range(radix):
                factor = butterfly[j, k] * twiddle
                for m in range(run):
                    to[j, done, m] = (parts[done, 0, m] if k == 1 else to[j, done, m]) + factor * parts[done, k, m]


@serial
def stockham_fft(size: int, radix: int, stages: int, x: Array, y: Array) -> None:
    butterfly = np.exp(-2j * np.pi / radix * np.outer(np.arange(radix), np.arange(radix)))
    latest, spare = x, np.empty_like(x)
    for stage in range(stages):
        to = y if (stages - stage) % 2 == 1 else spare
        stockham_stage(to.reshape(radix, radix**stage, -1), latest.reshape(radix**stage, radix, -1), butterfly)
        latest = to
