"""PyTorch's side of a comparison: torch_peer.py WORK FOLDER. See python_peer.hpp."""

import sys
import time
from pathlib import Path

import numpy
import torch


def main(work: str, folder: Path) -> None:
    torch.set_num_threads(2)
    x, gain, bias = (torch.tensor(numpy.load(folder / f"{name}.npy")) for name in ("x", "gain", "bias"))
    y = torch.empty_like(x)
    call = {
        "softmax": lambda: torch.softmax(x, 1, out=y),
        # This one takes no output, so bench/run has the allocator keep freed memory mapped.
        "layer norm": lambda: torch.nn.functional.layer_norm(x, gain.shape, gain, bias, 1e-5),
    }[work]
    with torch.inference_mode():
        numpy.save(folder / "y.npy", call().numpy())
        for request in sys.stdin:
            start = time.perf_counter()
            for _ in range(int(request)):
                call()
            print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
