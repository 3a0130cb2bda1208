"""Kernels in eager PyTorch: those of the gallery that are whole-array operations, row kernels, layers and einsum."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from contractions import shaped
from networks import weights_in
from torch import Tensor

# NumPy's text serves for these, which use nothing but operators and slices.
from numpy_kernels import atax, bicg, fdtd_2d, gesummv, heat_3d, jacobi_2d, k3mm  # noqa: F401

torch.set_grad_enabled(False)


def as_tensors(arguments: list[Any]) -> list[Any]:
    return [torch.from_numpy(value) if isinstance(value, np.ndarray) else value for value in arguments]


def row_softmax(x: Tensor, gain: Tensor, bias: Tensor, y: Tensor) -> Tensor:
    return torch.softmax(x, 1, out=y)


def layer_norm(x: Tensor, gain: Tensor, bias: Tensor, y: Tensor) -> Tensor:
    # This one takes no output, so bench/run has the allocator keep freed memory mapped.
    return torch.nn.functional.layer_norm(x, gain.shape, gain, bias, 1e-5)


def prepare_dense_on_onednn(x: Tensor, w: Tensor, bias: Tensor) -> Callable[[], Tensor]:
    """oneDNN's inner product with a relu post-op."""
    packed = torch.ops.mkldnn._reorder_linear_weight(w.T.contiguous(), len(x))
    return lambda: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "relu", [], "")


def prepare_convolution(numbers: Tensor, x: Tensor, w: Tensor, bias: Tensor) -> Callable[[], Tensor]:
    """The arrays are flat, and the result is in their layout."""
    images, channels, side, taps, stride, groups, channels_last = numbers.tolist()
    if not channels_last:
        x, w = x.view(images, channels, side, side), w.view(len(bias), -1, taps, taps)
        return lambda: torch.conv2d(x, w, bias, stride, taps // 2, 1, groups)
    x = x.view(images, side, side, channels).permute(0, 3, 1, 2)
    w = w.view(len(bias), taps, taps, -1).permute(0, 3, 1, 2)
    return lambda: torch.conv2d(x, w, bias, stride, taps // 2, 1, groups).permute(0, 2, 3, 1)


def prepare_resnet18(folder: Tensor, pixels: Tensor) -> Callable[[], Tensor]:
    from export import forward

    weights = {name: torch.from_numpy(array) for name, array in weights_in(folder.numpy()).items()}
    weights.update({name: w.contiguous(memory_format=torch.channels_last) for name, w in weights.items() if w.ndim == 4})
    images = pixels.view(-1, 224, 224, 3).permute(0, 3, 1, 2)
    return lambda: forward(images, weights)


def fused_attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    # Only four axes reach its fused kernel.
    return torch.nn.functional.scaled_dot_product_attention(query[None], key[None], value[None])


def unfused_attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return torch.softmax((query * query.shape[-1] ** -0.5) @ key.mT, -1) @ value


def contraction(*flat: Tensor) -> Tensor:
    subscripts, a, b, c = as_tensors(shaped(*(tensor.numpy() for tensor in flat)))
    # einsum alone may return a permuted view, and leave the reordering undone.
    result = torch.einsum(subscripts, a, b)
    return result if result.is_contiguous() else c.copy_(result)


def gemm(alpha: float, beta: float, c: Tensor, a: Tensor, b: Tensor) -> None:
    c.addmm_(a, b, beta=beta, alpha=alpha)


def k2mm(alpha: float, beta: float, a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> None:
    d.addmm_(a @ b, c, beta=beta, alpha=alpha)


def mvt(x1: Tensor, x2: Tensor, y1: Tensor, y2: Tensor, a: Tensor) -> None:
    x1.addmv_(a, y1)
    x2.addmv_(a.T, y2)


def gemver(
    alpha: float, beta: float, a: Tensor, u1: Tensor, v1: Tensor, u2: Tensor, v2: Tensor, w: Tensor, x: Tensor,
    y: Tensor, z: Tensor,
) -> None:
    a.addr_(u1, v1).addr_(u2, v2)
    x.addmv_(a.T, y, alpha=beta).add_(z)
    w.addmv_(a, x, alpha=alpha)


def doitgen(nr: int, nq: int, length: int, a: Tensor, c4: Tensor) -> None:
    a.copy_(a @ c4)


def syrk(alpha: float, beta: float, c: Tensor, a: Tensor) -> None:
    lower = torch.ones_like(c, dtype=torch.bool).tril_()
    torch.where(lower, torch.addmm(c, a, a.T, beta=beta, alpha=alpha), c, out=c)


def covariance(features: int, samples: float, data: Tensor) -> Tensor:
    data -= data.mean(0)
    return (data.T @ data).div_(samples - 1)


def hdiff(field: Tensor, out: Tensor, coeff: Tensor) -> None:
    lap = 4 * field[1:-1, 1:-1] - (field[2:, 1:-1] + field[:-2, 1:-1] + field[1:-1, 2:] + field[1:-1, :-2])
    flux_i = lap[:, 1:-1].diff(dim=0)
    flux_i.masked_fill_(flux_i * field[1:-1, 2:-2].diff(dim=0) > 0, 0)
    flux_j = lap[1:-1].diff(dim=1)
    flux_j.masked_fill_(flux_j * field[2:-2, 1:-1].diff(dim=1) > 0, 0)
    torch.addcmul(field[2:-2, 2:-2], coeff, flux_i.diff(dim=0) + flux_j.diff(dim=1), value=-1, out=out)


def softmax(x: Tensor) -> Tensor:
    return torch.softmax(x, -1)


def mlp(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor, w3: Tensor, b3: Tensor) -> Tensor:
    first = torch.addmm(b1, x, w1).relu_()
    second = torch.addmm(b2, first, w2).relu_()
    return softmax(torch.addmm(b3, second, w3))


def arc_distance(theta1: Tensor, phi1: Tensor, theta2: Tensor, phi2: Tensor) -> Tensor:
    h = ((theta2 - theta1) / 2).sin() ** 2 + theta1.cos() * theta2.cos() * ((phi2 - phi1) / 2).sin() ** 2
    return 2 * torch.atan2(h.sqrt(), (1 - h).sqrt())


def go_fast(a: Tensor) -> Tensor:
    return a + a.diagonal().tanh().sum()


def azimint_hist(data: Tensor, radius: Tensor, bins: int) -> Tensor:
    least, greatest = radius.aminmax()
    ring = ((radius - least) * (bins / (greatest - least))).long().clamp_(max=bins - 1)
    return ring.bincount(data, bins) / ring.bincount(None, bins)


def floyd_warshall(path: Tensor) -> None:
    for via in range(path.shape[0]):
        torch.minimum(path, path[:, via, None] + path[via], out=path)
