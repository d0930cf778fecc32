"""The one way in which hot loops are compiled."""

import contextlib
import pickle
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

from shadowhound.lean_imports import import_without

Floats = NDArray[np.float64]
Function = TypeVar("Function", bound=Callable[..., object])

_CACHE_ERRORS = (OSError, EOFError, pickle.UnpicklingError)


def kernel(function: Function) -> Function:
    """Compile with Numba at the first call, cache the result on disk, and keep the function's type."""
    source = cast(FunctionType, function)
    # Numba names a cache entry after the function and checks only that function's own file, so it would
    # keep running the old code of a kernel imported from another. Their checksum goes into the name.
    source.__qualname__ += f"_{_imported_kernels_checksum(source):08x}"
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        compiled._cache = _ExpendableCache(function)  # as `cache=True` does with Numba's own
    except RuntimeError:
        warnings.warn("no folder can keep compiled kernels, so set NUMBA_CACHE_DIR", stacklevel=1)
    return cast(Function, compiled)


class _ExpendableCache(FunctionCache):  # type: ignore[misc]  # Numba has no types
    """With Numba's own, a full disk or a file cut short by a pulled battery would fail every start."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except _CACHE_ERRORS:
            self._forget()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except _CACHE_ERRORS:
            self._forget()  # or its index may name a file that still holds older code

    def _forget(self) -> None:
        with contextlib.suppress(OSError):
            self.flush()


def _imported_kernels_checksum(function: FunctionType) -> int:
    checksum = 0
    for value in function.__globals__.values():
        if numba.extending.is_jitted(value) and value.py_func.__module__ != function.__module__:
            text = Path(value.py_func.__code__.co_filename).read_bytes()
            checksum = zlib.crc32(text + value.py_func.__qualname__.encode(), checksum)
    return checksum


# Numba imports all of scipy.linalg just to see if it is there: 16 MB that no kernel of ours uses.
import_without("numba.np.arraymath", "scipy.linalg.cython_blas")
