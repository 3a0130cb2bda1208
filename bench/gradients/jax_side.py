"""The objectives in JAX. Loops are scans, and the long one takes checkpoints too."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import logsumexp
from problems import Problem

jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
Pair = tuple[Array, Array]


def repeated(step: Callable[[Any], Any], state: Any, steps: int) -> Any:
    return lax.scan(lambda old, _: (step(old), None), state, length=steps)[0]


def gmm(alpha: Array, mu: Array, diagonal: Array, lower: Array, x: Array) -> Array:
    d = x.shape[1]
    columns, rows = np.triu_indices(d, 1)
    factor = (
        (jnp.exp(diagonal)[:, :, None] * jnp.eye(d)).at[:, rows, columns].set(lower)
    )
    whitened = jnp.einsum("kij,knj->kni", factor, x[None] - mu[:, None])
    each = (alpha + diagonal.sum(1))[:, None] - 0.5 * (whitened**2).sum(2)
    return (
        logsumexp(each, 0).sum()
        - len(x) * logsumexp(alpha)
        + 2 * diagonal.sum()
        - 0.5 * (factor**2).sum()
    )


def lstm(weights: Array, extra: Array, start: Array, sequence: Array) -> Array:
    gates = weights.reshape(-1, 2, 4, sequence.shape[1])

    def step(state: list[Array], bits: Array) -> tuple[list[Array], Array]:
        x, new = bits * extra[0], []
        for layer, (w, b) in enumerate(gates):
            hidden, cell = state[2 * layer], state[2 * layer + 1]
            forget, keep = (
                jax.nn.sigmoid(x * w[0] + b[0]),
                jax.nn.sigmoid(hidden * w[1] + b[1]),
            )
            cell = cell * forget + keep * jnp.tanh(hidden * w[3] + b[3])
            x = jax.nn.sigmoid(x * w[2] + b[2]) * jnp.tanh(cell)
            new += [x, cell]
        return new, x

    y = lax.scan(step, list(start), sequence[:-1])[1] * extra[1] + extra[2]
    return -(sequence[1:] * (y - jnp.log(jnp.exp(y).sum(1, keepdims=True) + 2))).mean()


def cross_entropy(score: Array, label: Array) -> Array:
    return (
        logsumexp(score, 1) - jnp.take_along_axis(score, label[:, None], 1)[:, 0]
    ).mean()


def mlp(
    w1: Array,
    b1: Array,
    w2: Array,
    b2: Array,
    w3: Array,
    b3: Array,
    x: Array,
    label: Array,
) -> Array:
    return cross_entropy(
        jax.nn.relu(jax.nn.relu(x @ w1 + b1) @ w2 + b2) @ w3 + b3, label
    )


def cnn(
    w1: Array,
    b1: Array,
    w2: Array,
    b2: Array,
    w3: Array,
    b3: Array,
    head: Array,
    x: Array,
    label: Array,
) -> Array:
    for w, b, stride in (w1, b1, 1), (w2, b2, 2), (w3, b3, 1):
        x = jax.nn.relu(
            lax.conv_general_dilated(x, w, (stride, stride), [(1, 1), (1, 1)])
            + b[:, None, None]
        )
    return cross_entropy(x.mean((2, 3)) @ head, label)


def transformer(
    wq: Array, wk: Array, wv: Array, wo: Array, up: Array, down: Array, x: Array
) -> Array:
    def normed(v: Array) -> Array:
        return v * lax.rsqrt((v * v).mean(1, keepdims=True) + 1e-6)

    q, k, v = (jnp.einsum("il,lhk->ihk", normed(x), w) for w in (wq, wk, wv))
    y = x + jnp.einsum(
        "ihk,hkl->il", jax.nn.dot_product_attention(q, k, v, is_causal=True), wo
    )
    return ((y + jax.nn.silu(normed(y) @ up) @ down) ** 2).mean()


def jacobi_2d(start: Array) -> Array:
    def smoothed(x: Array) -> Array:
        return x.at[1:-1, 1:-1].set(
            0.2
            * (x[1:-1, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] + x[2:, 1:-1] + x[:-2, 1:-1])
        )

    return jnp.sum(repeated(lambda a: smoothed(smoothed(a)), start, 79) ** 2)


def fdtd_2d(start: Array, source: Array) -> Array:
    def step(
        fields: tuple[Array, Array, Array], drive: Array
    ) -> tuple[tuple[Array, Array, Array], None]:
        ex, ey, hz = fields
        ey = ey.at[0].set(drive).at[1:].add(-0.5 * (hz[1:] - hz[:-1]))
        ex = ex.at[:, 1:].add(-0.5 * (hz[:, 1:] - hz[:, :-1]))
        return (
            ex,
            ey,
            hz.at[:-1, :-1].add(
                -0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
            ),
        ), None

    return jnp.sum(
        lax.scan(step, (jnp.zeros_like(start), jnp.zeros_like(start), start), source)[
            0
        ][2]
        ** 2
    )


def trisolv(lower: Array, b: Array) -> Array:
    """By the library's solver, as its users would."""
    return jnp.sum(jax.scipy.linalg.solve_triangular(lower, b, lower=True) ** 2)


