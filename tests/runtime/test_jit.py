import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sparsetc._runtime import compiler, errors, jit, kernel_cache, progress

CALLEE = "from sparsetc._runtime.jit import kernel\n@kernel\ndef inner(): return {}\n"
CALLER = """from sparsetc._runtime.jit import kernel
from sparsetc.callee import inner
@kernel
def outer(): return inner()
"""


FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
DOUBLING = """import numba
from sparsetc._runtime import jit, kernel_cache
@jit.kernel
def twice(x): return 2 * x
with kernel_cache.forgiving_caches():
    @numba.njit(cache=True)
    def foreign(x): return 2 * x
"""

pytestmark = pytest.mark.slow


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    package = tmp_path / "sparsetc"
    (package / "_runtime").mkdir(parents=True)
    for module in (compiler, errors, jit, kernel_cache, progress):
        shutil.copy(Path(module.__file__), package / "_runtime")
    (package / "__init__.py").touch()
    (package / "doubling.py").write_text(DOUBLING)
    return package


def printed(package, code):
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, cwd=package.parent, text=True).strip()


def test_a_cached_kernel_follows_a_change_to_a_callee_in_another_file(package):
    (package / "caller.py").write_text(CALLER)
    code = "from sparsetc.caller import outer; print(outer(), len(outer.stats.cache_hits))"
    found = []
    for value in (1, None, 22):
        if value:
            (package / "callee.py").write_text(CALLEE.format(value))
        found.append(printed(package, code))
    assert found == ["1 0", "1 1", "22 0"]


def test_kernels_run_though_their_cache_cannot_be_written(package):
    pytest.importorskip("resource")
    code = f"{FULL_DISK}; from sparsetc.doubling import *; print(twice(2), foreign(3))"
    assert printed(package, code) == "4 6" and not list(package.rglob("*.nbc"))


def test_a_damaged_or_misplaced_kernel_is_compiled_anew(package):
    def flip(path, share):
        content = bytearray(path.read_bytes())
        content[int(share * len(content))] ^= 1
        path.write_bytes(content)

    code = (
        "from sparsetc.doubling import *; print(twice(2), twice(.25), len(twice.stats.cache_hits))"
    )
    assert printed(package, code) == "4 0.5 0"
    (index,), (whole, real) = package.rglob("*.nbi"), sorted(package.rglob("*.nbc"))
    flip(index, 0)
    assert printed(package, code) == "4 0.5 0"
    flip(whole, 0.3)
    assert printed(package, code) == "4 0.5 1"
    shutil.copy(whole, real)
    assert printed(package, code) == "4 0.5 1"
    assert printed(package, code) == "4 0.5 2"


def test_kernels_are_read_from_a_folder_that_can_no_longer_be_written(package):
    code = "from sparsetc.doubling import *; print(twice(2), len(twice.stats.cache_hits))"
    assert printed(package, code) == "4 0"
    (package / "doubling.py").touch()  # as unpacking an image may
    read_only = "import tempfile; tempfile.TemporaryFile = lambda dir: open('/')"
    assert printed(package, f"{read_only}; {code}") == "4 1"
