"""One contender on one workload: python -m benchmarks.speed.child CONTENDER FOLDER"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from benchmarks.speed.contenders import CONTENDERS


def peak_gigabytes() -> float:
    """Of this process alone. On Linux, getrusage would count the parent's size at the fork."""
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def main(contender: str, folder: Path) -> None:
    X = (
        np.load(folder / "X.npy", "r")
        if (folder / "X.npy").exists()
        else sp.load_npz(folder / "X.npz")
    )
    if not sp.issparse(X) and X.dtype.itemsize > 2:  # only narrow types stay mapped
        X = np.array(X)
    y, (search, solve) = np.load(folder / "y.npy"), CONTENDERS[contender]
    record: dict[str, float] = {}

    def note(**values: float) -> None:
        """Written at once, so that a run that is stopped keeps its first stage."""
        record.update(values, peak_gb=round(peak_gigabytes(), 2))
        (folder / "record.json").write_text(json.dumps(record))

    started = time.perf_counter()
    if "+" in contender:  # as for sparsetc, outside the solve's time
        import sparsetc.regularizers  # noqa: F401
    graph, neighbors = search(X)
    note(graph_s=round(time.perf_counter() - started, 2))
    if len(neighbors):
        np.save(folder / "neighbors.npy", neighbors[np.load(folder / "queries.npy")])

    if solve is None:
        return
    started = time.perf_counter()
    labels = solve(X, y, graph)
    note(solve_s=round(time.perf_counter() - started, 2))
    np.save(folder / "labels.npy", labels)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
