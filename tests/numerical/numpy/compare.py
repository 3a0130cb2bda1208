"""Holds the numerical library against NumPy and SciPy. Each argument is a build of functions.cpp, named for its type."""

import ctypes
import itertools
import sys
from pathlib import Path

import numpy as np
import scipy.linalg

RANDOM = np.random.default_rng(1)
RECEIVER = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_int, ctypes.POINTER(ctypes.c_int64), ctypes.c_void_p)


class Array(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("extents", ctypes.c_int64 * 3), ("strides", ctypes.c_int64 * 3)]


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def laid_out(a):
    """The same elements, in one of several layouts."""
    way = RANDOM.integers(4)
    if way == 1:
        return np.asfortranarray(a)
    if way == 2:
        return np.ascontiguousarray(a.swapaxes(1, 2)).swapaxes(1, 2)
    if way == 3:
        return np.repeat(a[:, ::-1], 2, axis=2)[:, ::-1, ::2]
    return np.ascontiguousarray(a)


class Library:
    def __init__(self, path):
        self.type = np.dtype(Path(path).stem)
        self.wide = np.result_type(self.type, np.float64)
        self.epsilon = np.finfo(self.type if self.type.kind in "fc" else float).eps
        self.function = ctypes.CDLL(str(Path(path).resolve())).call
        self.function.restype = ctypes.c_char_p
        self.checks = self.failures = 0
        self.case = ""

    def __call__(self, name, a, b=None, option=0.0):
        self.case = f"{name} of {self.type}{a.shape}, option {option}"
        operands = [laid_out(x.astype(self.type)) for x in (a, a if b is None else b)]
        described = [Array(x.ctypes.data, x.shape, tuple(s // x.itemsize for s in x.strides)) for x in operands]
        results = []

        def receive(kind, rank, extents, data):
            result = np.empty(extents[:rank], kind.decode())
            ctypes.memmove(result.ctypes.data, data, result.nbytes)
            results.append(result)

        error = self.function(name.encode(), *map(ctypes.byref, described), ctypes.c_double(option), RECEIVER(receive))
        if error:
            raise ValueError(error.decode())
        return results[0] if len(results) == 1 else results

    def random(self, *shape):
        x = RANDOM.normal(size=shape)
        if self.type.kind == "c":
            x = x + 1j * RANDOM.normal(size=shape)
        if self.type.kind in "iu":
            return (x * 40).astype(np.int64).astype(self.type)
        return x.astype(self.type).astype(self.wide)

    def check(self, holds, what=""):
        self.checks += 1
        if not holds:
            self.failures += 1
            print("FAILED:", self.case, what)

    def near(self, found, wanted, roundings, size=None):
        """Within so many roundings of the largest element."""
        if found.shape != wanted.shape:
            return self.check(False, f"{found.shape} in the place of {wanted.shape}")
        size = np.abs(wanted).max(initial=0) if size is None else size
        error = np.abs(found - wanted).max(initial=0)
        self.check(error <= roundings * self.epsilon * size, f"is off by {error} of {size}")

    def same(self, found, wanted):
        self.check(found.dtype == wanted.dtype and np.array_equal(found, wanted, equal_nan=True))

    def refuses(self, text, *call):
        try:
            self(*call)
            self.check(False, "was not refused")
        except ValueError as error:
            self.check(text in str(error), str(error))

    def orthonormal(self, q):
        q = q.astype(self.wide)
        self.near(
            adjoint(q) @ q, np.broadcast_to(np.eye(q.shape[2]), (len(q), q.shape[2], q.shape[2])), 20 + 4 * q.shape[1]
        )


def check_square(ml, batch, n):
    a = ml.random(batch, n, n)
    # Errors grow with the condition, which a random matrix leaves to chance.
    slack = 20 * (n + 1) * (np.linalg.cond(a).max(initial=1) if n else 1)
    for sides in (0, 1, 3, 40):
        b = ml.random(batch, n, sides)
        ml.near(ml("solve", a, b), np.linalg.solve(a, b), slack)
    ml.near(ml("inv", a), np.linalg.inv(a), slack)
    scaled = (a / np.sqrt(max(n, 1) / 2)).astype(ml.type).astype(ml.wide)
    ml.near(ml("det", scaled), np.linalg.det(scaled), slack)
    for found, wanted in zip(ml("slogdet", a), np.linalg.slogdet(a)):
        ml.near(found, wanted, slack, 1)
    heavy = (a / (n + 1) + 2 * np.eye(n)).astype(ml.type).astype(ml.wide)
    for option, sides in itertools.product(range(4), (1, 40)):
        b = ml.random(batch, n, sides)
        half = np.tril(heavy) if option % 2 else np.triu(heavy)
        half = np.where(np.eye(n, dtype=bool) & (option >= 2), 1, half)
        unread = np.where((half == 0) | (np.eye(n, dtype=bool) & (option >= 2)), np.nan, half)
        ml.near(ml("solve_triangular", unread, b, option), np.linalg.solve(half, b), 20 + n)
    definite = a @ adjoint(a) + n * np.eye(n)
    unread = np.where(np.tri(n, dtype=bool), definite, np.nan)
    ml.near(ml("cholesky", unread), np.linalg.cholesky(definite), 20 + n)
    for hermitian in (a + adjoint(a), np.ones_like(a), np.zeros_like(a), np.broadcast_to(np.eye(n), a.shape)):
        unread = np.where(np.tri(n, dtype=bool), hermitian, np.nan)
        values, vectors = ml("eigh", unread)
        ml.near(values, np.linalg.eigvalsh(hermitian), 20 + 4 * n)
        ml.near((vectors * values[:, None]) @ adjoint(vectors), hermitian, 20 + 8 * n, np.abs(values).max(initial=0))
        ml.orthonormal(vectors)
        ml.near(ml("eigvalsh", unread), np.linalg.eigvalsh(hermitian), 20 + 4 * n)


def check_rectangular(ml, a):
    batch, m, n = a.shape
    few, roundings = min(m, n), 30 + 4 * (m + n)
    size = np.linalg.norm(a / (np.abs(a).max(initial=0) or 1), axis=(1, 2)).max(initial=0) * np.abs(a).max(initial=0)
    p, lower, upper = ml("lu", a)
    ml.near(p @ lower @ upper.astype(ml.wide), a, roundings, size)
    ml.check(
        np.array_equal(lower, np.tril(lower))
        and np.array_equal(upper, np.triu(upper))
        and np.abs(lower).max(initial=0) < 1.5
    )
    ml.check(np.isin(p, (0, 1)).all() and (p.sum(1) == 1).all() and (p.sum(2) == 1).all())
    q, r = ml("qr", a)
    ml.near(q @ r.astype(ml.wide), a, roundings, size)
    ml.check(q.shape == (batch, m, few) and np.array_equal(r, np.triu(r)))
    ml.orthonormal(q)
    wanted = np.linalg.svdvals(a)
    ml.near(ml("svdvals", a), wanted, roundings)
    for is_full in (0, 1):
        u, values, vh = ml("svd", a, option=is_full)
        ml.check(u.shape == (batch, m, m if is_full else few) and vh.shape == (batch, n if is_full else few, n))
        ml.near(values, wanted, roundings)
        ml.near((u[:, :, :few] * values[:, None].astype(ml.wide)) @ vh[:, :few], a, roundings, size)
        ml.orthonormal(u)
        ml.orthonormal(adjoint(vh))


def check_least_squares(ml, a):
    b = ml.random(len(a), a.shape[1], 2)
    x, residuals, rank, values = ml("lstsq", a, b, 1e-3)
    for item in range(len(a)):
        wanted = np.linalg.lstsq(a[item], b[item], rcond=1e-3)
        ml.near(x[item], wanted[0], 1e6)
        ml.near(residuals[item], (np.abs(b[item] - a[item] @ wanted[0]) ** 2).sum(0), 1e5, (np.abs(b) ** 2).sum())
        ml.check(rank[item] == wanted[2])
        ml.near(values[item], wanted[3], 200)


def check_linear_algebra(ml):
    for batch, n in [*itertools.product((1, 19), (0, 1, 2, 3, 5, 8, 12, 13, 16, 17, 37)), (0, 3), (700, 4), (1, 211)]:
        check_square(ml, batch, n)
    for m, n in [*itertools.product((0, 1, 2, 3, 7, 12, 16, 31), repeat=2), (300, 5), (5, 300), (131, 97)]:
        full, thin = ml.random(3, m, n), (ml.random(3, m, 2) @ ml.random(3, 2, n)).astype(ml.type).astype(ml.wide)
        root = np.sqrt(np.finfo(ml.type).max)
        for a in (
            full,
            thin,
            np.zeros_like(full),
            np.ones_like(full),
            full * root,
            full / root,
            full * 2.0 ** -np.arange(n).clip(max=40),
        ):
            check_rectangular(ml, a.astype(ml.type).astype(ml.wide))
        check_least_squares(ml, full)
        check_least_squares(ml, thin)
    for n in (3, 6, 30):
        a = ml.random(2, n, n)
        # Libraries measure a complex pivot in different ways.
        for found, wanted in zip(ml("lu", a.real), scipy.linalg.lu(a.real)):
            ml.near(found, wanted, 1e4)
        for found, wanted in zip(ml("qr", a), np.linalg.qr(a)):
            ml.near(found, wanted, 1e4)
    # Ill-conditioned, but the residual is small.
    hilbert = scipy.linalg.hilbert(5 if ml.epsilon > 1e-10 else 11).astype(ml.type).astype(ml.wide)[None]
    for a in (hilbert, scipy.linalg.block_diag(hilbert[0], np.eye(30))[None]):
        b = ml.random(1, a.shape[1], 1)
        x = ml("solve", a, b)
        ml.near(a @ x, b, 20, np.abs(x).max())
        lower = ml("cholesky", a)
        ml.near(lower @ adjoint(lower), a, 20)
    for n in (3, 40):
        good = ml.random(21, n, n)
        good = good @ adjoint(good) + np.eye(n)
        bad = good.copy()
        bad[[17, 19], 1] = bad[[17, 19], 0]
        ml.refuses("matrix 17 of the batch of ml::solve is singular", "solve", bad)
        ml.refuses("matrix 17 of the batch of ml::inv is singular", "inv", bad)
        bad[17, 1, 1] = 0
        ml.refuses("matrix 17 of the batch of ml::cholesky is not positive definite", "cholesky", bad)
        ml.refuses("matrix 17 of the batch of ml::solve_triangular is singular", "solve_triangular", bad)
        for value, name in itertools.product(
            (np.nan, np.inf), ["solve", "cholesky", "inv", "det", "slogdet", "lu", "qr", "eigh", "svd", "lstsq"]
        ):
            bad = good.copy()
            bad[20, 2, 1] = value
            ml.refuses(f"matrix 20 of the batch of ml::{name} holds an infinity or NaN", name, bad)


def check_transforms(ml):
    lengths = [*range(1, 140), 243, 251, 256, 360, 625, 1009, 1024, 2048, 3721, 4096, 4489, 10007, 65536, 2 * 50021]
    for shape in (
        [(1, lines, n) for n in lengths for lines in (1, 19)]
        + [(3, n, 21) for n in lengths[::7]]
        + [(1, 1, 3**12), (1, 1, 500009), (67, 3, 128)]
    ):
        x = ml.random(*shape)
        wide, n = x.astype(ml.wide), shape[2]
        if ml.type.kind in "fc":
            ml.near(ml("fft", x), np.fft.fft(wide), 12)
            ml.near(ml("fft02", x), np.fft.fftn(wide, axes=(0, 2)), 12)
            for length in {1, shape[1], shape[1] + 3}:
                ml.near(ml("ifft1", x, option=length), np.fft.ifft(wide, length, axis=1), 12)
            for length in {n, 2 * n - 1, max(2 * n - 2, 1), 2 * n + 4}:
                ml.near(
                    ml("irfft", x, option=length),
                    np.fft.irfft(wide, length),
                    12,
                    np.abs(wide).max() / np.sqrt(length) * 4,
                )
            for length in (2 * shape[1] - 1, 2 * shape[1]):
                ml.near(
                    ml("irfft21", x, option=length),
                    np.fft.irfftn(wide, (n, length), axes=(2, 1)),
                    12,
                    np.abs(wide).max() / np.sqrt(n),
                )
        if ml.type.kind != "c":
            ml.near(ml("rfft", x), np.fft.rfft(wide), 12)
            ml.near(ml("rfft21", x), np.fft.rfftn(wide, axes=(2, 1)), 12)


def check_sorting(ml):
    for lines, n, has_ties in itertools.product((1, 37), (*range(35), 127, 128, 257, 1000, 4099, 20011), (False, True)):
        x = ml.random(2, lines, n).astype(ml.type)
        if has_ties and ml.type.kind == "f":
            x = np.round(x)
            for special in (np.nan, -np.nan, np.inf, -np.inf):
                x[RANDOM.random(x.shape) < 0.03] = special
        elif has_ties:
            x[RANDOM.random(x.shape) < 0.1] = np.iinfo(ml.type).max
            x[RANDOM.random(x.shape) < 0.1] = np.iinfo(ml.type).min
        ordered = np.sort(x)
        ml.same(ml("sort", x), ordered)
        ml.same(ml("sort1", x), np.sort(x, axis=1))
        ml.same(ml("argsort", x), np.argsort(x, stable=True))
        for given in (x, ordered):
            descending = n - 1 - np.argsort(given[..., ::-1], stable=True)[..., ::-1]
            for count in {0, min(n, 1), min(n, 5), n // 40, n}:
                values, positions = ml("top_k", given, option=count)
                ml.same(positions, descending[..., :count])
                ml.same(values, np.take_along_axis(given, descending[..., :count], 2))
        ml.refuses("cannot take", "top_k", x, None, n + 1)
        sought = np.concatenate([x[..., :20], ml.random(2, lines, 21).astype(ml.type)], 2)
        for right, side in enumerate(("left", "right")):
            wanted = [
                [np.searchsorted(line, values, side) for line, values in zip(*pair)] for pair in zip(ordered, sought)
            ]
            ml.same(ml("searchsorted", ordered, sought, right), np.array(wanted))


def main():
    failures = 0
    for path in sys.argv[1:]:
        ml = Library(path)
        if ml.type.kind in "fc":
            check_linear_algebra(ml)
        check_transforms(ml)
        if ml.type.kind != "c":
            check_sorting(ml)
        print(f"{path}: {ml.checks} checks, {ml.failures} failed")
        failures += ml.failures
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
