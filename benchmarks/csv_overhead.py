"""How much longer `sparsetc fit` takes from CSV than from .npy, on Fashion-1m (50 columns).

    python -m benchmarks.csv_overhead [--method NAME] [--repeats N] [--rows N]

The target is at most a quarter more. Each job is a process of its own, timed from start to exit.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.data.fashion import fashion_1m, labelled_rows
from sparsetc.cli._main import build_parser
from sparsetc.data._dataset import read_dataset
from sparsetc.data._settings import Settings

LABELS_PER_CLASS = 100
WARM_UP_STEP = 15


def write_inputs(folder: Path, X: np.ndarray, y: np.ndarray) -> dict[str, list[str]]:
    """The same data in both formats, and the arguments that read each."""
    np.save(folder / "X.npy", X)
    np.save(folder / "y.npy", y)
    columns = {f"x{j}": np.ascontiguousarray(X[:, j]) for j in range(X.shape[1])}
    csv.write_csv(pa.table({**columns, "label": pa.array(y, mask=y < 0)}), folder / "data.csv")
    return {
        "csv": [str(folder / "data.csv"), "--label-column", "label", "--scale", "none"],
        "npy": [str(folder / "X.npy"), "--labels", str(folder / "y.npy")],
    }


def time_job(source: list[str], method: str, output: Path) -> float:
    command = [sys.executable, "-m", "sparsetc", "fit", *source, "--method", method]
    started = time.perf_counter()
    subprocess.run([*command, "-o", str(output)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def time_reading(source: list[str]) -> float:
    """The only stage that differs. It shows the cost without the noise of two whole jobs."""
    arguments = build_parser().parse_args(["fit", *source, "-o", "unused.csv"])
    started = time.perf_counter()
    read_dataset(arguments.data, Settings(arguments.label_column, arguments.labels))
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--rows", type=int, help="use only the first rows, 70,000 or more")
    arguments = parser.parse_args()

    X, truth = (part[: arguments.rows] for part in fashion_1m())
    y = np.full(len(truth), -1)
    rows = labelled_rows(truth, LABELS_PER_CLASS, seed=0)
    y[rows] = truth[rows]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # This compiles the kernels. CSV then runs first, and pays for any that are left.
        small = write_inputs(folder, X[: len(X) // WARM_UP_STEP], y[: len(X) // WARM_UP_STEP])
        time_job(small["npy"], arguments.method, folder / "npy.csv")

        sources = write_inputs(folder, X, y)
        reading = {kind: time_reading(source) for kind, source in sources.items()}
        seconds: dict[str, list[float]] = {kind: [] for kind in sources}
        for _ in range(arguments.repeats):
            for kind, source in sources.items():
                seconds[kind].append(time_job(source, arguments.method, folder / f"{kind}.csv"))
        from_csv, from_npy = (csv.read_csv(folder / f"{kind}.csv")["label"] for kind in sources)
        megabytes = (folder / "data.csv").stat().st_size / 1e6

    print(f"{len(X):,} rows, {X.shape[1]} columns, {megabytes:.0f} MB of CSV, {arguments.method}")
    for kind, times in seconds.items():
        jobs = ", ".join(f"{each:.1f} s" for each in times)
        print(f"{kind}: {jobs}; reading {reading[kind]:.1f} s")
    job = statistics.median(seconds["npy"])
    print(f"CSV adds {statistics.median(seconds['csv']) / job - 1:.1%} (target: at most 25%)")
    print(f"its reading alone adds {(reading['csv'] - reading['npy']) / job:.1%}")
    print(f"labels that agree: {np.mean(from_npy.to_numpy() == from_csv.to_numpy()):.3%}")


if __name__ == "__main__":
    main()
