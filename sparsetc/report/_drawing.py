"""What the plots share: matplotlib, which is optional, and which classes to show by what name."""

from importlib import import_module
from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array

MOST_CLASSES = 20  # beyond that, neither cells nor colours can be told apart
LONGEST_NAME = 20
BLUE, GREY, RED = "#2563a8", "#b8bec6", "#b3261e"


def import_matplotlib(module: str) -> Any:
    try:
        return import_module(f"matplotlib.{module}")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "plots and reports need matplotlib; run: pip install 'sparsetc[all]'", name="matplotlib"
        ) from error


def axes_or_new(ax: Any) -> Any:
    return import_matplotlib("pyplot").subplots(layout="constrained")[1] if ax is None else ax


def largest_classes(sizes: Array) -> Array:
    return np.sort(np.argsort(-sizes, kind="stable")[:MOST_CLASSES])


def short_names(classes: Array) -> list[str]:
    """Short enough for an axis, and free of the control characters that SVG forbids."""
    names = ("".join(c if c.isprintable() else " " for c in str(name)) for name in classes)
    half = LONGEST_NAME // 2
    return [n if len(n) <= LONGEST_NAME else f"{n[:half]}…{n[1 - half :]}" for n in names]
