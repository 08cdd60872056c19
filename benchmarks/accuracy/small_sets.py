"""AutoClassifier and the peers on the small sets."""

from benchmarks.accuracy.peers import error, peers
from benchmarks.data.table1 import Problem
from sparsetc import AutoClassifier


def with_defaults(problem: Problem, n_splits: int) -> dict[str, list[float]]:
    model = AutoClassifier(n_jobs=1, random_state=0, verbose=False)
    labellers = {"Auto": lambda y: model.fit(problem.X, y).transduction_, **peers(problem.X)}
    splits = [problem.labels(split) for split in range(n_splits)]
    return {
        name: [error(label(y), problem.truth, y) for y in splits]
        for name, label in labellers.items()
    }
