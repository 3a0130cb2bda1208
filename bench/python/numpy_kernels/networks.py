import numpy as np
from numpy import ndarray as Array


def softmax(x: Array) -> Array:
    # DaCe needs the start of a maximum spelled out, and finite.
    e = np.exp(x - np.maximum.reduce(x, axis=-1, keepdims=True, initial=-3e38))
    return e / np.add.reduce(e, axis=-1, keepdims=True)


def mlp(x: Array, w1: Array, b1: Array, w2: Array, b2: Array, w3: Array, b3: Array) -> Array:
    first = np.maximum(x @ w1 + b1, 0)
    second = np.maximum(first @ w2 + b2, 0)
    return softmax(second @ w3 + b3)
