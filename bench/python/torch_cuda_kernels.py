"""PyTorch's side of the GPU benchmark, in floats with TF32 off."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

torch.set_grad_enabled(False)
torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = False
torch.backends.cuda.matmul.allow_tf32 = False

CALLS_PER_GRAPH = 10


class Replayed:
    """Work in a CUDA graph, so that its time holds none of Python's."""

    def __init__(self, work: Callable[[], Tensor]) -> None:
        self.work = work  # owns the operands
        # cuDNN tries its algorithms in the first call, which cannot be captured.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                work()
        torch.cuda.synchronize()
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, stream=stream):
            for _ in range(CALLS_PER_GRAPH - 1):
                work()
            self.result = work()
        self.estimate = self.time_replays(3)

    def __call__(self) -> np.ndarray:
        self.graph.replay()
        return self.result.float().cpu().numpy()

    def time_replays(self, count: int) -> float:
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        self.graph.replay()
        start.record()
        for _ in range(count):
            self.graph.replay()
        stop.record()
        stop.synchronize()
        return start.elapsed_time(stop) / 1e3 / count

    def time_turn(self, seconds: float) -> float:
        return self.time_replays(max(1, int(seconds / self.estimate))) / CALLS_PER_GRAPH


def on_device(*arrays: np.ndarray) -> list[Tensor]:
    return [torch.from_numpy(array).cuda() for array in arrays]


def compiled(work: Callable[..., Tensor], *arrays: np.ndarray) -> Replayed:
    """By torch.compile, for just these shapes."""
    operands = on_device(*arrays)
    kernel = torch.compile(work, dynamic=False)
    return Replayed(lambda: kernel(*operands))


def prepare_softmax(*arrays: np.ndarray) -> Replayed:
    return compiled(lambda x: torch.softmax(x, 1), *arrays)


def prepare_layer_norm(*arrays: np.ndarray) -> Replayed:
    return compiled(lambda x, gain, bias: torch.nn.functional.layer_norm(x, gain.shape, gain, bias, 1e-5), *arrays)


def prepare_attention(*arrays: np.ndarray) -> Replayed:
    query, key, value = (operand[None] for operand in on_device(*arrays))
    return Replayed(lambda: torch.nn.functional.scaled_dot_product_attention(query, key, value))


def prepare_causal_attention(*arrays: np.ndarray) -> Replayed:
    query, key, value = (operand[None] for operand in on_device(*arrays))
    return Replayed(lambda: torch.nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True))


def prepare_convolution(numbers: np.ndarray, *arrays: np.ndarray) -> Replayed:
    """The arrays are flat, and the result is in their layout."""
    channels, width, taps, stride, channels_last = numbers.tolist()
    x, w = on_device(*arrays)
    if not channels_last:
        x, w = x.view(-1, channels, width, width), w.view(-1, channels, taps, taps)
        return Replayed(lambda: torch.conv2d(x, w, None, stride, taps // 2))
    x = x.view(-1, width, width, channels).permute(0, 3, 1, 2)
    w = w.view(-1, taps, taps, channels).permute(0, 3, 1, 2)
    return Replayed(lambda: torch.conv2d(x, w, None, stride, taps // 2).permute(0, 2, 3, 1))
