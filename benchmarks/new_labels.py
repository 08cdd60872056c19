"""python -m benchmarks.new_labels: what ten new labels cost, and the error that 500 leave."""

import warnings
from functools import partial

import numpy as np

from benchmarks.data import fashion
from benchmarks.data.table1 import keel_table
from benchmarks.record import RESULTS, markdown, timed, update
from sparsetc import AutoClassifier

N_NEW, BATCH = 500, 10


def measured(X: np.ndarray, truth: np.ndarray, n_labels: int) -> dict[str, float]:
    order = np.random.default_rng(0).permutation(len(X))
    first, new, others = np.split(order, [n_labels, n_labels + N_NEW])
    y, model = np.full(len(X), -1), AutoClassifier(random_state=0, verbose=False)
    y[first] = truth[first]
    _, seconds = timed(partial(model.fit, X, y))
    times = [
        timed(partial(model.add_labels, rows, truth[rows]))[1] for rows in new.reshape(-1, BATCH)
    ]
    y[new] = truth[new]
    fresh = AutoClassifier(random_state=0, verbose=False).fit(X, y)
    errors = [
        round(100 * float(np.mean((each.transduction_ != truth)[others])), 2)
        for each in (model, fresh)
    ]
    shares = {
        name: round(float(of(times)) / seconds, 3)
        for name, of in (("median", np.median), ("mean", np.mean), ("slowest", np.max))
    }
    return {
        "first fit, s": round(seconds, 1),
        **shares,
        "error": errors[0],
        "a fresh fit's": errors[1],
    }


def main() -> None:
    images, letters = tuple(own[:20_000] for own in fashion.fashion_70k()), keel_table("letter")
    table = (
        (letters[0] - letters[0].mean(axis=0)) / letters[0].std(axis=0),
        np.unique(letters[1], return_inverse=True)[1],
    )
    measured(images[0], images[1], 500)  # so that no kernel is loaded within a timing
    found = {
        f"{name}, {n_labels:,} labels": measured(own[0], own[1], n_labels)
        for name, own, counts in (
            ("Fashion, 20,000 rows", images, (200, 1000)),
            ("letter, 20,000 rows", table, (200, 1000)),
            ("Fashion-1m", fashion.fashion_1m(), (1000,)),
        )
        for n_labels in counts
    }
    update(RESULTS / "new-labels.json", found)
    print(
        markdown(
            ["", *next(iter(found.values()))],
            ([name, *own.values()] for name, own in found.items()),
        )
    )


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()
