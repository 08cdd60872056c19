"""What each part of the default earns: the change in error when it alone is taken away.

Every candidate is fitted once, to all rows, and the pool is weighed anew for each variant.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.datasets import make_swiss_roll

from benchmarks.accuracy.raw_tables import job_of
from benchmarks.data import raw, real
from benchmarks.data.table1 import table1_sets
from benchmarks.record import markdown
from sparsetc import AutoClassifier
from sparsetc.estimators._base import fit_of
from sparsetc.model._space import Space
from sparsetc.model.auto._candidates import ON_ROWS
from sparsetc.model.auto._spec import Candidate, fit_candidates
from sparsetc.model.auto._weighting import Evidence, Weighting
from sparsetc.model.classes._reading import labels_of
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import scores_in_blocks
from sparsetc.model.predictors._training import Training
from sparsetc.selection import _pooling

N_DRAWS, N_ROWS, MANY_LABELS = 2, 5000, 4000
GROUPS = ("raw tables", "tables", "vectors", "paper's sets", "many labels")
WITHOUT_CONSTANTS = {"OWN_EVIDENCE": 0.0, "VIEW_COST": 0.0, "PRIOR_PULL": 0.0, "MISLABELLED": 1e-9}
KINDS_OF_VIEW = ("(text)", "(words)", "dates")

Case = tuple[Space, np.ndarray, np.ndarray]  # the space, the truth, and the labelled rows


def _space(X: np.ndarray, truth: np.ndarray) -> Space:
    model = AutoClassifier(n_jobs=1, random_state=0).fit(X, real.drawn_labels(truth, 1, 0))
    return fit_of(model).space


def _cases(folder: Path, group: str) -> Iterator[Case]:
    if group == "raw tables":
        for table in (raw.raw_table(folder, name) for name in raw.SEEN):
            job = job_of(table).add_labels(dict(enumerate(table.truth[:50])))
            for budget, seed in ((b, seed) for b in raw.BUDGETS for seed in range(N_DRAWS)):
                yield fit_of(job.model).space, table.truth, table.labelled(budget, seed)
    elif group == "paper's sets":
        for problem in table1_sets().values():
            space = _space(problem.X, problem.truth)
            for seed in range(N_DRAWS):
                yield space, problem.truth, np.flatnonzero(problem.labels(seed) >= 0)
    else:
        for X, truth, budgets in _matrices(folder, group):
            space = _space(X, truth)
            for budget, seed in ((b, seed) for b in budgets for seed in range(N_DRAWS)):
                yield space, truth, np.flatnonzero(real.drawn_labels(truth, budget, seed) >= 0)


def _matrices(folder: Path, group: str) -> Iterator[tuple[np.ndarray, np.ndarray, tuple[int, ...]]]:
    if group == "many labels":
        X, along = make_swiss_roll(4 * MANY_LABELS, random_state=0)
        yield X, (along * 2).astype(int) % 4, (MANY_LABELS,)
        for name in ("pines", "krkopt"):
            yield *real.real_set(folder, name), (MANY_LABELS,)
        return
    for name in real.TABLES if group == "tables" else real.VECTORS:
        X, truth = real.real_set(folder, name)
        rows = np.random.default_rng(0).permutation(len(X))[:N_ROWS]
        rows = rows[np.bincount(truth[rows])[truth[rows]] > 3]
        yield X[rows], truth[rows], (200, 1000) if group == "tables" else (1, 3, 400)


def _variants() -> Iterator[tuple[str, Callable[[Candidate], bool], dict[str, float]]]:
    yield "nothing", lambda _: True, {}
    for spec in ON_ROWS:
        if not spec.name.startswith("edges"):
            yield f"`{spec.name}`", lambda each, spec=spec: each.spec is not spec, {}  # type: ignore[misc]
    for kind in KINDS_OF_VIEW:
        yield f"each view {kind}", lambda each, kind=kind: kind not in each.view, {}  # type: ignore[misc]
    for name, value in WITHOUT_CONSTANTS.items():
        yield f"`{name}`", lambda _: True, {name: value}


def _fitted(space: Space, labels: Classes) -> dict[Candidate, tuple[np.ndarray, np.ndarray]]:
    """Each candidate's withheld scores, and its scores for all rows."""
    found = {}
    for view, own in space.by_view.items():
        specs, training = [s for s in ON_ROWS if s.takes(own, labels)], Training.of(own, labels, 0)
        for spec, each in fit_candidates(specs, lambda _, own=training: own).items():  # type: ignore[misc]
            scores = scores_in_blocks(each, space.n_rows)
            found[Candidate(view, spec)] = each.withheld(labels.rows), scores
    return found


def without_each(folder: Path, group: str) -> dict[str, list[float]]:
    """For each part, the error of each case without it."""
    errors = defaultdict(list)
    for space, truth, rows in _cases(folder, group):
        labels, free = labels_of(rows, truth[rows]), np.delete(np.arange(len(truth)), rows)
        fitted = _fitted(space, labels)
        for name, keeps, constants in _variants():
            evidence = {
                each: Evidence(withheld, scores[free[:: 1 + len(free) // 500]], each.spec.prior)
                for each, (withheld, scores) in fitted.items()
                if keeps(each)
            }
            with patch.dict(vars(_pooling), constants):
                pool = Weighting.of(evidence, labels)
            logits = pool.bias + sum(w * fitted[each][1] for each, w in pool.weights.items())
            wrong = labels.classes[logits.argmax(axis=1)] != truth
            errors[name].append(round(100 * float(wrong[free].mean()), 2))
    return dict(errors)


def ablation_table(results: dict[str, dict[str, list[float]]]) -> str:
    """Each cell has the mean change, and in brackets the largest in any one case."""

    def cell(errors: dict[str, list[float]], name: str) -> str:
        if name == "nothing":
            return f"{np.mean(errors[name]):.2f}"
        changes = np.subtract(errors[name], errors["nothing"]).reshape(-1, N_DRAWS).mean(axis=1)
        return f"{changes.mean():+.2f} ({changes.max():.1f})" if changes.any() else ""

    names = next(iter(results.values()))
    rows = [[name, *(cell(errors, name) for errors in results.values())] for name in names]
    return markdown(["without", *results], rows)
