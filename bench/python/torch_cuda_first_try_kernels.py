"""PyTorch's side of the kernels in ../cuda/first_try."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from torch_cuda_kernels import Replayed, compiled, on_device


class ReplayedResults(Replayed):
    """Work with several results, which are joined outside its time."""

    def __init__(self, work: Callable[[], tuple[Tensor, ...]]) -> None:
        def first() -> Tensor:
            self.results = work()
            return self.results[0]

        super().__init__(first)

    def __call__(self) -> np.ndarray:
        self.graph.replay()
        return torch.cat([result.float().flatten() for result in self.results]).cpu().numpy()


def prepare_rms_norm(*arrays: np.ndarray) -> Replayed:
    @torch.compile(dynamic=False)
    def rms_norm(x: Tensor, residual: Tensor, gain: Tensor) -> tuple[Tensor, Tensor]:
        total = x.float() + residual.float()
        return functional.rms_norm(total, list(gain.shape), gain.float(), 1e-6).bfloat16(), total.bfloat16()

    operands = [operand.bfloat16() for operand in on_device(*arrays)]
    return ReplayedResults(lambda: rms_norm(*operands))


def prepare_rotary(*arrays: np.ndarray) -> Replayed:
    def rotary(x: Tensor, cosine: Tensor, sine: Tensor) -> Tensor:
        first, second = x.chunk(2, -1)
        cosine, sine = cosine[:, None], sine[:, None]
        return torch.cat([first * cosine - second * sine, second * cosine + first * sine], -1)

    return compiled(rotary, *arrays)


def prepare_cross_entropy_gradient(*arrays: np.ndarray) -> Replayed:
    def loss(logits: Tensor, label: Tensor) -> Tensor:
        return functional.cross_entropy(logits, label)

    return compiled(lambda logits, label: torch.func.grad(loss)(logits, label), *arrays)


def prepare_group_norm_silu(*arrays: np.ndarray) -> Replayed:
    return compiled(lambda x, gain, bias: functional.silu(functional.group_norm(x, 32, gain, bias, 1e-5)), *arrays)


def prepare_wave(*arrays: np.ndarray) -> Replayed:
    weights = (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)

    def inner(a: Tensor, z: int = 0, y: int = 0, x: int = 0) -> Tensor:
        depth, height, width = a.shape
        return a[4 + z : depth - 4 + z, 4 + y : height - 4 + y, 4 + x : width - 4 + x]

    def wave(u: Tensor, previous: Tensor, courant_squared: Tensor) -> Tensor:
        laplacian = 3 * weights[0] * inner(u)
        for d in range(1, 5):
            ring = inner(u, z=-d) + inner(u, z=d) + inner(u, y=-d) + inner(u, y=d) + inner(u, x=-d) + inner(u, x=d)
            laplacian = laplacian + weights[d] * ring
        return functional.pad(2 * inner(u) - inner(previous) + inner(courant_squared) * laplacian, [4] * 6)

    return compiled(wave, *arrays)


def total(terms: list[Tensor]) -> Tensor:
    return sum(terms[1:], terms[0])


def prepare_lattice_boltzmann(*arrays: np.ndarray) -> Replayed:
    cx = (0, 1, 0, -1, 0, 1, -1, -1, 1)
    cy = (0, 0, 1, 0, -1, 1, 1, -1, -1)
    weights = (4 / 9,) + (1 / 9,) * 4 + (1 / 36,) * 4

    # Separate planes, since a stack of them would stand in the way of one fused kernel.
    @torch.compile(dynamic=False)
    def step(f: Tensor) -> tuple[Tensor, ...]:
        arrived = [f[q].roll((cy[q], cx[q]), (0, 1)) for q in range(9)]
        density = total(arrived)
        ux = total([cx[q] * arrived[q] for q in range(9) if cx[q]]) / density
        uy = total([cy[q] * arrived[q] for q in range(9) if cy[q]]) / density
        rest = 1 - 1.5 * (ux * ux + uy * uy)
        planes = []
        for q in range(9):
            along = 3 * (cx[q] * ux + cy[q] * uy)
            equilibrium = weights[q] * density * (rest + along + 0.5 * along * along)
            planes.append(arrived[q] + 1.2 * (equilibrium - arrived[q]))
        return tuple(planes)

    operands = on_device(*arrays)
    return ReplayedResults(lambda: step(*operands))


def prepare_gravity(*arrays: np.ndarray) -> Replayed:
    def gravity(position: Tensor, mass: Tensor) -> Tensor:
        offsets = [position[None, :, k] - position[:, None, k] for k in range(3)]
        inverse = torch.rsqrt(total([offset * offset for offset in offsets]) + 0.01)
        pull = mass * inverse * inverse * inverse
        return torch.stack([(pull * offset).sum(1) for offset in offsets], 1)

    return compiled(gravity, *arrays)


def prepare_gray_scott(*arrays: np.ndarray) -> Replayed:
    def laplacian(a: Tensor) -> Tensor:
        sides = total([a.roll(shift, axis) for axis in (0, 1) for shift in (1, -1)])
        corners = total([a.roll((y, x), (0, 1)) for y in (1, -1) for x in (1, -1)])
        return 0.2 * sides + 0.05 * corners - a

    @torch.compile(dynamic=False)
    def step(u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        feed, kill = 0.055, 0.062
        reaction = u * v * v
        return u + laplacian(u) - reaction + feed * (1 - u), v + 0.5 * laplacian(v) + reaction - (feed + kill) * v

    first_u, first_v = on_device(*arrays)

    def steps() -> tuple[Tensor, Tensor]:
        u, v = first_u, first_v
        for _ in range(20):
            u, v = step(u, v)
        return u, v

    return ReplayedResults(steps)


def prepare_harris(*arrays: np.ndarray) -> Replayed:
    def at(a: Tensor, y: int, x: int) -> Tensor:
        return a[1 + y : a.shape[0] - 1 + y, 1 + x : a.shape[1] - 1 + x]

    def window_sum(a: Tensor) -> Tensor:
        return total([at(a, y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)])

    def harris(rgb: Tensor) -> Tensor:
        red, green, blue = rgb.float().unbind(2)
        g = (0.299 * red + 0.587 * green + 0.114 * blue) * (1 / 255)
        dx = at(g, -1, 1) - at(g, -1, -1) + 2 * (at(g, 0, 1) - at(g, 0, -1)) + at(g, 1, 1) - at(g, 1, -1)
        dy = at(g, 1, -1) - at(g, -1, -1) + 2 * (at(g, 1, 0) - at(g, -1, 0)) + at(g, 1, 1) - at(g, -1, 1)
        xx, yy, xy = window_sum(dx * dx), window_sum(dy * dy), window_sum(dx * dy)
        return functional.pad(xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy), [2] * 4)

    return compiled(harris, *arrays)


def prepare_resize(*arrays: np.ndarray) -> Replayed:
    def resize(rgb: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
        resized = functional.interpolate(rgb.permute(0, 3, 1, 2).float(), (383, 681), mode="bilinear")
        return ((resized - mean[:, None, None]) / deviation[:, None, None]).contiguous()

    return compiled(resize, *arrays)


def prepare_bilateral(*arrays: np.ndarray) -> Replayed:
    def bilateral(image: Tensor) -> Tensor:
        height, width = image.shape
        padded = functional.pad(image[None], [2] * 4, mode="replicate")[0]
        weights, terms = [], []
        for y in range(5):
            for x in range(5):
                neighbour = padded[y : y + height, x : x + width]
                weight = torch.exp(-0.125 * ((y - 2) ** 2 + (x - 2) ** 2) - 12.5 * (neighbour - image).square())
                weights.append(weight)
                terms.append(weight * neighbour)
        return total(terms) / total(weights)

    return compiled(bilateral, *arrays)


def prepare_unsharp_mask(*arrays: np.ndarray) -> Replayed:
    taps = (1, 6, 15, 20, 15, 6, 1)

    def blur(a: Tensor, axis: int) -> Tensor:
        length = a.shape[axis]
        padded = a.index_select(axis, torch.arange(-3, length + 3, device=a.device).clamp(0, length - 1))
        return total([tap / 64 * padded.narrow(axis, at, length) for at, tap in enumerate(taps)])

    return compiled(lambda image: (image + 0.8 * (image - blur(blur(image, 1), 0))).clamp(0, 1), *arrays)


def prepare_asian_option(*arrays: np.ndarray) -> Replayed:
    def asian_option(shock: Tensor) -> Tensor:
        spot, strike, drift, volatility = 100, 95, 1e-4, 0.0126
        price = spot * (drift + volatility * shock).cumsum(1).exp()
        return (price.mean(1) - strike).relu()

    return compiled(asian_option, *arrays)


def prepare_column_moments(*arrays: np.ndarray) -> Replayed:
    @torch.compile(dynamic=False)
    def moments(x: Tensor) -> tuple[Tensor, ...]:
        mean = x.mean(0)
        centred = x - mean
        variance, third, fourth = ((centred**power).mean(0) for power in (2, 3, 4))
        return mean, variance, third / (variance * variance.sqrt()), fourth / (variance * variance) - 3

    operands = on_device(*arrays)
    return ReplayedResults(lambda: moments(*operands))


def prepare_embedding_bag(*arrays: np.ndarray) -> Replayed:
    """torch.compile would only call this operator."""
    table, start, item, weight = on_device(*arrays)
    return Replayed(lambda: functional.embedding_bag(item, table, start[:-1], mode="sum", per_sample_weights=weight))


def prepare_neighbour_mean(*arrays: np.ndarray) -> Replayed:
    def neighbour_mean(features: Tensor, source: Tensor, target: Tensor) -> Tensor:
        degree = features.new_zeros(len(features)).index_add(0, target, features.new_ones(len(target)))
        return torch.zeros_like(features).index_add(0, target, features[source]) / degree.clamp(min=1)[:, None]

    return compiled(neighbour_mean, *arrays)
