"""The gallery's kernels for Numba: loops, with prange where it pays, and `@` for products."""

import numpy as np
from numba import njit, prange
from numpy import ndarray as Array

import numpy_kernels

serial = njit(fastmath=True, cache=True, error_model="numpy")
parallel = njit(parallel=True, fastmath=True, cache=True, error_model="numpy")

gemm = serial(numpy_kernels.gemm)
k2mm = serial(numpy_kernels.k2mm)
k3mm = serial(numpy_kernels.k3mm)
atax = serial(numpy_kernels.atax)
bicg = serial(numpy_kernels.bicg)
mvt = serial(numpy_kernels.mvt)
gesummv = serial(numpy_kernels.gesummv)
doitgen = serial(numpy_kernels.doitgen)
trisolv = serial(numpy_kernels.trisolv)
arc_distance = parallel(numpy_kernels.arc_distance)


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
def transport(f: Array, old: Array, u: Array, v: Array, dt: float, dx: float, dy: float, nu: float, lid: float) -> None:
    for i in range(1, f.shape[0] - 1):
        for j in range(f.shape[1] - 2):
            here, west, south = old[i, j + 1], old[i, j], old[i - 1, j + 1]
            advection = u[i, j + 1] * (here - west) / dx + v[i, j + 1] * (here - south) / dy
            curvature = (old[i, j + 2] - 2 * here + west) / dx**2 + (old[i + 1, j + 1] - 2 * here + south) / dy**2
            f[i, j + 1] += dt * (nu * curvature - advection)
    f[:, 0] = f[:, -1] = f[0, :] = 0.0
    f[-1, :] = lid


@serial
def cavity_flow(
    nx: int, ny: int, steps: int, sweeps: int, u: Array, v: Array, dt: float, dx: float, dy: float, p: Array,
    rho: float, nu: float,
) -> None:
    b = np.empty((ny, nx))
    for _step in range(steps):
        for i in range(1, ny - 1):
            for j in range(nx - 2):
                ux, uy = (u[i, j + 2] - u[i, j]) / (2 * dx), (u[i + 1, j + 1] - u[i - 1, j + 1]) / (2 * dy)
                vx, vy = (v[i, j + 2] - v[i, j]) / (2 * dx), (v[i + 1, j + 1] - v[i - 1, j + 1]) / (2 * dy)
                b[i, j] = rho * ((ux + vy) / dt - ux * ux - 2 * uy * vx - vy * vy)
        for _sweep in range(sweeps):
            old = p.copy()
            for i in range(1, ny - 1):
                for j in range(nx - 2):
                    neighbours = (old[i, j + 2] + old[i, j]) * dy**2 + (old[i + 1, j + 1] + old[i - 1, j + 1]) * dx**2
                    p[i, j + 1] = (neighbours - (dx * dy) ** 2 * b[i, j]) / (2 * (dx**2 + dy**2))
                p[i, 0], p[i, nx - 1] = p[i, 1], p[i, nx - 2]
            for j in range(nx):
                p[0, j], p[ny - 1, j] = p[1, j], 0.0
        old_u, old_v = u.copy(), v.copy()
        for i in range(1, ny - 1):
            for j in range(nx - 2):
                u[i, j + 1] -= dt / (2 * rho * dx) * (p[i, j + 2] - p[i, j])
                v[i, j + 1] -= dt / (2 * rho * dy) * (p[i + 1, j + 1] - p[i - 1, j + 1])
        transport(u, old_u, old_u, old_v, dt, dx, dy, nu, 1.0)
        transport(v, old_v, old_u, old_v, dt, dx, dy, nu, 0.0)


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


@serial
def accelerate(acc: Array, pos: Array, mass: Array, gravity: float, softening: float) -> None:
    for i in range(pos.shape[0]):
        ax = ay = az = 0.0
        for j in range(pos.shape[0]):
            dx, dy, dz = pos[j, 0] - pos[i, 0], pos[j, 1] - pos[i, 1], pos[j, 2] - pos[i, 2]
            r2 = dx * dx + dy * dy + dz * dz + softening * softening
            pull = mass[j, 0] / (r2 * np.sqrt(r2)) if r2 > 0 else 0.0
            ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
        acc[i, 0], acc[i, 1], acc[i, 2] = gravity * ax, gravity * ay, gravity * az


@serial
def nbody(
    mass: Array, pos: Array, vel: Array, bodies: int, steps: int, dt: float, gravity: float, softening: float
) -> tuple[Array, Array]:
    kinetic, potential = np.zeros(steps + 1), np.zeros(steps + 1)
    vel -= (mass * vel).sum(axis=0) / mass.sum()
    acc = np.empty_like(pos)
    accelerate(acc, pos, mass, gravity, softening)
    for t in range(steps + 1):
        if t > 0:
            vel += acc * (dt / 2)
            pos += vel * dt
            accelerate(acc, pos, mass, gravity, softening)
            vel += acc * (dt / 2)
        for i in range(bodies):
            kinetic[t] += 0.5 * mass[i, 0] * (vel[i, 0] ** 2 + vel[i, 1] ** 2 + vel[i, 2] ** 2)
            binding = 0.0
            for j in range(i):
                r2 = (pos[j, 0] - pos[i, 0]) ** 2 + (pos[j, 1] - pos[i, 1]) ** 2 + (pos[j, 2] - pos[i, 2]) ** 2
                binding += mass[j, 0] / np.sqrt(r2) if r2 > 0 else 0.0
            potential[t] -= gravity * mass[i, 0] * binding
    return kinetic, potential


@parallel
def spmv(start: Array, col: Array, val: Array, x: Array) -> Array:
    y = np.empty(start.size - 1)
    for i in prange(y.size):
        dot = 0.0
        for p in range(start[i], start[i + 1]):
            dot += val[p] * x[col[p]]
        y[i] = dot
    return y


@parallel
def go_fast(a: Array) -> Array:
    trace = 0.0
    for i in range(a.shape[0]):
        trace += np.tanh(a[i, i])
    return a + trace


@parallel
def azimint_hist(data: Array, radius: Array, bins: int) -> Array:
    parts = 8
    least = radius.min()
    bins_per_unit = bins / (radius.max() - least)
    count, total = np.zeros((parts, bins), np.int64), np.zeros((parts, bins))
    for part in prange(parts):
        for i in range(data.size * part // parts, data.size * (part + 1) // parts):
            ring = min(int((radius[i] - least) * bins_per_unit), bins - 1)
            count[part, ring] += 1
            total[part, ring] += data[i]
    return total.sum(axis=0) / count.sum(axis=0)


@parallel
def floyd_warshall(path: Array) -> None:
    for via in range(path.shape[0]):
        onward = path[via].copy()
        for i in prange(path.shape[0]):
            first_leg = path[i, via]
            for j in range(path.shape[1]):
                path[i, j] = min(path[i, j], np.int32(first_leg + onward[j]))


@serial
def cholesky(a: Array) -> None:
    for i in range(a.shape[0]):
        for j in range(i + 1):
            rest = a[i, j]
            for k in range(j):
                rest -= a[i, k] * a[j, k]
            a[i, j] = rest / a[j, j] if j < i else np.sqrt(rest)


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
