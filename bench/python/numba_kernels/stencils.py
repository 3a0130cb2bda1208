import numpy as np
from numba import prange
from numpy import ndarray as Array

from .decorators import parallel, serial


# The stencils count from 0 and add to their indices, which spares Numba the test for a negative one.
@parallel
def jacobi_sweep(to: Array, x: Array) -> None:
    for i in prange(x.shape[0] - 2):
        for j in range(x.shape[1] - 2):
            to[i + 1, j + 1] = 0.2 * (x[i + 1, j + 1] + x[i + 1, j] + x[i + 1, j + 2] + x[i + 2, j + 1] + x[i, j + 1])


@serial
def jacobi_2d(steps: int, a: Array, b: Array) -> None:
    for _ in range(1, steps):
        jacobi_sweep(b, a)
        jacobi_sweep(a, b)


@parallel
def heat_sweep(to: Array, x: Array) -> None:
    for i in prange(1, x.shape[0] - 1):
        for j in range(1, x.shape[1] - 1):
            for k in range(x.shape[2] - 2):
                across = x[i - 1, j, k + 1] + x[i + 1, j, k + 1] + x[i, j - 1, k + 1] + x[i, j + 1, k + 1]
                to[i, j, k + 1] = 0.25 * x[i, j, k + 1] + 0.125 * (across + x[i, j, k] + x[i, j, k + 2])


@serial
def heat_3d(steps: int, a: Array, b: Array) -> None:
    for _ in range(1, steps):
        heat_sweep(b, a)
        heat_sweep(a, b)


@parallel
def fdtd_2d(steps: int, ex: Array, ey: Array, hz: Array, source: Array) -> None:
    nx, ny = hz.shape
    for t in range(steps):
        for i in prange(nx):
            for j in range(ny):
                ey[i, j] = source[t] if i == 0 else ey[i, j] - 0.5 * (hz[i, j] - hz[i - 1, j])
            for j in range(ny - 1):
                ex[i, j + 1] -= 0.5 * (hz[i, j + 1] - hz[i, j])
        for i in prange(nx - 1):
            for j in range(ny - 1):
                hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])


@serial
def limited(flux: float, slope: float) -> float:
    return 0.0 if flux * slope > 0 else flux


@parallel
def hdiff(f: Array, out: Array, coeff: Array) -> None:
    lap = np.empty_like(f)
    for i in prange(1, f.shape[0] - 1):
        for j in range(1, f.shape[1] - 1):
            for k in range(f.shape[2]):
                lap[i, j, k] = 4 * f[i, j, k] - (f[i + 1, j, k] + f[i - 1, j, k] + f[i, j + 1, k] + f[i, j - 1, k])
    for i in prange(2, f.shape[0] - 2):
        for j in range(2, f.shape[1] - 2):
            for k in range(f.shape[2]):
                outflow = (
                    limited(lap[i + 1, j, k] - lap[i, j, k], f[i + 1, j, k] - f[i, j, k])
                    + limited(lap[i - 1, j, k] - lap[i, j, k], f[i - 1, j, k] - f[i, j, k])
                    + limited(lap[i, j + 1, k] - lap[i, j, k], f[i, j + 1, k] - f[i, j, k])
                    + limited(lap[i, j - 1, k] - lap[i, j, k], f[i, j - 1, k] - f[i, j, k])
                )
                out[i - 2, j - 2, k] = f[i, j, k] - coeff[i - 2, j - 2, k] * outflow
