import numpy as np
from numpy import ndarray as Array


def arc_distance(theta1: Array, phi1: Array, theta2: Array, phi2: Array) -> Array:
    h = np.sin((theta2 - theta1) / 2) ** 2 + np.cos(theta1) * np.cos(theta2) * np.sin((phi2 - phi1) / 2) ** 2
    return 2 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))


def go_fast(a: Array) -> Array:
    return a + np.tanh(a.diagonal()).sum()


def mandelbrot1(
    xmin: float, xmax: float, ymin: float, ymax: float, xn: int, yn: int, iterations: int, horizon: float
) -> tuple[Array, Array]:
    c = np.linspace(xmin, xmax, xn) + 1j * np.linspace(ymin, ymax, yn)[:, None]
    z = np.zeros_like(c)
    escape = np.zeros(c.shape, np.int64)
    for t in range(iterations):
        inside = np.abs(z) < horizon
        escape[inside] = t
        z[inside] = z[inside] ** 2 + c[inside]
    escape[escape == iterations - 1] = 0
    return z, escape


def stockham_fft(size: int, radix: int, stages: int, x: Array, y: Array) -> None:
    part = np.arange(radix)
    butterfly = np.exp(-2j * np.pi / radix * np.outer(part, part))
    y[:] = x
    for stage in range(stages):
        length = radix**stage
        twiddle = np.exp(-2j * np.pi / (length * radix) * np.outer(part, np.arange(length)))
        twiddled = twiddle[:, :, None] * y.reshape(length, radix, -1).transpose(1, 0, 2)
        y[:] = (butterfly @ twiddled.reshape(radix, -1)).ravel()
