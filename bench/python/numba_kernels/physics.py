import numpy as np
from numpy import ndarray as Array

from .decorators import serial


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
