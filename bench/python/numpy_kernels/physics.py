import numpy as np
from numpy import ndarray as Array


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
