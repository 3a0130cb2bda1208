"""Has DaCe load, compile and run SDFGs, and compares their values with memlet's: compare.py NAME.sdfg..."""

import multiprocessing
import os
import pathlib
import resource
import signal
import sys
import tempfile
import warnings

# Else DaCe puts a placeholder where it cannot read something.
os.environ["DACE_testing_deserialize_exception"] = "1"

import dace
import numpy as np

# The SDFGs must hold under DaCe's default flags, whose -ffast-math flushes subnormal numbers in the whole process.
warnings.filterwarnings("ignore", "The value of the smallest subnormal")


def number(word):
    return int(word) if word.lstrip("-").isdigit() and word != "-0" else float(word)


def parse_array(words, dtype):
    rank = int(words[0])
    elements = [number(word) for word in words[1 + rank :]]
    if dtype.kind == "c":
        elements = [complex(real, imaginary) for real, imaginary in zip(elements[::2], elements[1::2])]
    return np.array(elements, dtype).reshape([int(word) for word in words[1 : 1 + rank]] or [1]).copy()


def read_runs(path, sdfg):
    """Yields the arrays before a call, those after it, and whether a check must end it."""
    types = dict(sdfg.symbols, **{name: array.dtype for name, array in sdfg.arrays.items()})
    results = [name for name in sdfg.arrays if name.startswith("__return")]
    results.sort(key=lambda name: int("0" + name[len("__return_") :]))
    types.update({f"result{n}": types[name] for n, name in enumerate(results)})
    arrays = {"before": {}, "after": {}}
    for line in path.read_text().splitlines():
        role, *words = line.split()
        if role in arrays:
            arrays[role][words[0]] = parse_array(words[1:], types[words[0]].as_numpy_dtype())
        else:
            yield arrays["before"], arrays["after"], role == "aborts"
            arrays = {"before": {}, "after": {}}


def require_same(name, found, expected):
    assert found.shape == expected.shape, f"{name} has the shape {found.shape}, not {expected.shape}"
    if expected.dtype.kind not in "fc":
        return np.testing.assert_array_equal(found, expected, name)
    tolerance = 1e-10 if np.finfo(expected.dtype).bits == 64 else 1e-5
    scale = min(1, np.abs(expected[np.isfinite(expected)]).max(initial=0))
    with np.errstate(invalid="ignore"):
        return np.testing.assert_allclose(found, expected, tolerance, tolerance * scale, err_msg=name)


def call(sdfg, compiled, before, after, aborts):
    if aborts:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    arguments = {}
    for name, array in before.items():
        is_array = isinstance(sdfg.arrays.get(name), dace.data.Array)
        arguments[name] = array if is_array else array[0]
        arguments.update({f"{name}n{axis}": extent for axis, extent in enumerate(array.shape)})
    returned = compiled(**arguments)
    results = returned if isinstance(returned, tuple) else (returned,)
    found = dict(before, **{f"result{n}": array for n, array in enumerate(results)})
    for name, expected in after.items():
        require_same(name, found[name], expected)


def exit_code_of(function, *arguments):
    """In a process of its own, since a failed check ends that, and a library cannot be unloaded."""
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    process.join()
    return process.exitcode


def check_case(path, build_folder):
    sdfg = dace.SDFG.from_file(str(path))
    sdfg.build_folder = build_folder
    compiled = sdfg.compile()
    runs = list(read_runs(path.with_suffix(".runs"), sdfg))
    assert runs, "the case has no runs"
    for position, (before, after, aborts) in enumerate(runs):
        code = exit_code_of(call, sdfg, compiled, before, after, aborts)
        assert code == (-signal.SIGABRT if aborts else 0), f"run {position} ended with {code}"


def main():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    paths = [pathlib.Path(argument) for argument in sys.argv[1:]]
    failures = 0
    # One folder for all, so that CMake looks for a compiler only once.
    with tempfile.TemporaryDirectory() as build_folder:
        for path in paths:
            passed = exit_code_of(check_case, path, build_folder) == 0
            print(path.stem, "agrees" if passed else "FAILED", flush=True)
            failures += not passed
    print(f"DaCe {dace.__version__}: {len(paths) - failures} of {len(paths)} cases agree")
    return 1 if failures or not paths else 0


if __name__ == "__main__":
    sys.exit(main())
