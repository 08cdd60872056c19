import os
import platform
import subprocess
import sys
from types import SimpleNamespace

import proclimits
import pytest

from sparsetc._runtime.memory import memory_limit, require_memory


def test_the_limit_of_a_control_group_is_the_one_that_applies(monkeypatch):
    monkeypatch.setattr(proclimits, "get_memory_budget", lambda: SimpleNamespace(limit=2e9))
    monkeypatch.setattr("sparsetc._runtime.memory.memory_limit", memory_limit.__wrapped__)
    require_memory(1.9e9, "this", "do less")
    with pytest.raises(MemoryError, match=r"2\.1 GB .* 2\.0 GB; do less"):
        require_memory(2.1e9, "this", "do less")


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
def test_a_worker_reuses_freed_arrays_and_gets_its_own_setting_back():
    script = """
import resource
from sparsetc._runtime.memory import release_freed, reusing_freed
def page_faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(100):
        b"x" * 1_000_000
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
with reusing_freed():
    print(page_faults())
release_freed()
print(page_faults())
"""
    settings = os.environ | {"MALLOC_TRIM_THRESHOLD_": "65536"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=settings)
    within, after = map(int, printed.split())
    assert 10 * within < after
