import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sparsetc._runtime import jit

CALLEE = "from sparsetc._runtime.jit import kernel\n@kernel\ndef inner(): return {}\n"
CALLER = """from sparsetc._runtime.jit import kernel
from sparsetc.callee import inner
@kernel
def outer(): return inner()
"""


@pytest.mark.slow
def test_a_cached_kernel_follows_a_change_to_a_callee_in_another_file(tmp_path):
    package = tmp_path / "sparsetc"
    (package / "_runtime").mkdir(parents=True)
    shutil.copy(Path(jit.__file__), package / "_runtime")
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(CALLER)
    code = "from sparsetc.caller import outer; print(outer(), len(outer.stats.cache_hits))"
    printed = []
    for value in (1, None, 22):
        if value:
            (package / "callee.py").write_text(CALLEE.format(value))
        printed.append(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).split())
    assert printed == [[b"1", b"0"], [b"1", b"1"], [b"22", b"0"]]