def vadv(u_stage: Array, wcon: Array, u_pos: Array, utens: Array) -> Array:
    u, wind, pos, tens = (
        jnp.moveaxis(a, 2, 0)
        for a in (u_stage, 0.125 * (wcon[1:] + wcon[:-1]), u_pos, utens)
    )
    ends = ((1, 1), (0, 0), (0, 0))
    transport = jnp.pad(wind[1:] * (u[1:] - u[:-1]), ends)
    wind = jnp.pad(wind[1:], ends)

    def down(above: Pair, level: tuple[Array, Array, Array]) -> tuple[Pair, Pair]:
        own, below, known = level
        scale = 1 / (3 + own * (1 + above[0]) - below)
        both = below * scale, (known + own * above[1]) * scale
        return both, both

    def up(below: Array, level: Pair) -> Pair:
        solved = level[1] - level[0] * below
        return solved, solved

    zero = jnp.zeros_like(u[0])
    swept = lax.scan(
        down,
        (zero, zero),
        (wind[:-1], wind[1:], 3 * pos + tens - transport[:-1] - transport[1:]),
    )[1]
    return jnp.sum((3 * (lax.scan(up, zero, swept, reverse=True)[1] - pos)) ** 2)


def nbody(places: Array, speeds: Array, mass: Array) -> Array:
    @jax.checkpoint
    def step(state: Pair) -> Pair:
        pos, vel = state
        offset = pos[:, None, :] - pos[:, :, None]
        r2 = (offset**2).sum(0) + 0.01
        vel = vel + 0.01 * (mass[:, 0] / (r2 * jnp.sqrt(r2)) * offset).sum(2)
        return pos + 0.01 * vel, vel

    return jnp.sum(repeated(step, (places.T, speeds.T), 20)[0] ** 2)


def wave(speed: Array, start: Array) -> Array:
    def step(state: Pair) -> Pair:
        u, before = state
        middle = u[1:-1, 1:-1]
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * middle
        return jnp.pad(
            2 * middle - before[1:-1, 1:-1] + speed[1:-1, 1:-1] * around, 1
        ), u

    return jnp.sum(
        repeated(
            jax.checkpoint(lambda state: repeated(step, state, 50)), (start, start), 40
        )[0]
        ** 2
    )


def prepare(name: str, problem: Problem) -> Callable[[], list[Any]]:
    """A call that gives the value and the gradients."""
    both = jax.jit(
        jax.value_and_grad(globals()[name], tuple(range(problem.differentiated)))
    )
    arguments = [jnp.asarray(array) for array in problem.arguments.values()]
    return lambda: list(jax.tree.leaves(jax.block_until_ready(both(*arguments))))  # type: ignore[no-untyped-call]
