import io
import sys
import threading

from sparsetc._runtime import progress


def test_a_log_names_each_stage_once_however_often_it_recurs(capsys):
    with progress.showing(True):
        for number in range(40):
            progress.report("factorising")
            progress.report("solving", f"iteration {number}")
        progress.report("writing")
    stages = [line.split("] ")[1] for line in capsys.readouterr().err.splitlines()]
    assert stages == ["factorising", "solving iteration 0", "writing"]


def test_a_silent_stage_is_repeated_and_no_thread_is_left(monkeypatch):
    repeated = threading.Event()

    class Log(io.StringIO):
        def flush(self):
            if self.getvalue().count("factorising") > 1:
                repeated.set()

    monkeypatch.setattr(sys, "stderr", Log())
    monkeypatch.setattr(progress, "LOG_INTERVAL", 0.0)
    before = set(threading.enumerate())
    with progress.showing(True):
        progress.report("factorising")
        assert repeated.wait(60)
    assert set(threading.enumerate()) <= before


def test_compiling_is_announced_whatever_the_stage(monkeypatch):
    announced = threading.Event()

    class Log(io.StringIO):
        def flush(self):
            if "sparsetc compile" in self.getvalue():
                announced.set()

    monkeypatch.setattr(sys, "stderr", Log())
    with progress.showing(True):
        progress.report("solving")
        assert not announced.is_set()
        with progress.compiling():
            assert announced.wait(60)
