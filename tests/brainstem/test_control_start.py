"""How the control process starts."""

import subprocess
import sys

# The control process's start, with one small kernel in place of the pilot's.
PROGRAM = """
import sys, numba
from shadowhound_brainstem.control import __main__ as control

@numba.njit(cache=True)
def kernel():
    return 1

control.warm_up = kernel
control.load_kernels()
print("compiled" if kernel.stats.cache_misses else "loaded", "pydantic" in sys.modules)
"""


def test_even_its_first_run_holds_neither_the_compilers_memory_nor_pydantic(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    assert subprocess.check_output([sys.executable, "program.py"], text=True).split() == ["loaded", "False"]
