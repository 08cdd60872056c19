"""A million rows of one X, with each kind of target: python -m benchmarks.targets.cost CASE"""

import json
import sys
import time

import numpy as np

import sparsetc
from benchmarks.data.cache import cached
from benchmarks.data.generated import mixture
from benchmarks.speed.child import peak_gigabytes

CASES = ("10 classes", "a number", "50 classes", "50 tags")
N_ROWS, N_CLUSTERS, N_LABELS, TAG_SHARE = 1_000_000, 200, 1000, 0.05


def clusters() -> tuple[np.ndarray, np.ndarray]:
    return cached("clusters-1m", lambda: mixture(N_ROWS, n_classes=N_CLUSTERS, per_class=1))


def measure(case: str) -> dict[str, float]:
    """The fit alone, and with its intervals or probabilities."""
    (X, cluster), generator = clusters(), np.random.default_rng(0)
    own, count = cluster[:N_LABELS], case.split()[0]
    if case == "a number":
        kind, doubts, y = sparsetc.AutoRegressor, "intervals_", np.full(N_ROWS, np.nan)
        y[:N_LABELS] = generator.normal(size=N_CLUSTERS)[own] + X[:N_LABELS, 0]
    elif case.endswith("tags"):
        kind, doubts = sparsetc.AutoMultiLabelClassifier, "label_distributions_"
        y = np.full((N_ROWS, int(count)), -1, np.int8)
        y[:N_LABELS] = (generator.random((N_CLUSTERS, int(count))) < TAG_SHARE)[own]
    else:
        kind, doubts, y = sparsetc.AutoClassifier, "label_distributions_", np.full(N_ROWS, -1)
        y[:N_LABELS] = own % int(count)
    started = time.perf_counter()
    model = kind(random_state=0).fit(X, y)
    fit_s = time.perf_counter() - started
    getattr(model, doubts)
    total_s = time.perf_counter() - started
    return {"fit_s": fit_s, "with_doubts_s": total_s, "peak_gb": peak_gigabytes()}


if __name__ == "__main__":
    print(json.dumps({key: round(value, 2) for key, value in measure(sys.argv[1]).items()}))
