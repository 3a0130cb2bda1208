"""The gallery's kernels in NumPy, with the same arguments. DaCe compiles these too, except those in dace_kernels.py."""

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


def velocity_change(f: Array, u: Array, v: Array, dx: float, dy: float, nu: float) -> Array:
    return (
        nu / (dx * dx) * (f[1:-1, 2:] - 2.0 * f[1:-1, 1:-1] + f[1:-1, :-2])
        + nu / (dy * dy) * (f[2:, 1:-1] - 2.0 * f[1:-1, 1:-1] + f[:-2, 1:-1])
        - u[1:-1, 1:-1] * (f[1:-1, 1:-1] - f[1:-1, :-2]) / dx
        - v[1:-1, 1:-1] * (f[1:-1, 1:-1] - f[:-2, 1:-1]) / dy
    )


def set_walls(f: Array, lid: float) -> None:
    f[:, 0] = 0.0
    f[:, -1] = 0.0
    f[0, :] = 0.0
    f[-1, :] = lid


def cavity_flow(
    nx: int, ny: int, steps: int, sweeps: int, u: Array, v: Array, dt: float, dx: float, dy: float, p: Array,
    rho: float, nu: float,
) -> None:
    for _step in range(steps):
        ux = (u[1:-1, 2:] - u[1:-1, :-2]) / (2.0 * dx)
        uy = (u[2:, 1:-1] - u[:-2, 1:-1]) / (2.0 * dy)
        vx = (v[1:-1, 2:] - v[1:-1, :-2]) / (2.0 * dx)
        vy = (v[2:, 1:-1] - v[:-2, 1:-1]) / (2.0 * dy)
        b = rho * ((ux + vy) / dt - ux * ux - 2.0 * uy * vx - vy * vy)
        for _sweep in range(sweeps):
            old = p.copy()
            neighbours = (old[1:-1, 2:] + old[1:-1, :-2]) * (dy * dy) + (old[2:, 1:-1] + old[:-2, 1:-1]) * (dx * dx)
            p[1:-1, 1:-1] = (neighbours - dx * dx * dy * dy * b) / (2.0 * (dx * dx + dy * dy))
            p[:, -1] = p[:, -2]
            p[0, :] = p[1, :]
            p[:, 0] = p[:, 1]
            p[-1, :] = 0.0
        old_u = u.copy()
        old_v = v.copy()
        du = velocity_change(old_u, old_u, old_v, dx, dy, nu) - (p[1:-1, 2:] - p[1:-1, :-2]) / (2.0 * rho * dx)
        dv = velocity_change(old_v, old_u, old_v, dx, dy, nu) - (p[2:, 1:-1] - p[:-2, 1:-1]) / (2.0 * rho * dy)
        u[1:-1, 1:-1] += dt * du
        v[1:-1, 1:-1] += dt * dv
        set_walls(u, 1.0)
        set_walls(v, 0.0)


def softmax(x: Array) -> Array:
    # DaCe needs the start of a maximum spelled out, and finite.
    e = np.exp(x - np.maximum.reduce(x, axis=-1, keepdims=True, initial=-3e38))
    return e / np.add.reduce(e, axis=-1, keepdims=True)


def mlp(x: Array, w1: Array, b1: Array, w2: Array, b2: Array, w3: Array, b3: Array) -> Array:
    first = np.maximum(x @ w1 + b1, 0)
    second = np.maximum(first @ w2 + b2, 0)
    return softmax(second @ w3 + b3)


def accelerations(pos: Array, mass: Array, gravity: float, softening: float) -> Array:
    offset = pos.T[:, None, :] - pos.T[:, :, None]
    r2 = (offset * offset).sum(axis=0) + softening * softening
    pull = np.divide(mass.T, r2 * np.sqrt(r2), out=np.zeros_like(r2), where=r2 > 0)
    return gravity * (pull * offset).sum(axis=2).T


def energies(pos: Array, vel: Array, mass: Array, gravity: float) -> tuple[float, float]:
    offset = pos.T[:, None, :] - pos.T[:, :, None]
    r = np.sqrt((offset * offset).sum(axis=0))
    binding = np.divide(mass * mass.T, r, out=np.zeros_like(r), where=r > 0)
    return 0.5 * (mass * vel * vel).sum(), -0.5 * gravity * binding.sum()


def nbody(
    mass: Array, pos: Array, vel: Array, bodies: int, steps: int, dt: float, gravity: float, softening: float
) -> tuple[Array, Array]:
    kinetic, potential = np.empty(steps + 1), np.empty(steps + 1)
    vel -= (mass * vel).sum(axis=0) / mass.sum()
    acc = accelerations(pos, mass, gravity, softening)
    kinetic[0], potential[0] = energies(pos, vel, mass, gravity)
    for t in range(1, steps + 1):
        vel += acc * (dt / 2)
        pos += vel * dt
        acc = accelerations(pos, mass, gravity, softening)
        vel += acc * (dt / 2)
        kinetic[t], potential[t] = energies(pos, vel, mass, gravity)
    return kinetic, potential


def spmv(start: Array, col: Array, val: Array, x: Array) -> Array:
    rows = start.size - 1
    return np.bincount(np.repeat(np.arange(rows), np.diff(start)), val * x[col], rows)


def arc_distance(theta1: Array, phi1: Array, theta2: Array, phi2: Array) -> Array:
    h = np.sin((theta2 - theta1) / 2) ** 2 + np.cos(theta1) * np.cos(theta2) * np.sin((phi2 - phi1) / 2) ** 2
    return 2 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))


def go_fast(a: Array) -> Array:
    return a + np.tanh(a.diagonal()).sum()


def azimint_hist(data: Array, radius: Array, bins: int) -> Array:
    least = radius.min()
    ring = np.minimum(((radius - least) * (bins / (radius.max() - least))).astype(np.int64), bins - 1)
    return np.bincount(ring, data, bins) / np.bincount(ring, None, bins)


def floyd_warshall(path: Array) -> None:
    for via in range(path.shape[0]):
        path[:] = np.minimum(path, np.add.outer(path[:, via], path[via, :]))


def cholesky(a: Array) -> None:
    a[0, 0] = np.sqrt(a[0, 0])
    for i in range(1, a.shape[0]):
        for j in range(i):
            a[i, j] = (a[i, j] - np.dot(a[i, :j], a[j, :j])) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - np.dot(a[i, :i], a[i, :i]))


def trisolv(lower: Array, x: Array, b: Array) -> None:
    for i in range(x.shape[0]):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]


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
