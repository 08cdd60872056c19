"""Run the contenders on one workload, and judge what they leave behind."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from benchmarks.speed.contenders import PORTABLE, K
from benchmarks.speed.workloads import Workload

RECALL_QUERIES = 500
TIE_MARGIN = 1 + 1e-4  # a neighbour as near as the true tenth is a true neighbour
LONGEST_REPEATED = 60  # seconds; a slower contender has only the first draw
OUTPUTS = ("record.json", "neighbors.npy", "labels.npy")


def race(
    workload: Workload, runs: Sequence[tuple[str, float]], n_draws: int = 1
) -> Iterator[tuple[str, dict]]:
    """Each contender's record so far, after each of its runs. They take turns in each draw."""
    with tempfile.TemporaryDirectory() as name:
        folder, draws = Path(name), defaultdict[str, list[dict]](list)
        truth, queries, radii = _stage(workload, folder)
        for seed in range(n_draws):
            y, rows = np.full(len(truth), -1), workload.draw(truth, workload.n_labels, seed)
            y[rows] = truth[rows]
            np.save(folder / "y.npy", y)
            for contender, limit in runs:
                if seed and draws[contender][0].get("process_s", np.inf) > LONGEST_REPEATED:
                    continue
                record = {"rows": len(truth)} | _run(contender, folder, limit)
                if (folder / "labels.npy").exists():
                    wrong = np.load(folder / "labels.npy") != truth
                    record["error"] = round(100 * float(wrong[(y < 0) & (truth >= 0)].mean()), 2)
                if (folder / "neighbors.npy").exists():
                    record["recall"] = _recall(folder, queries, radii)
                draws[contender].append(record)
                yield contender, _summary(draws[contender])


def _summary(draws: list[dict]) -> dict:
    """The mean error, the highest peak and the median times. One run that failed stands for all."""
    if unfinished := [record for record in draws if "process_s" not in record]:
        return unfinished[0]
    ways: dict[str, Any] = {"rows": max, "peak_gb": max, "error": mean}
    summary = {key: round(ways.get(key, median)(d[key] for d in draws), 3) for key in draws[0]}
    return summary | {"errors": [record["error"] for record in draws if "error" in record]}


def _stage(workload: Workload, folder: Path) -> tuple[np.ndarray, ...]:
    X, truth = workload.build()
    queries = np.random.default_rng(0).choice(len(truth), RECALL_QUERIES, replace=False)
    wide = X.astype(np.result_type(X.dtype, np.float32), copy=False)
    radii = NearestNeighbors(algorithm="brute").fit(wide).kneighbors(wide[queries], K + 1)[0][:, -1]
    if sp.issparse(X):
        sp.save_npz(folder / "X.npz", X, compressed=False)
    else:
        np.save(folder / "X.npy", X)
    np.save(folder / "queries.npy", queries)
    return truth, queries, radii


def _run(contender: str, folder: Path, limit: float) -> dict[str, Any]:
    for output in OUTPUTS:
        (folder / output).unlink(missing_ok=True)
    command = [sys.executable, "-m", "benchmarks.speed.child", contender, str(folder)]
    started, record = time.perf_counter(), dict[str, Any]()
    try:
        environment = os.environ | (PORTABLE if contender.endswith("portable") else {})
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=limit, env=environment
        )
        if done.returncode:
            record["failed"] = (done.stderr.strip().splitlines() or [f"exit {done.returncode}"])[-1]
        else:
            record["process_s"] = round(time.perf_counter() - started, 2)
    except subprocess.TimeoutExpired:
        record["stopped_at_s"] = limit
    stages = folder / "record.json"
    return record | (json.loads(stages.read_text()) if stages.exists() else {})


def _recall(folder: Path, queries: np.ndarray, radii: np.ndarray) -> float:
    dense = folder / "X.npy"
    X = np.load(dense, mmap_mode="r") if dense.exists() else sp.load_npz(folder / "X.npz")
    hits = 0
    for query, found, radius in zip(queries, np.load(folder / "neighbors.npy"), radii, strict=True):
        rows = X[np.append(query, found[found >= 0])].astype(np.float64)
        hits += np.sum(euclidean_distances(rows)[0, 1:] <= radius * TIE_MARGIN)
    return round(float(hits) / (K * len(queries)), 3)
