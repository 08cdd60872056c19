import threading

import pytest

from sparsetc._runtime.threads import map_ranges, meanwhile, thread_count, use_threads


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr("sparsetc._runtime.threads._core_count", lambda: 2)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ranges_come_back_in_order_and_use_one_thread_each(n_jobs):
    with use_threads(n_jobs):
        found = map_ranges(lambda start, stop: (start, stop, thread_count()), 10, step=4)
    assert found == [(0, 4, 1), (4, 8, 1), (8, 10, 1)]


def test_a_job_in_the_background_holds_one_thread_until_it_ends():
    may_end, done = threading.Event(), []
    with meanwhile(lambda: done.append(may_end.wait(60))):
        during = thread_count()
        may_end.set()
    assert (during, thread_count(), done) == (1, 2, [True])


def test_an_error_on_another_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), meanwhile(lambda: 1 / 0):
        pass
    with pytest.raises(ZeroDivisionError):
        map_ranges(lambda start, _: 1 / (start - 7), 10, step=1)


def test_a_thread_that_comes_free_joins_the_work_under_way():
    may_end, background, both = threading.Event(), [], threading.Barrier(2, timeout=60)

    def task(start, _):
        if start:
            return both.wait()
        may_end.set()
        while not background:
            pass
        return background[0].join()

    with meanwhile(lambda: (may_end.wait(60), background.append(threading.current_thread()))):
        assert set(map_ranges(task, 3, step=1)) == {None, 0, 1}
