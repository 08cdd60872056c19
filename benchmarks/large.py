"""More than fits in memory: `python -m benchmarks.large [fashion] [passages] [rows] [cluster]`.

`rows` needs 13 GB of disk, and half an hour.
`passages` needs NLTK's corpora; see benchmarks/data/passages.py.
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import record
from benchmarks.accuracy.supervised import kernel_ridge
from benchmarks.command import run_command
from benchmarks.data.cache import Data, folder
from benchmarks.data.fashion import fashion_1m, labelled_rows
from benchmarks.data.generated import BLOCK, mixture_blocks
from benchmarks.speed.workloads import WORKLOADS

KEPT = ("process_s", "peak_gb", "core_rows", "streaming_seconds", "expected_error", "warnings")
MILLIONS, GENERATED_LABELS, JOBS = (10, 50), 2000, 6
MOST_COLUMNS = 100  # wider rows are saved as one column of lists, as embeddings are
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

Results = Iterator[tuple[str, dict[str, Any]]]


def parquet_folder(name: str, build: Callable[[], Iterable[Data]], labelled: np.ndarray) -> Path:
    """The features, and `label`. The true classes lie beside the folder."""
    path = folder() / name
    if not path.with_suffix(".npy").exists():
        path.mkdir(exist_ok=True)
        start, truths = 0, []
        for number, (X, truth) in enumerate(build()):
            hidden = ~np.isin(np.arange(start, start := start + len(X)), labelled)
            table = pa.table(_columns(X) | {"label": pa.array(truth, mask=hidden)})
            pq.write_table(table, path / f"part-{number}.parquet", use_dictionary=False)
            truths.append(truth.astype(np.int8))
        np.save(path.with_suffix(".npy"), np.concatenate(truths))
    return path


def _columns(X: np.ndarray) -> dict[str, Any]:
    if X.shape[1] <= MOST_COLUMNS:
        return {f"x{place}": values for place, values in enumerate(X.T.copy())}
    offsets = np.arange(0, X.size + 1, X.shape[1], dtype=np.int32)
    return {"embedding": pa.ListArray.from_arrays(offsets, X.astype(np.float32).ravel())}


def _blocks(X: np.ndarray, truth: np.ndarray) -> list[Data]:
    return [(X[row : row + BLOCK], truth[row : row + BLOCK]) for row in range(0, len(X), BLOCK)]


def fashion_folder(per_class: int) -> Path:
    X, truth = fashion_1m()
    labelled = labelled_rows(truth, per_class, 0)
    return parquet_folder(f"fashion-1m-{per_class}", lambda: _blocks(X, truth), labelled)


def fitted(data: Path, *options: str) -> tuple[dict[str, Any], np.ndarray]:
    with tempfile.TemporaryDirectory(dir=folder()) as scratch:
        output = Path(scratch) / "labels.parquet"
        summary = run_command(
            "fit", data, "--label-column", "label", "--scale", "none", "-o", output, *options
        )
        table = pq.read_table(output, columns=["label", "given"])
    labels, free = table["label"].to_numpy(), table["given"].is_null().to_numpy(False)
    error = 100 * np.mean((labels != np.load(data.with_suffix(".npy")))[free])
    kept = {key: summary[key] for key in KEPT if key in summary}
    return kept | {"error": round(error, 2)}, labels


def fashion() -> Results:
    for per_class in (10, 100, 1000):
        for name, options in (("whole", ()), ("1GB", ("--max-memory", "1GB"))):
            result = fitted(fashion_folder(per_class), *options)[0]
            yield f"fashion-1m, {10 * per_class:,} labels, {name}", result


def passages() -> Results:
    workload = WORKLOADS["passages-1m"]
    X, truth = workload.build()
    labelled = workload.draw(truth, workload.n_labels, 0)
    data = parquet_folder("passages-1m-parts", lambda: _blocks(X, truth), labelled)
    wrong = np.delete(kernel_ridge(X, labelled, truth[labelled]) != truth, labelled)
    yield "passages-1m, kernel ridge", {"error": round(100 * float(wrong.mean()), 2)}
    yield "passages-1m, whole", fitted(data)[0]
    for limit in ("1GB", "2GB", "4GB"):
        yield f"passages-1m, {limit}", fitted(data, "--max-memory", limit)[0]


def rows() -> Results:
    labelled = np.arange(GENERATED_LABELS) * (10**6 * MILLIONS[0] // GENERATED_LABELS)
    for millions in MILLIONS:
        blocks = mixture_blocks(10**6 * millions)
        data = parquet_folder(f"mixture-{millions}m", blocks.__iter__, labelled)
        yield f"{millions}M rows, 8GB", fitted(data, "--max-memory", "8GB")[0]


def cluster() -> Results:
    from distributed import LocalCluster

    data, options = fashion_folder(100), ("--max-memory", "1GB")
    local = fitted(data, *options)[1]
    for count in (1, 2):
        with LocalCluster(
            n_workers=count, threads_per_worker=1, dashboard_address=None, env=ONE_THREAD
        ) as workers:
            # The first job on a worker loads its kernels.
            for job in range(1, JOBS + 1):
                result, labels = fitted(data, *options, "--scheduler", workers.scheduler_address)
                result["differing_labels"] = int(np.count_nonzero(labels != local))
                yield f"fashion-1m, {count} workers, job {job}", result


def main() -> None:
    parts = {each.__name__: each for each in (fashion, passages, rows, cluster)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    for part in parser.parse_args().parts or parts:
        for name, result in parts[part]():
            record.update(record.RESULTS / "large.json", {name: result})
            print(name, json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
