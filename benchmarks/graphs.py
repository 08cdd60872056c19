"""Graphs: `python -m benchmarks.graphs accuracy FOLDER`, or `held-out FOLDER`, or `size`.

For `accuracy`, FOLDER holds pages-nodes.csv.gz (id, page_type) and pages-edges.csv.gz (id_1, id_2).
For `held-out`, it holds NAME-nodes.csv (id, kind) and NAME-edges.csv (source, target) of the graphs
`graph_tool.collection.data[NAME]`. The kind is the vertex property `value`, or else `group`.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp
from pyarrow import csv

from benchmarks import record
from benchmarks.command import run_command
from benchmarks.data.generated import power_law_edges
from sparsetc import AutoClassifier, PoissonClassifier, WeightedGraph

DRAWS = range(100, 110)
SHARES = (0.001, 0.01, 0.1)
HELD_OUT = ("polblogs", "football", "polbooks", "serengeti-foodweb", "adjnoun")
LABELS_PER_CLASS = (1, 3)  # on average
NODES, EDGES = 2_000_000, 20_000_000


def graphs(folder: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each name, with its edges and its true classes."""
    nodes = pd.read_csv(folder / "pages-nodes.csv.gz").sort_values("id")
    edges = pd.read_csv(folder / "pages-edges.csv.gz").to_numpy()
    yield "pages", edges, pd.factorize(nodes["page_type"])[0]
    yield "power law", *power_law_edges(30_000, 300_000)
    grid = np.arange(150**2).reshape(150, 150)
    pairs = [np.c_[each[:-1].ravel(), each[1:].ravel()] for each in (grid, grid.T)]
    yield "grid", np.concatenate(pairs), (2 * (grid // 150 >= 75) + (grid % 150 >= 75)).ravel()


def contenders() -> dict[str, Callable[[Any, np.ndarray], np.ndarray]]:
    from sknetwork.classification import DiffusionClassifier, PageRankClassifier, Propagation

    def ours(kind: Any) -> Any:
        return lambda W, y: kind(random_state=0).fit(None, y, WeightedGraph(W)).transduction_

    def theirs(kind: Any) -> Any:
        return lambda W, y: kind().fit_predict(W, {row: y[row] for row in np.flatnonzero(y >= 0)})

    return {kind.__name__: ours(kind) for kind in (AutoClassifier, PoissonClassifier)} | {
        f"scikit-network {kind.__name__}": theirs(kind)
        for kind in (DiffusionClassifier, PageRankClassifier, Propagation)
    }


def drawn(truth: np.ndarray, share: float, seed: int) -> np.ndarray:
    """At random, but with a label for every class."""
    order, y = np.random.default_rng(seed).permutation(len(truth)), np.full(len(truth), -1)
    firsts = np.unique(truth[order], return_index=True)[1]
    rows = np.r_[order[firsts], np.delete(order, firsts)][: round(share * len(truth))]
    y[rows] = truth[rows]
    return y


def raced(edges: np.ndarray, truth: np.ndarray, share: float) -> dict[str, Any]:
    W = sp.csr_matrix((np.ones(len(edges)), edges.T), (len(truth), len(truth)))
    W, results = W.maximum(W.T), {}
    for contender, label in contenders().items():
        errors, seconds = [], []
        for y in (drawn(truth, share, seed) for seed in DRAWS):
            started = time.perf_counter()
            errors.append(100 * np.mean((label(W, y) != truth)[y < 0]))
            seconds.append(time.perf_counter() - started)
        figures = {"error": np.mean(errors), "seconds": np.median(seconds)}
        results[contender] = {key: round(float(value), 2) for key, value in figures.items()}
    return results


def accuracy(folder: Path) -> dict[str, Any]:
    return {
        f"{name}, {share:.1%} labelled": raced(edges, truth, share)
        for name, edges, truth in graphs(folder)
        for share in SHARES
    }


def held_out(folder: Path) -> dict[str, Any]:
    results = {}
    for name in HELD_OUT:
        truth, kinds = pd.factorize(pd.read_csv(folder / f"{name}-nodes.csv")["kind"])
        edges = pd.read_csv(folder / f"{name}-edges.csv").to_numpy()
        for count in LABELS_PER_CLASS:
            share = count * len(kinds) / len(truth)
            results[f"{name}, {count} a class"] = raced(edges, truth, share)
    return results


def size() -> dict[str, Any]:
    edges, truth = power_law_edges(NODES, EDGES)
    y, names = drawn(truth, 0.01, 0), pa.array([f"user{node}" for node in range(NODES)])
    with tempfile.TemporaryDirectory() as scratch:
        nodes, links, out = (f"{scratch}/{name}.csv" for name in ("nodes", "edges", "labels"))
        csv.write_csv(pa.table({"id": names, "kind": pa.array(y, mask=y < 0)}), nodes)
        ends = {"source": names.take(edges[:, 0]), "target": names.take(edges[:, 1])}
        csv.write_csv(pa.table(ends), links)
        columns = "--label-column", "kind", "--id-column", "id"
        summary = run_command("fit", nodes, *columns, "--edges", links, "-o", out)
        error = 100 * np.mean((pd.read_csv(out)["label"] != truth)[y < 0])
    kept = {key: summary[key] for key in ("edges", "process_s", "peak_gb", "expected_error")}
    return {"power law, 20M edges": kept | {"error": round(error, 2)}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    races = {"accuracy": accuracy, "held-out": held_out}
    for name in races:
        parts.add_parser(name).add_argument("folder", type=Path)
    parts.add_parser("size")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    results = size() if arguments.part == "size" else races[arguments.part](arguments.folder)
    record.update(record.RESULTS / "graphs.json", results)
    keys = list(next(iter(results.values())))
    print(record.markdown(["", *keys], ([name, *own.values()] for name, own in results.items())))


if __name__ == "__main__":
    main()
