"""The decorator for compiled kernels, and where their machine code is kept.

Numba's own cache misses edits to a callee in another file, fails in a read-only install, and can hand one CPU
another's code. So each module's kernels are kept in a folder named by the CPU type and all that they are built from.
"""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding
from numba.core.dispatcher import Dispatcher

from distrec.core import simd
from distrec.core.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums be reordered, which loops need to vectorise. Infinities and NaN keep their meaning.
_VECTOR_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}

_numba: Any = numba  # its stubs leave out settings and options that are used here

# For kernels. Numba compiles a callee again for each integer constant that it is given, unless that is cast.
int64 = cast(Callable[[Any], int], np.int64)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL and checks no bounds.

    Every new argument type, a read-only array included, compiles it again: callers pass fixed dtypes.
    """
    users_folder = _numba.config.CACHE_DIR
    _numba.config.CACHE_DIR = str(cache_folder() / "kernels" / _build_key(function.__module__))
    try:
        return _compile(function, cache=True)
    finally:
        _numba.config.CACHE_DIR = users_folder


def inline_kernel(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing. It skips reference counts.

    It is always inlined. A callee that is left as a symbol is linked to whichever copy the process met first, and
    copies round differently, so freshly compiled and cached kernels would give different bits.
    """
    return _compile(function, no_cpython_wrapper=True, _nrt=False, forceinline=True)


def plain(compiled: Function) -> Function:
    """The Python function of an inline kernel, which Python cannot call itself."""
    return cast(Function, getattr(compiled, "py_func", compiled))


def _compile(function: Function, **options: bool) -> Function:
    jit = _numba.njit(nogil=True, fastmath=_VECTOR_MATH, error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(Function, jit(function))


@cache
def _build_key(module_name: str) -> str:
    """Hash the CPU type, a module's source, and the constants and kernels that it imports."""
    module = sys.modules[module_name]
    digest = hashlib.sha256(cpu_type().encode())
    for source in (module.__file__, simd.__file__, __file__):
        digest.update(Path(str(source)).read_bytes())
    for name, value in list(vars(module).items()):
        if isinstance(value, Dispatcher) and value.__module__ != module_name:
            digest.update(_build_key(value.__module__).encode())
        elif isinstance(value, int | float):
            digest.update(f"{name}={value}".encode())
        elif isinstance(value, type) and issubclass(value, tuple):
            digest.update(repr(getattr(value, "_fields", ())).encode())
    return digest.hexdigest()[:20]


@cache
def cpu_type() -> str:
    """What machine code depends on, besides its source."""
    version = f"{numba.__version__}{' with bounds checks' if _numba.config.BOUNDSCHECK else ''}"
    return f"{version} {binding.get_host_cpu_name()} {binding.get_host_cpu_features().flatten()}"
