"""A Python library's side of the comparisons: peer.py LIBRARY CACHE_FOLDER. See ../python_peer.hpp.

Each request is a line of fields between tabs, and has a line for an answer:

    load KERNEL UPDATED OVERWRITTEN FOLDER    "ready" or "absent"
    time SECONDS                              the median time of a call

An exception ends the process, which the other end reports and survives.
"""

import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

# The libraries read these when they are imported.
THREADS = "2"
os.environ.update(OMP_NUM_THREADS=THREADS, OPENBLAS_NUM_THREADS=THREADS, NUMBA_NUM_THREADS=THREADS)
# The OpenBLAS inside NumPy and SciPy would otherwise spin on into the next side's turn. 2^24 cycles.
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "24"

import numpy as np  # noqa: E402

Call = Callable[[], Any]
ALIGNMENT = 64


def load_argument(file: Path) -> np.ndarray | int | float:
    """A number, or an array aligned as memlet's are."""
    stored = np.load(file, mmap_mode="r")
    if stored.ndim == 0:
        return stored.item()
    memory = np.empty(stored.nbytes + ALIGNMENT, np.uint8)
    array = np.ndarray(stored.shape, stored.dtype, memory, -memory.ctypes.data % ALIGNMENT)
    array[...] = stored
    return array


def save_result(file: Path, result: Any) -> None:
    flat = np.ascontiguousarray(result).ravel()
    np.save(file, flat.view(np.float64) if np.iscomplexobj(flat) else flat)


def bind(library: str, kernel: str, arguments: list[Any], cache: Path) -> Call | None:
    if library == "dace":
        return importlib.import_module("dace_compiler").bind(kernel, arguments, cache / "dace")
    os.environ["NUMBA_CACHE_DIR"] = str(cache / "numba")
    module = importlib.import_module(f"{library}_kernels")
    if library == "torch":
        arguments = module.as_tensors(arguments)
    if hasattr(module, f"prepare_{kernel}"):
        return getattr(module, f"prepare_{kernel}")(*arguments)
    if not hasattr(module, kernel):
        return None
    return partial(getattr(module, kernel), *arguments)


class Work:
    """A call, and the arguments that it updates, which are restored before each call and outside its time."""

    def __init__(self, call: Call, updated: list[np.ndarray]) -> None:
        self.call = call
        self.initial = [(array, array.copy()) for array in updated]

    def time_call(self) -> float:
        for array, values in self.initial:
            array[...] = values
        start = time.perf_counter()
        self.call()
        return time.perf_counter() - start

    def time_turn(self, seconds: float) -> float:
        if hasattr(self.call, "time_turn"):  # work on a GPU, which the host's clock cannot time
            return self.call.time_turn(seconds)
        end = time.perf_counter() + seconds
        calls = [self.time_call()]
        while time.perf_counter() < end:
            calls.append(self.time_call())
        return statistics.median(calls)


def load(library: str, cache: Path, kernel: str, updated: str, overwritten: str, folder: str) -> Work | None:
    count = len(list(Path(folder).glob("argument*.npy")))
    arguments = [load_argument(Path(folder, f"argument{at}.npy")) for at in range(count)]
    call = bind(library, kernel, arguments, cache)
    if call is None:
        return None

    def chosen(positions: str) -> list[Any]:
        return [arguments[int(at)] for at in positions.split()]

    work = Work(call, chosen(updated))
    returned = call()
    if not isinstance(returned, tuple):
        returned = () if returned is None else (returned,)
    for at, result in enumerate([*returned, *chosen(updated), *chosen(overwritten)]):
        save_result(Path(folder, f"result{at}.npy"), result)
    return work


def main(library: str, cache: Path) -> None:
    # Whatever a library or its compiler prints must stay out of the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    work = None
    for request in sys.stdin:
        verb, *fields = request.rstrip("\n").split("\t")
        if verb == "load":
            work = None  # frees the last kernel's arrays first
            work = load(library, cache, *fields)
            print("ready" if work else "absent", file=answers, flush=True)
        else:
            assert work is not None
            print(work.time_turn(float(fields[0])), file=answers, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
