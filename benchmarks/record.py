"""Results as JSON, with the machine that gave them, and as Markdown tables."""

import json
import os
import platform
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import psutil

RESULTS = Path(__file__).parent / "results"
PACKAGES = (
    *("numpy", "scipy", "numba", "scikit-learn", "pyamg", "pynndescent"),
    *("graphlearning", "scikit-network", "faiss-cpu", "pipnn", "scikit-activeml", "catboost"),
)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def machine() -> dict[str, Any]:
    import sparsetc

    versions = {"python": platform.python_version(), "sparsetc": sparsetc.__version__}
    for name in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    processor = platform.processor()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line for line in lines if "model name" in line).split(": ")[1]
    memory = round(psutil.virtual_memory().total / 1e9)
    return {
        "processor": processor,
        "cores": os.cpu_count(),
        "memory_gb": memory,
        "versions": versions,
    }


def _saved(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text()) if path.exists() else {"results": {}}


def recorded(path: Path) -> dict[str, Any]:
    return _saved(path)["results"]


def update(path: Path, results: dict[str, Any]) -> dict[str, Any]:
    """Replace these entries of the file, and return all of its entries.

    Those that another machine gave keep its description, under `measured_elsewhere`.
    """
    saved, here = _saved(path), machine()
    earlier = saved.get("measured_elsewhere", {})
    kept = (name for name in saved["results"] if name not in results)
    origins = {name: earlier.get(name, saved["machine"]) for name in kept}
    elsewhere = {name: origin for name, origin in origins.items() if origin != here}
    entries = saved["results"] | results
    content = {"machine": here, "results": entries, "measured_elsewhere": elsewhere}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1) + "\n")
    return entries


def markdown(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
