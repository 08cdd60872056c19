"""Time a call, keep results by case, and show them as tables and figures."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
Results = dict[str, Any]

ROOT = Path(__file__).parents[2]


def timed(call: Callable[[], T]) -> tuple[T, float]:
    started = time.perf_counter()
    return call(), time.perf_counter() - started


def load(experiment: str) -> Results:
    path = _path(experiment)
    return json.loads(path.read_text()) if path.exists() else {}


def save(experiment: str, case: str, result: Any) -> None:
    rounded = json.loads(json.dumps(result), parse_float=lambda text: float(f"{float(text):.4g}"))
    cases = load(experiment) | {case: rounded}
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(value)}" for name, value in cases.items())
    _path(experiment).parent.mkdir(exist_ok=True)
    _path(experiment).write_text(f"{{\n{lines}\n}}\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")


def save_figure(figure: Any, name: str) -> None:
    path = ROOT / "docs" / "images" / f"kernel-{name}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)
    print(f"drew {path.relative_to(ROOT)}")


def _path(experiment: str) -> Path:
    return ROOT / "benchmarks" / "results" / f"kernel-check-{experiment}.json"
