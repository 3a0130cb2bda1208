import numpy as np
from numpy import ndarray as Array


def jacobi_2d(steps: int, a: Array, b: Array) -> None:
    for _ in range(1, steps):
        b[1:-1, 1:-1] = 0.2 * (a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1])
        a[1:-1, 1:-1] = 0.2 * (b[1:-1, 1:-1] + b[1:-1, :-2] + b[1:-1, 2:] + b[2:, 1:-1] + b[:-2, 1:-1])


def heat_sweep(to: Array, x: Array) -> None:
    to[1:-1, 1:-1, 1:-1] = x[1:-1, 1:-1, 1:-1] + 0.125 * (
        (x[2:, 1:-1, 1:-1] - 2.0 * x[1:-1, 1:-1, 1:-1] + x[:-2, 1:-1, 1:-1])
        + (x[1:-1, 2:, 1:-1] - 2.0 * x[1:-1, 1:-1, 1:-1] + x[1:-1, :-2, 1:-1])
        + (x[1:-1, 1:-1, 2:] - 2.0 * x[1:-1, 1:-1, 1:-1] + x[1:-1, 1:-1, :-2])
    )


def heat_3d(steps: int, a: Array, b: Array) -> None:
    for _ in range(1, steps):
        heat_sweep(b, a)
        heat_sweep(a, b)


def fdtd_2d(steps: int, ex: Array, ey: Array, hz: Array, source: Array) -> None:
    for t in range(steps):
        ey[0, :] = source[t]
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])


def hdiff(field: Array, out: Array, coeff: Array) -> None:
    lap = 4.0 * field[1:-1, 1:-1] - (field[2:, 1:-1] + field[:-2, 1:-1] + field[1:-1, 2:] + field[1:-1, :-2])
    rise_i = lap[1:, 1:-1] - lap[:-1, 1:-1]
    flux_i = np.where(rise_i * (field[2:-1, 2:-2] - field[1:-2, 2:-2]) > 0, 0.0, rise_i)
    rise_j = lap[1:-1, 1:] - lap[1:-1, :-1]
    flux_j = np.where(rise_j * (field[2:-2, 2:-1] - field[2:-2, 1:-2]) > 0, 0.0, rise_j)
    out[:] = field[2:-2, 2:-2] - coeff * (flux_i[1:] - flux_i[:-1] + flux_j[:, 1:] - flux_j[:, :-1])
