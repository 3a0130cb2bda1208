"""Times value and gradient in memlet and in its peers, in turn, and prints a table. bench/gradient starts it."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax_side
import numpy as np
import torch_side
from problems import Problem, problems

ROUNDS = 7
SCALAR_LOOPS = ("lstm", "trisolv", "nbody")
PEERS = os.environ.get("MEMLET_BENCH_PEERS", "jax,torch,adolc").split(",")


class Program:
    """A C++ side, as protocol.hpp has it."""

    def __init__(self, path: Path, folder: Path, name: str) -> None:
        self.folder = folder
        self.process = subprocess.Popen(
            [path, folder, name],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, request: str) -> float:
        assert self.process.stdin and self.process.stdout
        print(request, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())

    def results(self) -> list[Any]:
        return [
            np.load(self.folder / f"result{n}.npy")
            for n in range(int(self.ask("save")))
        ]


def time_of(work: Callable[[], list[Any]]) -> float:
    seconds: list[float] = []
    while sum(seconds) < 0.1:
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def require_same(peer: str, ours: list[Any], theirs: list[Any]) -> None:
    for own, other in zip(ours, theirs, strict=True):
        error = np.linalg.norm(
            own.ravel() - np.asarray(other).ravel()
        ) / np.linalg.norm(own)
        if not error < (1e-9 if own.dtype == np.float64 else 2e-3):
            sys.exit(f"{peer} differs by {error:.1e}")


def compare(
    programs: Path, name: str, problem: Problem, folder: Path
) -> dict[str, float]:
    for title, array in problem.arguments.items():
        np.save(folder / f"{title}.npy", array)
    started = [Program(programs / name, folder, name)]
    ours = started[0].results()
    sides: dict[str, Callable[[], float]] = {
        what: partial(started[0].ask, what) for what in ("value", "gradient")
    }
    for peer, prepare in ("jax", jax_side.prepare), ("torch", torch_side.prepare):
        if peer in PEERS and (work := prepare(name, problem)):
            require_same(f"{name} in {peer}", ours, work())
            sides[peer] = partial(time_of, work)
    if "adolc" in PEERS and name in SCALAR_LOOPS:
        started.append(Program(programs / "adolc_side", folder, name))
        require_same(f"{name} in ADOL-C", ours, started[1].results())
        sides["adolc"] = partial(started[1].ask, "gradient")
    times: dict[str, list[float]] = {side: [] for side in sides}
    for _ in range(ROUNDS):
        for side, timed in sides.items():
            time.sleep(0.05)  # for the threads of the last side to stop spinning
            times[side].append(timed())
    for program in started:
        program.process.communicate()
    return {side: statistics.median(seconds) for side, seconds in times.items()}


def main() -> None:
    programs, names = Path(sys.argv[1]), sys.argv[2:]
    print(
        "| Objective | Value, ms | With gradient, ms | Times the value | JAX | PyTorch | ADOL-C |"
    )
    print("| --- | --: | --: | --: | --: | --: | --: |")
    against_best = []
    for name, problem in problems().items():
        if name not in names:
            continue
        with tempfile.TemporaryDirectory() as folder:
            times = compare(programs, name, problem, Path(folder))
        own = times["gradient"]
        ratios = " | ".join(
            f"{times[peer] / own:.2f}" if peer in times else ""
            for peer in ("jax", "torch", "adolc")
        )
        print(
            f"| {name} | {times['value'] * 1e3:.3g} | {own * 1e3:.3g} | {own / times['value']:.1f} | {ratios} |",
            flush=True,
        )
        if tensor_peers := [times[peer] for peer in ("jax", "torch") if peer in times]:
            against_best.append(min(tensor_peers) / own)
    if against_best:
        print(
            f"\nAgainst the faster of JAX and PyTorch, the geometric mean is {statistics.geometric_mean(against_best):.2f}."
        )


if __name__ == "__main__":
    main()
