"""The commands on a file of text: python -m benchmarks.text_rounds FILE [--cache DIR]

FILE is a CSV of texts and their classes, in that order. Rows of the class "oos" are not scored.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.record import RESULTS, update

REPEATS = 3


def measure(source: Path, folder: Path, cache: Path) -> dict[str, float]:
    texts, truth = (column for _, column in pd.read_csv(source).items())
    texts.rename("text").to_csv(folder / "texts.csv", index=False)
    pd.Series(sorted(set(truth) - {"oos"}), name="label").to_csv(folder / "names.csv", index=False)

    def run(line: str) -> float:
        command, *options = line.split()
        data = ["texts.csv", "--text-column", "text", "--cache", str(cache)]
        started = time.perf_counter()
        arguments = [sys.executable, "-m", "sparsetc", command, *data, *options]
        subprocess.run(arguments, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - started

    def answer(name: str) -> None:
        rows = pd.read_csv(folder / name)
        rows.assign(label=truth[rows["row"]].to_numpy()).to_csv(folder / name, index=False)

    def error(options: str) -> float:
        run(f"fit {options} -o labels.csv")
        labels = pd.read_csv(folder / "labels.csv")
        return 100 * (labels["label"] != truth)[labels["given"].isna() & (truth != "oos")].mean()

    run("suggest -n 200 -o round1.csv")
    answer("round1.csv")
    second = "suggest --labels round1.csv -n 50 -o round2.csv --method"
    turns = [[run(f"{second} {m}") for m in ("laplacian", "auto")] for _ in range(REPEATS + 1)]
    laplacian, auto = np.median(turns[1:], axis=0)  # the first turn caches the graphs
    answer("round2.csv")
    rounds = "--labels round1.csv --labels round2.csv"
    return {
        "round_s": auto,
        "laplacian_round_s": laplacian,
        "error_of_names": error("--classes names.csv"),
        "error_of_two_rounds": error(rounds),
        "error_of_both": error(f"{rounds} --classes names.csv"),
        "error_of_two_rounds_tfidf": error(f"{rounds} --encoder tfidf"),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--cache", type=Path, help="keeps the vectors between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        figures = measure(options.file, Path(name), (options.cache or Path(name, "c")).resolve())
    print(update(RESULTS / "text.json", {options.file.name.split(".")[0]: figures}))
