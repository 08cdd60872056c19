"""How often each kind of certificate holds. A sequential one looks after every batch."""

from pathlib import Path
from typing import Any

import numpy as np

import sparsetc
from benchmarks.data.real import drawn_labels
from benchmarks.labellers.sets import rows_and_truth
from sparsetc.results import Certificate

RUNS, LABELS, CHECKS, LOOKS = 1000, 100, 1000, range(100, 1001, 100)
PRECISION, RECALL = 0.9, 0.8
KINDS: dict[str, dict[str, Any]] = {
    "precision": {"precision": PRECISION},
    "for each class": {"precision": PRECISION, "per_class": True},
    "recall": {"recall": RECALL, "of": 0},
}
CASES = {f"{kind}{', sequential' * flag}": (kind, flag) for flag in (False, True) for kind in KINDS}


def _holds(
    kind: str, result: Certificate, guesses: np.ndarray, truth: np.ndarray, y: np.ndarray
) -> bool:
    accepted = result.accepted
    if kind == "recall":
        return bool(accepted[(y < 0) & (truth == 0)].mean() >= RECALL)
    parts = guesses[accepted] * (kind == "for each class")
    right = np.bincount(parts, (guesses == truth)[accepted])
    return bool((right >= PRECISION * np.bincount(parts)).all())


def certificates(folder: Path, name: str, case: str) -> dict[str, float]:
    """A run holds only if every look's certificate does."""
    (X, truth), (kind, is_sequential) = rows_and_truth(folder, name), CASES[case]
    model = sparsetc.AutoClassifier(n_jobs=1, random_state=0).fit(
        X, y := drawn_labels(truth, LABELS, 0)
    )
    generator, holds, accepted = np.random.default_rng(0), [], []
    for _ in range(RUNS):
        rows = generator.choice(np.flatnonzero(y < 0), CHECKS, replace=False)
        results = [
            sparsetc.certify(
                model, rows[:n], truth[rows[:n]], sequential=is_sequential, **KINDS[kind]
            )
            for n in (LOOKS if is_sequential else [CHECKS])
        ]
        holds.append(all(_holds(kind, each, model.transduction_, truth, y) for each in results))
        accepted.append(results[-1].accepted[y < 0].mean())
    return {"holds": 100 * float(np.mean(holds)), "accepted": 100 * float(np.mean(accepted))}
