"""The texts of the two text examples: SciPy's docstrings, with their subpackages as classes.

They are the work of the SciPy developers, and are read from the installed package.
"""

import argparse
import inspect
from importlib import import_module

import numpy as np
from numpy.typing import NDArray

TOPICS = ("linalg", "ndimage", "optimize", "signal", "stats")
LABELS_PER_TOPIC = 5
WORDS = 100


def load_texts() -> tuple[list[str], NDArray[np.str_], list[str | None]]:
    """The texts, each one's true topic, and the same topics with all but a few hidden."""
    parser = argparse.ArgumentParser(description="Sort SciPy's docstrings by subpackage.")
    parser.add_argument("--rows", type=int, default=1000, help="use at most this many texts")
    per_topic = parser.parse_args().rows // len(TOPICS)

    generator = np.random.default_rng(0)
    texts: list[str] = []
    truth: list[str] = []
    y: list[str | None] = []
    for topic in TOPICS:
        chosen = generator.permutation(openings(topic))[:per_topic].tolist()
        texts += chosen
        truth += [topic] * len(chosen)
        y += [topic if position < LABELS_PER_TOPIC else None for position in range(len(chosen))]
    return texts, np.array(truth), y


def openings(topic: str) -> list[str]:
    """The start of each function's docstring. Its examples would give the subpackage away."""
    functions = inspect.getmembers(import_module(f"scipy.{topic}"), inspect.isfunction)
    docstrings = (inspect.getdoc(function) or "" for _, function in functions)
    words = (text.split("Examples\n")[0].replace(topic, "").split() for text in docstrings)
    return sorted({" ".join(text[:WORDS]) for text in words if text})
