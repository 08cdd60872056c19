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
