"""The objectives under torch.compile. It unrolls loops, so a loop compiles its step, and the longest are left out."""

from collections.abc import Callable
from typing import Any

import torch
from problems import Problem
from torch import Tensor
from torch.nn import functional


@torch.compile
def gmm(
    alpha: Tensor, mu: Tensor, diagonal: Tensor, lower: Tensor, x: Tensor
) -> Tensor:
    columns, rows = torch.triu_indices(x.shape[1], x.shape[1], 1)
    factor = torch.diag_embed(diagonal.exp())
    factor[:, rows, columns] = lower
    whitened = (x[None] - mu[:, None]) @ factor.mT
    each = (alpha + diagonal.sum(1))[:, None] - 0.5 * whitened.square().sum(2)
    return (
        each.logsumexp(0).sum()
        - len(x) * alpha.logsumexp(0)
        + 2 * diagonal.sum()
        - 0.5 * factor.square().sum()
    )


@torch.compile
def logsumexp(x: Tensor) -> Tensor:
    return x.logsumexp(0)


@torch.compile
def mlp(
    w1: Tensor,
    b1: Tensor,
    w2: Tensor,
    b2: Tensor,
    w3: Tensor,
    b3: Tensor,
    x: Tensor,
    label: Tensor,
) -> Tensor:
    return functional.cross_entropy(
        ((x @ w1 + b1).relu() @ w2 + b2).relu() @ w3 + b3, label.long()
    )


@torch.compile
def cnn(
    w1: Tensor,
    b1: Tensor,
    w2: Tensor,
    b2: Tensor,
    w3: Tensor,
    b3: Tensor,
    head: Tensor,
    x: Tensor,
    label: Tensor,
) -> Tensor:
    for w, b, stride in (w1, b1, 1), (w2, b2, 2), (w3, b3, 1):
        x = functional.conv2d(x, w, b, stride, 1).relu()
    return functional.cross_entropy(x.mean((2, 3)) @ head, label.long())


@torch.compile
def transformer(
    wq: Tensor, wk: Tensor, wv: Tensor, wo: Tensor, up: Tensor, down: Tensor, x: Tensor
) -> Tensor:
    normed = functional.rms_norm(x, x.shape[1:], eps=1e-6)
    q, k, v = (torch.einsum("il,lhk->hik", normed, w)[None] for w in (wq, wk, wv))
    y = x + torch.einsum(
        "hik,hkl->il",
        functional.scaled_dot_product_attention(q, k, v, is_causal=True)[0],
        wo,
    )
    return (
        (y + functional.silu(functional.rms_norm(y, y.shape[1:], eps=1e-6) @ up) @ down)
        .square()
        .mean()
    )


@torch.compile
def smoothed(x: Tensor) -> Tensor:
    y = x.clone()
    y[1:-1, 1:-1] = 0.2 * (
        x[1:-1, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] + x[2:, 1:-1] + x[:-2, 1:-1]
    )
    return y


def jacobi_2d(a: Tensor) -> Tensor:
    for _ in range(2 * 79):
        a = smoothed(a)
    return a.square().sum()


@torch.compile
def maxwell_step(
    ex: Tensor, ey: Tensor, hz: Tensor, drive: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    ey = torch.cat([drive.expand(1, hz.shape[1]), ey[1:] - 0.5 * hz.diff(dim=0)])
    ex = ex - 0.5 * functional.pad(hz.diff(dim=1), (1, 0))
    return (
        ex,
        ey,
        hz
        - 0.7
        * functional.pad(ex[:-1].diff(dim=1) + ey[:, :-1].diff(dim=0), (0, 1, 0, 1)),
    )


def fdtd_2d(hz: Tensor, source: Tensor) -> Tensor:
    ex, ey = torch.zeros_like(hz), torch.zeros_like(hz)
    for drive in source:
        ex, ey, hz = maxwell_step(ex, ey, hz, drive)
    return hz.square().sum()


@torch.compile
def trisolv(lower: Tensor, b: Tensor) -> Tensor:
    solved: Tensor = torch.linalg.solve_triangular(lower, b[:, None], upper=False)
    return solved.square().sum()


@torch.compile
def leapfrog(pos: Tensor, vel: Tensor, mass: Tensor) -> tuple[Tensor, Tensor]:
    offset = pos[:, None, :] - pos[:, :, None]
    r2 = offset.square().sum(0) + 0.01
    vel = vel + 0.01 * (mass[:, 0] / (r2 * r2.sqrt()) * offset).sum(2)
    return pos + 0.01 * vel, vel


def nbody(places: Tensor, speeds: Tensor, mass: Tensor) -> Tensor:
    pos, vel = places.T.contiguous(), speeds.T.contiguous()
    for _ in range(20):
        pos, vel = leapfrog(pos, vel, mass)
    return pos.square().sum()


def prepare(name: str, problem: Problem) -> Callable[[], list[Any]] | None:
    """A call that gives the value and the gradients."""
    if name not in globals():
        return None
    arguments = [torch.from_numpy(array) for array in problem.arguments.values()]
    inputs = [
        argument.requires_grad_() for argument in arguments[: problem.differentiated]
    ]

    def both() -> list[Any]:
        value = globals()[name](*arguments)
        return [value.detach(), *torch.autograd.grad(value, inputs)]

    return both
