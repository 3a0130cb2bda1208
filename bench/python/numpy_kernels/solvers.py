import numpy as np
from numpy import ndarray as Array


def vadv(utens_stage: Array, u_stage: Array, wcon: Array, u_pos: Array, utens: Array, dtr_stage: float) -> None:
    wind = 0.125 * (wcon[1:] + wcon[:-1])
    transport = wind[:, :, 1:] * (u_stage[:, :, 1:] - u_stage[:, :, :-1])
    d = dtr_stage * u_pos + utens + utens_stage
    d[:, :, 1:] -= transport
    d[:, :, :-1] -= transport
    c = np.empty_like(d)
    c[:, :, 0] = wind[:, :, 1] / (dtr_stage - wind[:, :, 1])
    d[:, :, 0] /= dtr_stage - wind[:, :, 1]
    for z in range(1, u_stage.shape[2] - 1):
        scale = 1.0 / (dtr_stage + wind[:, :, z] * (1.0 + c[:, :, z - 1]) - wind[:, :, z + 1])
        c[:, :, z] = wind[:, :, z + 1] * scale
        d[:, :, z] = (d[:, :, z] + wind[:, :, z] * d[:, :, z - 1]) * scale
    d[:, :, -1] = (d[:, :, -1] + wind[:, :, -1] * d[:, :, -2]) / (dtr_stage + wind[:, :, -1] * (1.0 + c[:, :, -2]))
    for z in range(u_stage.shape[2] - 2, -1, -1):
        d[:, :, z] -= c[:, :, z] * d[:, :, z + 1]
    utens_stage[:] = dtr_stage * (d - u_pos)


def adi(steps: int, size: int, u: Array) -> None:
    rate = 1.0 * size * size / steps
    v = np.zeros_like(u)
    c = np.zeros_like(u)
    d = np.ones_like(u)
    for _ in range(steps):
        v[0, 1:-1] = 1.0
        v[-1, 1:-1] = 1.0
        for i in range(1, size - 1):
            pivot = 1.0 + rate - rate * c[i - 1, 1:-1]
            c[i, 1:-1] = rate / pivot
            d[i, 1:-1] = ((1.0 - rate) * u[i, 1:-1] + rate / 2 * (u[i, :-2] + u[i, 2:]) + rate * d[i - 1, 1:-1]) / pivot
        for i in range(size - 2, 0, -1):
            v[i, 1:-1] = c[i, 1:-1] * v[i + 1, 1:-1] + d[i, 1:-1]

        u[1:-1, 0] = 1.0
        u[1:-1, -1] = 1.0
        for j in range(1, size - 1):
            known = (1.0 - 2.0 * rate) * v[1:-1, j] + rate * (v[:-2, j] + v[2:, j])
            row_pivot = 1.0 + rate - rate / 2 * c[1:-1, j - 1]
            c[1:-1, j] = rate / 2 / row_pivot
            d[1:-1, j] = (known + rate / 2 * d[1:-1, j - 1]) / row_pivot
        for j in range(size - 2, 0, -1):
            u[1:-1, j] = c[1:-1, j] * u[1:-1, j + 1] + d[1:-1, j]


def cholesky(a: Array) -> None:
    a[0, 0] = np.sqrt(a[0, 0])
    for i in range(1, a.shape[0]):
        for j in range(i):
            a[i, j] = (a[i, j] - np.dot(a[i, :j], a[j, :j])) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - np.dot(a[i, :i], a[i, :i]))


def trisolv(lower: Array, x: Array, b: Array) -> None:
    for i in range(x.shape[0]):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
