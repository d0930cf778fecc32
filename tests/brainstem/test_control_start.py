"""How the control process starts."""

import os
import subprocess
import sys

import pytest

# The control process's start, with one small kernel in place of the pilot's.
PROGRAM = """
import sys
from shadowhound.compiled import kernel
from shadowhound_brainstem.control import __main__ as control

@kernel
def one():
    return 1

control.warm_up = one
control.load_kernels()
print("compiled" if one.stats.cache_misses else "loaded", "pydantic" in sys.modules)
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def start(cache, limit=""):
        only_there = {"NUMBA_CACHE_DIR": cache, "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
        command = ["sh", "-c", f'{limit} exec "$0" -B program.py', sys.executable]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | only_there, text=True).split()

    return start


def test_even_its_first_run_holds_neither_the_compilers_memory_nor_pydantic(start, tmp_path):
    assert start("cache") == ["loaded", "False"]
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")  # as a pulled battery can leave it
    assert start("cache")[0] == "loaded"


def test_it_starts_with_nowhere_to_keep_a_cache(start):
    assert start("/dev/null/cache")[0] == "compiled"


def test_it_starts_with_no_room_for_a_cache(start):
    assert start("cache", limit="ulimit -f 0;")[0] == "compiled"
