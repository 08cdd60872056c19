"""python -m benchmarks.labellers PART --sets FOLDER"""

import argparse
import warnings
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.labellers.asking import asking
from benchmarks.labellers.certificates import CASES, certificates
from benchmarks.labellers.estimates import dependent_labels, selected_labels
from benchmarks.labellers.finding import finding
from benchmarks.labellers.sets import SETS, UNSEEN
from benchmarks.record import RESULTS, markdown, update

# Each part's function, and the sets and draws that it is run on.
PARTS: dict[str, tuple[Callable[..., dict[str, Any]], list[tuple[str, Any]]]] = {
    "dependent": (dependent_labels, [*product(SETS, (10, 11, 12))]),
    "selected": (selected_labels, [*product(SETS, (10, 11, 12, 13))]),
    "certificates": (certificates, [*product(["satimage"], CASES)]),
    "finding": (finding, [*product(SETS, (10, 11, 12))]),
    "asking": (asking, [*product(["banking77"], (1, 2, 3)), *product(("mnist5k", *UNSEEN), [1])]),
}


def _records(part: str, folder: Path, name: str, draw: Any) -> list[dict[str, Any]]:
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        found = PARTS[part][0](folder, name, draw)
    if isinstance(next(iter(found.values())), dict):
        group = "unseen sets" if name in UNSEEN else "vector sets"
        cases = {f"{case}; {group}": own for case, own in found.items()}
    else:
        cases = {draw if isinstance(draw, str) else name: found}
    return [
        {"case": case, "set": name, "draw": draw} | {k: round(float(v), 2) for k, v in own.items()}
        for case, own in cases.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--sets", type=Path, required=True, help="see docs/accuracy.md")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    part = arguments.part
    jobs = (delayed(_records)(part, arguments.sets, *each) for each in PARTS[part][1])
    records = [record for own in Parallel(arguments.jobs)(jobs) for record in own]
    update(RESULTS / "labellers.json", {part: records})
    means = pd.DataFrame(records).drop(columns=["set", "draw"]).groupby("case", sort=False).mean()
    print(markdown(["case", *means], means.round(1).itertuples()))


if __name__ == "__main__":
    main()
