"""Importing a library without the optional extras that it would load only because they are installed."""

import importlib
import sys


def import_without(module: str, extra: str) -> None:
    """Import `module` while `extra` seems to be missing. Anything else can still import `extra` later."""
    if extra in sys.modules:
        return
    sys.modules[extra] = None  # type: ignore[assignment]  # which makes importing it fail at once
    try:
        importlib.import_module(module)
    finally:
        del sys.modules[extra]
