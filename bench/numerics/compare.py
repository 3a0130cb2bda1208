"""Times the numerical library against its peers. The arguments are two builds of sides.cpp, without and with FFTW,
and then words: only the cases whose names hold one of those are run."""

import ctypes
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.fft  # type: ignore[import-untyped]
import torch

Array = np.ndarray[Any, Any]
RANDOM = np.random.default_rng(0)
THREADS = torch.get_num_threads()


@dataclass
class Case:
    title: str
    peer: str
    name: str
    arrays: list[Array]  # the operand, and then the result that is compared
    sizes: tuple[int, int, int]
    in_python: Callable[[], Any] | None = None
    compared: Callable[[Any], Any] = np.asarray
    has_fftw: bool = False


def noise(kind: type, *shape: int) -> Array:
    values = RANDOM.normal(size=shape)
    return (values + 1j * RANDOM.normal(size=shape) if np.dtype(kind).kind == "c" else values).astype(kind)


def moments(x: Any) -> Array:
    """The generators differ, so only their distributions can agree."""
    return np.round([np.mean(np.asarray(x, float) ** power) for power in (1, 2, 4)], 1)


def linear_algebra() -> Iterator[Case]:
    for name, n in (("cholesky", 3000), ("solve", 3000), ("qr", 1500), ("eigh", 1200), ("svd", 1000)):
        a = noise(float, n, n)
        a = a + a.T + 4 * np.sqrt(n) * np.eye(n) if name in ("cholesky", "eigh") else a
        first = np.zeros((n, n) if name in ("cholesky", "qr") else n)
        arrays = [a, first, noise(float, n) if name == "solve" else np.zeros((n, n)), np.zeros((n, n))]
        yield Case(
            f"`{name}`, {n} rows",
            "LAPACK",
            name,
            arrays,
            (1, n, 0),
            compared=np.triu if name == "cholesky" else np.asarray,
        )
    for n in range(3, 9):
        arrays = [noise(float, 10**5, n, n), np.zeros((10**5, n)), noise(float, 10**5, n)]
        yield Case(f"100,000 solves of {n} × {n}", "Eigen", "solves", arrays, (10**5, n, 0))


def transforms() -> Iterator[Case]:
    for has_fftw in (True, False):
        arrays = [noise(complex, 1, 1 << 22), np.zeros((1, 1 << 22), complex)]
        yield Case(
            f"`fft`{' on FFTW' * has_fftw}, 1 × {1 << 22}", "FFTW", "fft", arrays, (1, 1 << 22, 0), has_fftw=has_fftw
        )
    shapes = [
        ("fft", shape)
        for shape in (
            (1, 1024),
            (1, 1 << 20),
            (1, 10**6),
            (1, 100003),
            (4096, 64),
            (256, 1024),
            (256, 1009),
            (32, 16384),
        )
    ]
    shapes += [
        ("fft_float", (256, 1024)),
        ("fft2", (1024, 1024)),
        ("rfft", (512, 1024)),
        ("rfft", (1, 1 << 20)),
        ("irfft", (512, 1024)),
    ]
    for name, (count, n) in shapes:
        kind = {"fft_float": np.complex64, "rfft": float}.get(name, complex)
        x = noise(kind, count, n // 2 + 1 if name == "irfft" else n)
        peer = partial(getattr(scipy.fft, name.removesuffix("_float")), x, workers=THREADS)
        yield Case(f"`{name}`, {count} × {n}", "SciPy", name, [x, np.zeros_like(peer())], (count, n, 0), peer)


def sorting() -> Iterator[Case]:
    for count, n in ((100000, 16), (2000, 1000), (16, 100000), (1, 2000000)):
        x = noise(np.float32, count, n)
        out = (torch.empty(count, n), torch.empty(count, n, dtype=torch.int64))
        both = partial(torch.sort, torch.from_numpy(x), stable=True, out=out)
        yield Case(
            f"`sort`, {count} × {n}",
            "PyTorch",
            "sort",
            [x, np.zeros_like(x)],
            (count, n, 0),
            partial(lambda f: f()[0], both),
        )
        yield Case(
            f"`argsort`, {count} × {n}",
            "PyTorch",
            "argsort",
            [x, np.zeros(x.shape, np.int64)],
            (count, n, 0),
            partial(lambda f: f()[1], both),
        )
    for count, n, k in ((100000, 64, 4), (4096, 1000, 10), (64, 50000, 50), (64, 50000, 5000)):
        x = noise(np.float32, count, n)
        out = (torch.empty(count, k), torch.empty(count, k, dtype=torch.int64))
        arrays = [x, np.zeros((count, k), np.float32), np.zeros((count, k), np.int64)]
        peer = partial(lambda f: f()[0], partial(torch.topk, torch.from_numpy(x), k, out=out))
        yield Case(f"`top_k`, {k} of {count} × {n}", "PyTorch", "top_k", arrays, (count, n, k), peer)


def random_numbers() -> Iterator[Case]:
    for name, kind in (("normal_float", np.float32), ("normal", np.float64)):
        y = np.zeros((2000, 2000), kind)
        yield Case(
            f"`{name}`, 2000 × 2000",
            "PyTorch",
            name,
            [y, y],
            (2000, 2000, 0),
            torch.from_numpy(y.copy()).normal_,
            moments,
        )


def seconds_of(side: Callable[[], Any]) -> float:
    """Of one call, once the other side's threads have stopped spinning."""
    time.sleep(0.03)
    side()
    start, calls = time.perf_counter(), 0
    while calls == 0 or time.perf_counter() - start < 0.02:
        side()
        calls += 1
    return (time.perf_counter() - start) / calls


def measure(case: Case, library: ctypes.CDLL) -> None:
    name, addresses = case.name.encode(), (ctypes.c_void_p * len(case.arrays))(*(x.ctypes.data for x in case.arrays))
    for side in (0,) if case.in_python else (0, 1):
        library.prepare(side, name, addresses, *map(ctypes.c_int64, case.sizes))
    sides: list[Callable[[], Any]] = [partial(library.run, 0), case.in_python or partial(library.run, 1)]
    sides[0]()
    found = case.compared(case.arrays[1].copy())
    case.arrays[1][...] = 0
    returned = sides[1]()
    wanted = case.compared(returned if case.in_python else case.arrays[1])
    if not np.abs(found - wanted).max() <= (1e-5 if found.dtype == np.complex64 else 1e-8) * np.abs(wanted).max():
        sys.exit(f"{case.title}: the values differ")
    own, peer = map(statistics.median, zip(*([seconds_of(side) for side in sides] for _ in range(7)), strict=True))
    print(f"| {case.title} | {case.peer} | {own * 1e3:.3g} | {peer * 1e3:.3g} | {peer / own:.2f} |", flush=True)


def main() -> None:
    libraries = [ctypes.CDLL(path) for path in sys.argv[1:3]]
    print("| Work | Peer | memlet, ms | Peer, ms | Ratio |\n| --- | --- | --: | --: | --: |")
    for family in (linear_algebra, transforms, sorting, random_numbers):
        for case in family():
            if any(word in case.title for word in sys.argv[3:] or [""]):
                measure(case, libraries[case.has_fftw])


if __name__ == "__main__":
    main()
