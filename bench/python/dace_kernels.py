"""The kernels whose NumPy text DaCe cannot compile, or only into something needlessly slow, with explicit maps."""

import dace
import numpy as np
from numpy import ndarray as Array


def syrk(alpha: float, beta: float, c: Array, a: Array) -> None:
    for i in dace.map[0 : a.shape[0]]:
        for j in range(i + 1):
            dot = 0.0
            for k in range(a.shape[1]):
                dot += a[i, k] * a[j, k]
            c[i, j] = alpha * dot + beta * c[i, j]


def covariance(features: int, samples: float, data: Array) -> Array:
    # DaCe miscompiles `data -= np.mean(data, axis=0)`, and its sum along an axis adds atomically.
    total = np.ones((data.shape[0],), np.float64) @ data
    for k, j in dace.map[0 : data.shape[0], 0:features]:
        data[k, j] = data[k, j] - total[j] / data.shape[0]
    return data.T @ data / (samples - 1)


def softmax(x: Array) -> Array:
    # Reductions along an axis would take an atomic operation for each element.
    y = np.empty_like(x)
    for n, head, row in dace.map[0 : x.shape[0], 0 : x.shape[1], 0 : x.shape[2]]:
        largest = np.float32(-3e38)
        for j in range(x.shape[3]):
            largest = max(largest, x[n, head, row, j])
        total = np.float32(0)
        for j in range(x.shape[3]):
            e = np.exp(x[n, head, row, j] - largest)
            y[n, head, row, j] = e
            total += e
        for j in range(x.shape[3]):
            y[n, head, row, j] = y[n, head, row, j] / total
    return y


def accelerate(acc: Array, pos: Array, mass: Array, gravity: float, softening: float) -> None:
    for i in dace.map[0 : pos.shape[0]]:
        ax = 0.0
        ay = 0.0
        az = 0.0
        for j in range(pos.shape[0]):
            dx = pos[j, 0] - pos[i, 0]
            dy = pos[j, 1] - pos[i, 1]
            dz = pos[j, 2] - pos[i, 2]
            r2 = dx * dx + dy * dy + dz * dz + softening * softening
            if r2 > 0:
                pull = mass[j, 0] / (r2 * np.sqrt(r2))
                ax += pull * dx
                ay += pull * dy
                az += pull * dz
        acc[i, 0] = gravity * ax
        acc[i, 1] = gravity * ay
        acc[i, 2] = gravity * az


def nbody(
    mass: Array, pos: Array, vel: Array, bodies: int, steps: int, dt: float, gravity: float, softening: float
) -> tuple[Array, Array]:
    kinetic = np.empty((steps + 1,), np.float64)
    potential = np.empty((steps + 1,), np.float64)
    drift = np.sum(mass * vel, axis=0) / np.sum(mass)
    for body, k in dace.map[0:bodies, 0:3]:
        vel[body, k] = vel[body, k] - drift[k]
    acc = np.empty_like(pos)
    accelerate(acc, pos, mass, gravity, softening)
    for t in range(steps + 1):
        if t > 0:
            vel += acc * (dt / 2)
            pos += vel * dt
            accelerate(acc, pos, mass, gravity, softening)
            vel += acc * (dt / 2)
        motion = 0.0
        binding = 0.0
        for i in range(bodies):
            motion += mass[i, 0] * (vel[i, 0] ** 2 + vel[i, 1] ** 2 + vel[i, 2] ** 2)
            for j in range(i + 1, bodies):
                r2 = (pos[j, 0] - pos[i, 0]) ** 2 + (pos[j, 1] - pos[i, 1]) ** 2 + (pos[j, 2] - pos[i, 2]) ** 2
                if r2 > 0:
                    binding += mass[i, 0] * mass[j, 0] / np.sqrt(r2)
        kinetic[t] = 0.5 * motion
        potential[t] = -gravity * binding
    return kinetic, potential


def spmv(start: Array, col: Array, val: Array, x: Array) -> Array:
    y = np.empty((start.shape[0] - 1,), np.float64)
    for i in dace.map[0 : start.shape[0] - 1]:
        dot = 0.0
        for p in range(start[i], start[i + 1]):
            dot += val[p] * x[col[p]]
        y[i] = dot
    return y


def go_fast(a: Array) -> Array:
    trace = 0.0
    for i in range(a.shape[0]):
        trace += np.tanh(a[i, i])
    return a + trace


def azimint_hist(data: Array, radius: Array, bins: int) -> Array:
    # With np.min, np.max or +=, DaCe takes an atomic operation for each element, which is slower than one thread.
    least = np.float64(1e308)
    greatest = np.float64(-1e308)
    for n in range(data.shape[0]):
        least = min(least, radius[n])
        greatest = max(greatest, radius[n])
    bins_per_unit = bins / (greatest - least)
    counts = np.zeros((bins,), np.int64)
    total = np.zeros((bins,), np.float64)
    for i in range(data.shape[0]):
        slot = min(np.int64((radius[i] - least) * bins_per_unit), bins - 1)
        counts[slot] = counts[slot] + 1
        total[slot] = total[slot] + data[i]
    return total / counts


def mandelbrot1(
    xmin: float, xmax: float, ymin: float, ymax: float, xn: int, yn: int, iterations: int, horizon: float
) -> tuple[Array, Array]:
    c = np.empty((yn, xn), np.complex128)
    for i, j in dace.map[0:yn, 0:xn]:
        c[i, j] = xmin + j * ((xmax - xmin) / (xn - 1)) + (ymin + i * ((ymax - ymin) / (yn - 1))) * 1j
    z = np.zeros((yn, xn), np.complex128)
    escape = np.zeros((yn, xn), np.int64)
    for t in range(iterations):
        for i, j in dace.map[0:yn, 0:xn]:
            squared = np.real(z[i, j]) ** 2 + np.imag(z[i, j]) ** 2
            if squared < horizon * horizon:
                escape[i, j] = t
                z[i, j] = z[i, j] * z[i, j] + c[i, j]
    return z, np.where(escape == iterations - 1, 0, escape)


def stockham_fft(size: int, radix: int, stages: int, x: Array, y: Array) -> None:
    butterfly = np.empty((radix, radix), np.complex128)
    for j, k in dace.map[0:radix, 0:radix]:
        butterfly[j, k] = np.exp(-2j * np.pi * j * k / radix)
    twiddled = np.empty((radix, size // radix), np.complex128)
    y[:] = x
    length = np.int64(1)
    run = np.int64(size // radix)
    for _ in range(stages):
        for done in dace.map[0:length]:
            for part in range(radix):
                angle = -2 * np.pi * part * done / np.float64(length * radix)
                twiddle = np.cos(angle) + np.sin(angle) * 1j
                for m in range(run):
                    twiddled[part, done * run + m] = twiddle * y[(done * radix + part) * run + m]
        for row, n in dace.map[0:radix, 0 : size // radix]:
            total = np.complex128(0)
            for term in range(radix):
                total = total + butterfly[row, term] * twiddled[term, n]
            y[row * (size // radix) + n] = total
        length = length * radix
        run = run // radix
