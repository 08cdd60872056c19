import shutil
import subprocess
import sys
from pathlib import Path

import sparsetc
from sparsetc._runtime.build import build_id


def test_the_build_changes_with_the_code_and_not_with_its_place_or_line_ends(tmp_path):
    def build_of_copy():
        code = "from sparsetc._runtime.build import build_id; print(build_id())"
        return subprocess.check_output(
            [sys.executable, "-c", code], cwd=tmp_path, text=True
        ).strip()

    package = Path(sparsetc.__file__).parent
    shutil.copytree(package, tmp_path / "sparsetc", ignore=shutil.ignore_patterns("__pycache__"))
    module = tmp_path / "sparsetc/model/_fit.py"
    module.write_text(module.read_text("utf-8"), "utf-8", newline="\r\n")
    assert build_of_copy() == build_id()
    module.write_text(module.read_text("utf-8") + "MORE = 1\n", "utf-8")
    assert build_id() != build_of_copy() and build_of_copy().startswith(f"{sparsetc.__version__}+")
