import numpy as np
from numba import prange
from numpy import ndarray as Array

import numpy_kernels

from .decorators import parallel, serial

trisolv = serial(numpy_kernels.trisolv)


@parallel
def vadv(utens_stage: Array, u_stage: Array, wcon: Array, u_pos: Array, utens: Array, dtr_stage: float) -> None:
    levels = u_stage.shape[2]
    for i in prange(u_stage.shape[0]):
        c, d = np.empty(levels), np.empty(levels)
        for j in range(u_stage.shape[1]):
            wind = transport = last_c = last_d = 0.0
            for k in range(levels):
                next_wind = next_transport = 0.0
                if k + 1 < levels:
                    next_wind = 0.125 * (wcon[i + 1, j, k + 1] + wcon[i, j, k + 1])
                    next_transport = next_wind * (u_stage[i, j, k + 1] - u_stage[i, j, k])
                forcing = dtr_stage * u_pos[i, j, k] + utens[i, j, k] + utens_stage[i, j, k]
                scale = 1 / (dtr_stage + wind * (1 + last_c) - next_wind)
                c[k] = last_c = next_wind * scale
                d[k] = last_d = (forcing - transport - next_transport + wind * last_d) * scale
                wind, transport = next_wind, next_transport
            solution = 0.0
            for k in range(levels - 1, -1, -1):
                solution = d[k] - c[k] * solution
                utens_stage[i, j, k] = dtr_stage * (solution - u_pos[i, j, k])


@serial
def adi_sweep(to: Array, known: Array, c: Array, d: Array, across: float, along: float, diagonal: float) -> None:
    """Solves down the inner columns side by side."""
    last = to.shape[0] - 1
    to[0, 1:last] = to[last, 1:last] = 1.0
    for i in range(1, last):
        for j in range(last - 1):
            right = (1 + 2 * across) * known[i, j + 1] - across * (known[i, j] + known[i, j + 2])
            scale = 1 / (along * c[i - 1, j] + diagonal)
            c[i, j] = -along * scale
            d[i, j] = (right - along * d[i - 1, j]) * scale
    for i in range(last - 1, 0, -1):
        for j in range(last - 1):
            to[i, j + 1] = c[i, j] * to[i + 1, j + 1] + d[i, j]


@serial
def adi(steps: int, size: int, u: Array) -> None:
    rate = size * size / steps
    v, c, d = np.zeros_like(u), np.zeros_like(u), np.ones_like(u)
    for _ in range(steps):
        adi_sweep(v, u, c, d, -rate / 2, -rate, 1 + rate)
        adi_sweep(u.T, v.T, c, d, -rate, -rate / 2, 1 + rate)


@serial
def cholesky(a: Array) -> None:
    for i in range(a.shape[0]):
        for j in range(i + 1):
            rest = a[i, j]
            for k in range(j):
                rest -= a[i, k] * a[j, k]
            a[i, j] = rest / a[j, j] if j < i else np.sqrt(rest)
