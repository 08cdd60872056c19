"""The workloads, and which contenders each is run with unless others are named."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.datasets import make_moons

from benchmarks.data import fashion, generated, passages
from benchmarks.data.cache import Data

PEERS = ("graphlearning", "LabelSpreading", "scikit-network", "faiss+cg", "pynndescent+pyamg")
HEADLINE = ("kernel-ridge", "sparsetc-auto", "sparsetc")
SEARCHES = ("sparsetc-search", "pipnn-1", "pynndescent-30", "pynndescent-45", "faiss-32")


def _at_random(truth: np.ndarray, per_class: int, seed: int) -> np.ndarray:
    generator = np.random.default_rng(seed)
    pools = (np.flatnonzero(truth == label) for label in range(truth.max() + 1))
    return np.concatenate([generator.choice(pool, per_class, replace=False) for pool in pools])


def _of_any_class(truth: np.ndarray, count: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).choice(len(truth), count, replace=False)


@dataclass(frozen=True)
class Workload:
    """`n_labels` is as `draw` takes it: for each class, unless it draws from any."""

    build: Callable[[], Data]
    n_labels: int
    contenders: tuple[str, ...] = (*HEADLINE, *PEERS)
    draw: Callable[[np.ndarray, int, int], np.ndarray] = _at_random


_originals = fashion.labelled_rows
_wide = (*HEADLINE, "scikit-network")
_same_system = ("sparsetc-on-graph", "exact+cg", "exact+pyamg", "exact+pyamg-tight")


def _moons(n: int, noise: float) -> Callable[[], Data]:
    return partial(make_moons, n, noise=noise, random_state=0)


_passages_100k = partial(passages.passages, 100_000)

FULL = {
    "passages-1m": Workload(passages.passages, 2000, _wide, _of_any_class),
    "passages-100k": Workload(_passages_100k, 2000, _wide, _of_any_class),
    "passages-1m-search": Workload(passages.passages, 1, SEARCHES),
    "passages-100k-search": Workload(_passages_100k, 1, (*SEARCHES, "faiss-64")),
    "fashion-1m-784": Workload(fashion.fashion_1m_pixels, 100, HEADLINE, _originals),
    "fashion-70k": Workload(fashion.fashion_70k, 100, draw=_originals),
    "fashion-1m": Workload(fashion.fashion_1m, 100, draw=_originals),
    "fashion-1m-search": Workload(fashion.fashion_1m, 1, (*SEARCHES[:3], "faiss-8")),
    "moons-200k": Workload(_moons(200_000, 0.05), 10, _same_system),
    "touching-moons-200k": Workload(_moons(200_000, 0.12), 10, _same_system),
    "embeddings-100k": Workload(partial(generated.embeddings, 100_000), 30),
    **{
        f"{count}-classes-100k": Workload(
            partial(generated.mixture, 100_000, n_classes=count, per_class=1), 5, HEADLINE
        )
        for count in (100, 1000)
    },
    "secstr-84k": Workload(partial(generated.secstr, False), 500),
    "secstr-1m": Workload(partial(generated.secstr, True), 500),
    "mixture-100k": Workload(partial(generated.mixture, 100_000), 100),
    "mixture-1m": Workload(partial(generated.mixture, 1_000_000), 100),
    "mixture-10m": Workload(partial(generated.mixture, 10_000_000), 100, HEADLINE),
}
QUICK = {
    "mixture-20k": Workload(partial(generated.mixture, 20_000), 10, (*HEADLINE, *PEERS[:4])),
    "moons-10k": Workload(_moons(10_000, 0.05), 10, _same_system),
}
WORKLOADS = FULL | QUICK
