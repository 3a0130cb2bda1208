"""What the peers of a whole network share. PyTorch's model is that of the example."""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "examples" / "resnet"))


def weights_in(folder: np.ndarray) -> dict[str, np.ndarray]:
    """`folder` holds the bytes of its name."""
    return {file.stem: np.load(file) for file in Path(bytes(folder).decode()).glob("*.npy")}
