"""The one way in which hot loops are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from shadowhound.lean_imports import import_without

Floats = NDArray[np.float64]
Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile with Numba at the first call, cache the result on disk, and keep the function's type."""
    source = cast(FunctionType, function)
    # Numba names a cache entry after the function and checks only that function's own file, so it would
    # keep running the old code of a kernel imported from another. Their checksum goes into the name.
    source.__qualname__ += f"_{_imported_kernels_checksum(source):08x}"
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def _imported_kernels_checksum(function: FunctionType) -> int:
    checksum = 0
    for value in function.__globals__.values():
        if numba.extending.is_jitted(value) and value.py_func.__module__ != function.__module__:
            text = Path(value.py_func.__code__.co_filename).read_bytes()
            checksum = zlib.crc32(text + value.py_func.__qualname__.encode(), checksum)
    return checksum


# Numba imports all of scipy.linalg just to see if it is there: 16 MB that no kernel of ours uses.
import_without("numba.np.arraymath", "scipy.linalg.cython_blas")
