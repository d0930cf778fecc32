import subprocess
import sys

KERNEL = "from shadowhound.compiled import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"


def test_a_cached_kernel_notices_an_edit_to_one_that_it_calls_in_another_file(tmp_path):
    (tmp_path / "outer.py").write_text(KERNEL.format("from inner import inner", "outer", "inner()"))
    for value in ("1", "22"):
        (tmp_path / "inner.py").write_text(KERNEL.format("", "inner", value))
        code = "import outer; print(outer.outer())"
        assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip() == value


def test_running_a_kernel_does_not_load_scipys_linear_algebra_or_stop_others_from_doing_so(tmp_path):
    (tmp_path / "one.py").write_text(KERNEL.format("", "one", "1"))
    code = "import sys, one; one.one(); assert 'scipy.linalg' not in sys.modules; import scipy.linalg"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=False).returncode == 0
