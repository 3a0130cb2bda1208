import numpy as np
from numpy import ndarray as Array


def gemm(alpha: float, beta: float, c: Array, a: Array, b: Array) -> None:
    c[:] = alpha * (a @ b) + beta * c


def k2mm(alpha: float, beta: float, a: Array, b: Array, c: Array, d: Array) -> None:
    d[:] = alpha * (a @ b @ c) + beta * d


def k3mm(a: Array, b: Array, c: Array, d: Array) -> Array:
    return a @ b @ c @ d


def atax(a: Array, x: Array) -> Array:
    return (a @ x) @ a


def bicg(a: Array, p: Array, r: Array) -> tuple[Array, Array]:
    return r @ a, a @ p


def mvt(x1: Array, x2: Array, y1: Array, y2: Array, a: Array) -> None:
    x1 += a @ y1
    x2 += y2 @ a


def gemver(
    alpha: float, beta: float, a: Array, u1: Array, v1: Array, u2: Array, v2: Array, w: Array, x: Array, y: Array,
    z: Array,
) -> None:
    a += np.multiply.outer(u1, v1) + np.multiply.outer(u2, v2)
    x += beta * (y @ a) + z
    w += alpha * (a @ x)


def gesummv(alpha: float, beta: float, a: Array, b: Array, x: Array) -> Array:
    return alpha * (a @ x) + beta * (b @ x)


def doitgen(nr: int, nq: int, length: int, a: Array, c4: Array) -> None:
    a[:] = np.reshape(np.reshape(a, (nr * nq, length)) @ c4, (nr, nq, length))


def syrk(alpha: float, beta: float, c: Array, a: Array) -> None:
    for i in range(a.shape[0]):
        c[i, : i + 1] = alpha * (a[: i + 1] @ a[i]) + beta * c[i, : i + 1]


def covariance(features: int, samples: float, data: Array) -> Array:
    data -= np.mean(data, axis=0)
    return data.T @ data / (samples - 1)
