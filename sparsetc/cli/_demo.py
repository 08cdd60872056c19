"""`sparsetc demo`: hide most labels of scikit-learn's digits, and recover them."""

import argparse
import time

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

from sparsetc._runtime import progress
from sparsetc.estimators._auto import AutoClassifier

LABELS_PER_CLASS = 3  # so few that the unlabelled rows have to help


def run(arguments: argparse.Namespace) -> None:
    X, truth = load_digits(return_X_y=True)
    generator = np.random.default_rng(arguments.seed)
    hidden = np.ones(len(truth), bool)
    for digit in np.unique(truth):
        rows = np.flatnonzero(truth == digit)
        hidden[generator.choice(rows, LABELS_PER_CLASS, replace=False)] = False
    print(
        f"{len(truth):,} handwritten digits (Alpaydin and Kaynak, UCI), "
        f"with all but {np.count_nonzero(~hidden)} labels hidden.",
        flush=True,
    )

    started = time.perf_counter()
    with progress.showing(True, delay=progress.QUIET_SECONDS):
        model = AutoClassifier(random_state=arguments.seed).fit(X, np.where(hidden, -1, truth))
    seconds = time.perf_counter() - started
    baseline = LogisticRegression(max_iter=1000).fit(X[~hidden], truth[~hidden])

    print(f"Accuracy on the {np.count_nonzero(hidden):,} hidden labels:")
    ours = np.mean(model.transduction_[hidden] == truth[hidden])
    print(f"  {ours:6.1%}  sparsetc, which also sees the unlabelled rows ({seconds:.1f} s)")
    theirs = baseline.score(X[hidden], truth[hidden])
    print(f"  {theirs:6.1%}  logistic regression on the labelled rows")
    print("On your own file:  sparsetc fit DATA.csv --label-column NAME -o labels.csv")
