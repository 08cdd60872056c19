"""Threads, forks, seeds and installations."""

import ast
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import sparsetc
from sparsetc import AutoClassifier, TransductiveClassifier
from sparsetc._runtime.threads import thread_count
from sparsetc.regularizers import LocalLinear
from tests.samples import clouds

PACKAGE = Path(sparsetc.__file__).parent
LAYERS = [
    {"_runtime"},
    {"graph", "linalg", "encoders"},
    {"regularizers", "selection"},
    {"model"},
    {"estimators"},
    {"kernel_check", "labeling"},
    {"persistence", "data"},
    {"report"},
    {"workflow"},
    {"page"},
    {"cli"},
]


def fit_scores(n_jobs=2):
    X, y, _ = clouds(20_000, 4)
    return TransductiveClassifier(n_jobs=n_jobs, random_state=0).fit(X, y).scores_


def test_threads_forks_and_n_jobs_give_the_same_scores():
    expected = fit_scores(1)
    with ThreadPoolExecutor(2) as pool:
        for scores in pool.map(fit_scores, [2, 2]):
            np.testing.assert_array_equal(scores, expected)
    if hasattr(os, "fork"):
        with multiprocessing.get_context("fork").Pool(1) as pool:
            np.testing.assert_array_equal(pool.apply_async(fit_scores).get(120), expected)


@pytest.mark.slow
def test_blas_threads_do_not_change_the_default_model():
    X, y, _ = clouds(1500, 1200, per_class=100)
    with threadpool_limits(2, user_api="blas"):
        one, two = (AutoClassifier(n_jobs=n, random_state=0).fit(X, y) for n in (1, 2))
        np.testing.assert_array_equal(one.label_distributions_, two.label_distributions_)
        np.testing.assert_array_equal(one.predict_proba(X + 0.1), two.predict_proba(X + 0.1))


def test_a_seed_repeats_and_the_global_generator_is_untouched():
    X, y, _ = clouds(4000, 8, per_class=200)
    before = np.random.get_state()  # noqa: NPY002
    first, second = (AutoClassifier(random_state=1).fit(X, y) for _ in range(2))
    TransductiveClassifier().fit(X, y)
    np.testing.assert_array_equal(first.label_distributions_, second.label_distributions_)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


def test_n_jobs_limits_kernels_and_blas_and_is_then_undone():
    def counts():
        return {
            library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
        }

    seen = []

    class Spy(LocalLinear):
        def penalty(self, X, graph):
            seen.append((thread_count(), counts()))
            return super().penalty(X, graph)

    with threadpool_limits(2, user_api="blas"):
        before = counts()
        TransductiveClassifier(Spy(), n_jobs=1).fit(*clouds()[:2])
        assert seen == [(1, {1})]
        assert counts() == before


def run(code, **options):
    environment = os.environ | {"PYTHONPATH": str(PACKAGE.parent)}
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=environment, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.slow
def test_a_fit_loads_no_package_that_it_does_not_need():
    # scikit-learn itself imports pandas where that is installed.
    code = """
import sys
from sparsetc import TransductiveClassifier
TransductiveClassifier().fit([[0], [1], [8], [9]], [0, -1, -1, 2])
print(sorted({'numba', 'pynndescent', 'pyamg', 'matplotlib'} & set(sys.modules)))
"""
    assert run(code) == "['numba']"


def test_help_loads_no_numerical_package():
    code = """
import sys
from sparsetc.cli._main import main
main(['fit', '--help'])
print(sorted({'argparse', 'numpy', 'sklearn'} & set(sys.modules)))
"""
    assert run(code).splitlines()[-1] == "['argparse']"


def test_fits_that_overlap_in_threads_honour_and_restore_the_limit_on_blas():
    code = """
import threading, scipy.linalg
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info
from sparsetc._runtime.threads import use_threads
def counts():
    return {each['num_threads'] for each in threadpool_info() if each['user_api'] == 'blas'}
inside, first_left = threading.Barrier(2), threading.Event()
def work(is_first):
    with use_threads(1):
        inside.wait()
        if not is_first:
            first_left.wait()
        seen = counts()
    first_left.set()
    return seen
before = counts()
with ThreadPoolExecutor(2) as pool:
    print(list(pool.map(work, [True, False])), counts() == before)
"""
    assert run(code) == "[{1}, {1}] True"


@pytest.mark.slow
def test_it_runs_where_no_compile_cache_can_be_written():
    code = """
from numba.core import caching
def refuse(self): raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
from sparsetc import TransductiveClassifier
print(TransductiveClassifier().fit([[0], [1], [8], [9]], [0, -1, -1, 2]).transduction_)
"""
    assert run(code) == "[0 0 2 2]"


@pytest.mark.parametrize("folder", sorted(set().union(*LAYERS)))
def test_imports_run_one_way(folder):
    level = next(number for number, layer in enumerate(LAYERS) if folder in layer)
    allowed = set().union({folder}, *LAYERS[:level])
    files = list((PACKAGE / folder).rglob("*.py"))
    assert files
    for file in files:
        nodes = [
            node
            for node in ast.walk(ast.parse(file.read_text("utf-8")))
            if isinstance(node, ast.ImportFrom)
        ]
        used = {node.module.split(".")[1] for node in nodes if node.module.startswith("sparsetc.")}
        assert used <= allowed, file
