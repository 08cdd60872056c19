"""Run the command line in a process of its own, and note its time and its peak memory."""

import json
import subprocess
import sys
import time
from typing import Any

# getrusage would count the memory of this process too.
CHILD = """
import sys
from sparsetc._runtime.memory import peak_bytes
from sparsetc.cli._main import main
code = main()
print(peak_bytes(), file=sys.stderr)
sys.exit(code)
"""


def run_command(*words: object) -> dict[str, Any]:
    """The command's summary, with `process_s` and `peak_gb`."""
    started = time.perf_counter()
    line = [sys.executable, "-c", CHILD, *map(str, words), "--json"]
    done = subprocess.run(line, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    seconds, peak = time.perf_counter() - started, int(done.stderr.split()[-1])
    return json.loads(done.stdout) | {
        "process_s": round(seconds, 1),
        "peak_gb": round(peak / 1e9, 2),
    }
