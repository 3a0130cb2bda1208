"""Compiles a kernel with DaCe's auto_optimize, keeps the binary, and calls it with little overhead.

Extents and integer arguments are constants to DaCe, though memlet learns them only at run time. DaCe keeps its default
flags, which include -ffast-math.
"""

import ctypes
import hashlib
import inspect
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import dace
import numpy as np
from dace.codegen.compiled_sdfg import CompiledSDFG
from dace.libraries.blas.environments import OpenBLAS
from dace.sdfg.utils import load_precompiled_sdfg
from dace.transformation.auto.auto_optimize import auto_optimize

import dace_kernels
import numpy_kernels

# DaCe's default build type puts -O2 after its -O3, which leaves most of its loops scalar.
BUILD_TYPE = "Release"
dace.config.Config.set("compiler", "build_type", value=BUILD_TYPE)


def with_callees(function: FunctionType) -> list[FunctionType]:
    named = (function.__globals__.get(name) for name in function.__code__.co_names)
    return [function, *(each for callee in named if isinstance(callee, FunctionType) for each in with_callees(callee))]


def fingerprint(function: FunctionType, arguments: dict[str, Any]) -> str:
    sources = [inspect.getsource(each) for each in (*with_callees(function), optimised)]
    types = [(value.shape, value.dtype) if isinstance(value, np.ndarray) else value for value in arguments.values()]
    return hashlib.sha256(repr((dace.__version__, BUILD_TYPE, sources, types)).encode()).hexdigest()[:12]


def optimised(function: FunctionType, arguments: dict[str, Any]) -> dace.SDFG:
    # DaCe would read the annotations as its own types; without them it goes by the values.
    for each in with_callees(function):
        each.__annotations__ = {}
    function.__annotations__ = {name: dace.compiletime for name, value in arguments.items() if isinstance(value, int)}
    sdfg = dace.program(function).to_sdfg(*arguments.values(), simplify=True)
    if sdfg.callback_mapping:
        raise RuntimeError(f"DaCe would call back into Python for {list(sdfg.callback_mapping)}")
    return auto_optimize(sdfg, dace.DeviceType.CPU)


def compiled(function: FunctionType, arguments: dict[str, Any], cache: Path) -> CompiledSDFG:
    folder = cache / f"{function.__name__}-{fingerprint(function, arguments)}"
    finished = folder / "finished"
    if not finished.exists():
        if not OpenBLAS.is_installed():
            raise RuntimeError("DaCe finds no OpenBLAS and LAPACKE, and would multiply matrices with plain loops")
        print(f"DaCe compiles {function.__name__}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        sdfg = optimised(function, arguments)
        sdfg.build_folder = str(folder)
        sdfg.compile()
        finished.touch()
    return load_precompiled_sdfg(str(folder))


def bind(kernel: str, values: list[Any], cache: Path) -> Callable[[], tuple[np.ndarray, ...]]:
    function = getattr(dace_kernels, kernel, None) or getattr(numpy_kernels, kernel)
    arguments = dict(zip(inspect.signature(function).parameters, values, strict=True))
    program = compiled(function, arguments, cache)

    # An ordinary call checks and converts every argument, which can take longer than a small kernel.
    with dace.config.set_temporary("compiler", "allow_view_arguments", value=True):
        converted, for_start = program._construct_args(dict(arguments))
    returned = [at for at, name in enumerate(program._sig) if name.startswith("__return")]

    def call(keep_alive: list[Any] = values) -> tuple[np.ndarray, ...]:
        # DaCe would return the same arrays each time, but every other side allocates its results.
        results = tuple(np.empty_like(model) for model in program._return_arrays)
        for at, result in zip(returned, results):
            converted[at] = ctypes.c_void_p(result.ctypes.data)
        program.fast_call(converted, for_start)
        return results

    return call
