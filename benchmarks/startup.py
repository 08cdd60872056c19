"""Small jobs, whose time is imports and compiling: python -m benchmarks.startup"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from sklearn.datasets import load_wine

from benchmarks.record import RESULTS, update

REPEATS = 5
IMPORTS = "-c", "import sklearn.ensemble, pyarrow.csv, numba"
DEMO = "-m", "sparsetc", "demo"
FASHION = """
import numpy as np
from benchmarks.data.fashion import fashion_70k, labelled_rows
from sparsetc import AutoClassifier
X, truth = fashion_70k()
y, rows = np.full(len(X), -1), labelled_rows(truth, 100, 0)
y[rows] = truth[rows]
AutoClassifier(random_state=0).fit(X, y)
"""


def seconds(words: tuple[str, ...], cache: Path) -> float:
    environment, started = os.environ | {"NUMBA_CACHE_DIR": str(cache)}, time.perf_counter()
    subprocess.run([sys.executable, *words], env=environment, check=True, capture_output=True)
    return round(time.perf_counter() - started, 2)


def first_and_later(words: tuple[str, ...], cache: Path) -> dict[str, float]:
    """Later runs take turns with the imports of our dependencies."""
    first = seconds(words, cache)
    turns = [(seconds(words, cache), seconds(IMPORTS, cache)) for _ in range(REPEATS)]
    later, imports = map(median, zip(*turns, strict=True))
    return {"first_s": first, "later_s": later, "imports_s": imports}


def measure(folder: Path) -> dict[str, dict[str, float]]:
    table = load_wine(as_frame=True).frame.sample(200, replace=True, random_state=0)
    table["target"] = table["target"].astype("Int64").where([row < 40 for row in range(200)])
    table.to_csv(data := folder / "wines.csv", index=False)
    options = "--label-column", "target", "-o", str(folder / "labels.csv")
    jobs = {
        "demo": DEMO,
        "fit of 200 rows": ("-m", "sparsetc", "fit", str(data), *options),
        "fashion-70k": ("-c", FASHION),
    }
    return {name: first_and_later(words, folder / name) for name, words in jobs.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print(update(RESULTS / "startup.json", measure(Path(name))))
