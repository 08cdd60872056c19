"""A text with its table, against the text alone: `python -m benchmarks.text_with_table`.

Encoding is left out of the times, and each is the least of three.
"""

import time
import warnings
from pathlib import Path

import numpy as np

from benchmarks import record
from benchmarks.data import cache
from benchmarks.data.raw import BUDGETS, SEEN, UNSEEN, RawTable, raw_table
from sparsetc import AutoClassifier, Labeler


def seconds(table: RawTable, option: str, budget: int) -> float:
    """For a fit of the X and the views that a job makes."""
    rows = table.labelled(budget, 0)
    options = {option: table.text, "cache": cache.folder() / "vectors"}
    job = Labeler(table.frame, labels=dict(zip(rows, table.truth[rows], strict=True)), **options)  # type: ignore[arg-type]
    data = job._own_job("fit").dataset(needs_labels=True)  # noqa: SLF001
    model, times = AutoClassifier(views=data.preprocessing.views, random_state=0), []
    for _ in range(3):
        started = time.perf_counter()
        model.fit(data.X, data.y)
        times.append(time.perf_counter() - started)
    return min(times)


def main() -> None:
    warnings.simplefilter("ignore")
    ratios = {}
    for name, source in (SEEN | UNSEEN).items():
        if source.text and "/" in source.name:
            table = raw_table(Path(), name)
            for budget in BUDGETS:
                both, alone = (seconds(table, option, budget) for option in ("text", "text_column"))
                ratios[f"{name}, {budget} labels"] = round(both / alone, 2)
                print(name, budget, f"{both:.1f} s against {alone:.1f} s", flush=True)
    ratios["mean"] = round(float(np.mean(list(ratios.values()))), 2)
    print(record.update(record.RESULTS / "text-with-table.json", ratios))


if __name__ == "__main__":
    main()
