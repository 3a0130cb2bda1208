"""The arguments of each row, in the order in which its objective takes them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass
class Problem:
    differentiated: int  # the first so many arguments
    arguments: dict[str, NDArray[Any]]


def problems() -> dict[str, Problem]:
    random = np.random.default_rng(1)

    def doubles(*shape: int) -> NDArray[np.float64]:
        return random.standard_normal(shape)

    def floats(*shape: int, fan_in: int = 1) -> NDArray[np.float32]:
        return np.asarray(doubles(*shape) / fan_in**0.5, dtype=np.float32)

    def labels(count: int) -> NDArray[np.int32]:
        return random.integers(0, 10, count, dtype=np.int32)

    def problem(differentiated: int, **arguments: NDArray[Any]) -> Problem:
        return Problem(differentiated, arguments)

    bump = np.exp(-((np.arange(256) - 128) ** 2) / 200)
    return {
        "gmm": problem(
            4,
            alpha=doubles(50),
            mu=doubles(50, 32),
            diagonal=doubles(50, 32) / 4,
            lower=doubles(50, 496) / 8,
            x=doubles(1000, 32),
        ),
        "logsumexp": problem(1, x=doubles(1_280_000)),
        "lstm": problem(
            2,
            weights=doubles(8, 56),
            extra=doubles(3, 14),
            start=doubles(8, 14),
            sequence=1.0 * (doubles(4096, 14) > 0),
        ),
        "mlp": problem(
            6,
            w1=floats(784, 512, fan_in=784),
            b1=floats(512),
            w2=floats(512, 256, fan_in=512),
            b2=floats(256),
            w3=floats(256, 10, fan_in=256),
            b3=floats(10),
            x=floats(256, 784),
            label=labels(256),
        ),
        "cnn": problem(
            7,
            w1=floats(32, 3, 3, 3, fan_in=27),
            b1=floats(32),
            w2=floats(64, 32, 3, 3, fan_in=288),
            b2=floats(64),
            w3=floats(64, 64, 3, 3, fan_in=576),
            b3=floats(64),
            head=floats(64, 10, fan_in=64),
            x=floats(32, 3, 32, 32),
            label=labels(32),
        ),
        "transformer": problem(
            7,
            wq=floats(256, 4, 64, fan_in=256),
            wk=floats(256, 4, 64, fan_in=256),
            wv=floats(256, 4, 64, fan_in=256),
            wo=floats(4, 64, 256, fan_in=256),
            up=floats(256, 1024, fan_in=256),
            down=floats(1024, 256, fan_in=1024),
            x=floats(1024, 256),
        ),
        "jacobi_2d": problem(1, start=doubles(350, 350)),
        "fdtd_2d": problem(2, start=doubles(400, 450), source=doubles(60)),
        "trisolv": problem(
            2, lower=np.tril(doubles(2000, 2000)) / 2000 + np.eye(2000), b=doubles(2000)
        ),
        "vadv": problem(
            2,
            u_stage=doubles(112, 112, 80),
            wcon=doubles(113, 112, 80),
            u_pos=doubles(112, 112, 80),
            utens=doubles(112, 112, 80),
        ),
        "nbody": problem(
            2,
            places=doubles(500, 3),
            speeds=doubles(500, 3),
            mass=np.full((500, 1), 0.002),
        ),
        "wave": problem(
            1,
            speed=0.2 + floats(256, 256) / 100,
            start=np.outer(bump, bump).astype(np.float32),
        ),
    }
