import subprocess
import sys

import pytest

JOBS = """
import numpy as np, scipy.sparse as sp
from sparsetc._runtime import progress
progress.compiling = None  # any compilation now fails
from sparsetc import *
from sparsetc.cli._main import main

X = np.random.default_rng(1).normal(size=(30_000, 24))
y = np.where(np.arange(len(X)) < 300, X[:, :3].argmax(axis=1), -1)
for rows in (X, X.astype("f4")[:, ::2], (20 * X).astype("i1"), sp.csr_array(X[:3000] > 1)):
    for kind in (AutoClassifier, TransductiveClassifier):
        model = kind(random_state=0).fit(rows, y[: rows.shape[0]])
        model.predict(rows[:5]), estimate_error(model), novelty_scores(model)
check_kernel(X[:300], y[:300])
assert main(["demo"]) == 0
"""


@pytest.mark.slow
def test_no_job_compiles_after_the_command():
    said = subprocess.check_output([sys.executable, "-m", "sparsetc", "compile"], text=True)
    assert said.startswith("Every kernel is compiled")
    subprocess.run([sys.executable, "-c", JOBS], check=True)
