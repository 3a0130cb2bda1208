"""Saves ResNet-18's weights, two images and PyTorch's logits for them as .npy files: export.py FOLDER [WEIGHTS]

WEIGHTS is a .safetensors file. By default it is timm/resnet18.a1_in1k (Ross Wightman, Apache-2.0), from the Hugging
Face Hub. Needs torch, safetensors and huggingface_hub.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


def forward(x: Tensor, weights: dict[str, Tensor]) -> Tensor:
    def layer(x: Tensor, convolution: str, norm: str, stride: int) -> Tensor:
        w = weights[f"{convolution}.weight"]
        statistics = (weights[f"{norm}.{name}"] for name in ("running_mean", "running_var", "weight", "bias"))
        return functional.batch_norm(functional.conv2d(x, w, None, stride, w.shape[2] // 2), *statistics)

    x = functional.max_pool2d(layer(x, "conv1", "bn1", 2).relu_(), 3, 2, 1)
    for name in (f"layer{stage}.{block}." for stage in range(1, 5) for block in range(2)):
        halves = f"{name}downsample.0.weight" in weights
        shortcut = layer(x, f"{name}downsample.0", f"{name}downsample.1", 2) if halves else x
        hidden = layer(x, f"{name}conv1", f"{name}bn1", 2 if halves else 1).relu_()
        x = layer(hidden, f"{name}conv2", f"{name}bn2", 1).add_(shortcut).relu_()
    return functional.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


def test_images() -> Tensor:
    """A chessboard and a spiral, with a little noise."""
    y, x = torch.meshgrid(*[torch.linspace(-1, 1, 224)] * 2, indexing="ij")
    board = (torch.sin(12.5 * x) * torch.sin(12.5 * y)).sign()
    spiral = torch.sin(30 * torch.hypot(x, y) + torch.atan2(y, x))
    noise = torch.randn(2, 3, 224, 224, generator=torch.Generator().manual_seed(1))
    return 1.5 * torch.stack([board, spiral])[:, None] + 0.1 * noise


def main(folder: Path, file: str | None = None) -> None:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    weights = load_file(file or hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    images = test_images()
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in {**weights, "images": images, "logits": forward(images, weights)}.items():
        if array.is_floating_point():
            np.save(folder / f"{Path(name).name}.npy", array.numpy())


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), *sys.argv[2:])
