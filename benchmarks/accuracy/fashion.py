"""Fashion-70k from 10 to 10,000 labels."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from benchmarks.accuracy.peers import error, peers
from benchmarks.data.fashion import fashion_70k, labelled_rows
from sparsetc import AutoClassifier, TransductiveClassifier, neighbor_graph

SEEDS = {10: 5, 100: 3, 1000: 3, 10_000: 2}  # more draws where they differ more and cost less
CALIBRATION_BINS = 15


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return round(float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right)), 4)


def budgets(n_jobs: int) -> Iterator[tuple[str, dict[str, list[float]]]]:
    X, truth = fashion_70k()
    graph, others = neighbor_graph(X, 10, n_jobs=n_jobs, random_state=0), peers(X)
    for n_labels, n_seeds in SEEDS.items():
        results = defaultdict(list)
        for seed in range(n_seeds):
            y, rows = np.full(len(truth), -1), labelled_rows(truth, n_labels // 10, seed)
            y[rows] = truth[rows]
            auto = AutoClassifier(n_jobs=n_jobs, random_state=0).fit(X, y, graph)
            single = TransductiveClassifier(n_jobs=n_jobs, random_state=0).fit(X, y, graph)
            results["Auto"].append(error(auto.transduction_, truth, y))
            results["Transductive"].append(error(single.transduction_, truth, y))
            for name, label in others.items():
                results[name].append(error(label(y), truth, y))
            confidence, right = auto.label_distributions_.max(axis=1), auto.transduction_ == truth
            results["Auto's ECE"].append(calibration_error(confidence[y < 0], right[y < 0]))
        yield f"{n_labels:,}", dict(results)
