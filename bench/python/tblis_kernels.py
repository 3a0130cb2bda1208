"""Tensor contractions on TBLIS."""

import os

import numpy as np
import pytblis
from contractions import shaped

pytblis.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))


def contraction(*flat: np.ndarray) -> np.ndarray:
    subscripts, a, b, c = shaped(*flat)
    pytblis.contract(subscripts, a, b, out=c)
    return c
