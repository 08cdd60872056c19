"""The error with no options, against logistic regression."""

import gettext
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.data.real import drawn_labels
from sparsetc import Labeler
from sparsetc.estimators._base import fit_of

DRAWS, TEXT_LABELS, MOST_TEXTS = range(5), 200, 4000
PEER_C = (1.0, 10.0, 100.0)
PROGRAMS, SHORTEST_MESSAGE = ("sw", "sc", "sd", "dba", "chart"), 12


def _errors(
    job: Labeler, names: Any, budget: int, features: Callable[[], Any], peer_C: tuple[float, ...]
) -> dict[str, float]:
    """The peer's is that of its best C, picked by the truth."""
    truth, ours, theirs = np.unique(names, return_inverse=True)[1], [], []
    for seed in DRAWS:
        y = drawn_labels(truth, budget, seed)
        job.add_labels({row: None if code < 0 else code for row, code in enumerate(y)})
        ours.append(np.mean((job.results()["label"] != truth)[y < 0]))
        X, known, free = features(), np.flatnonzero(y >= 0), np.flatnonzero(y < 0)
        peers = (LogisticRegression(C=C, max_iter=1000).fit(X[known], y[known]) for C in peer_C)
        theirs.append([np.mean(each.predict(X[free]) != truth[free]) for each in peers])
    own, peer = 100 * float(np.mean(ours)), 100 * float(np.mean(theirs, axis=0).min())
    return {"sparsetc": round(own, 2), "peer": round(peer, 2), "ratio": round(own / peer, 3)}


def pictures(folder: Path) -> dict[str, Any]:
    files = sorted(folder.glob("*/*"))
    job, names = (
        Labeler(pd.DataFrame({"file": map(str, files)}), image="file"),
        [each.parent.name for each in files],
    )
    return {
        f"{folder.name}, {count} a class": _errors(
            job, names, count, lambda: fit_of(job.model).space.X, (100.0,)
        )
        for count in (1, 3)
    }


def _of_texts(texts: list[str], names: list[str], **vectorizing: Any) -> dict[str, float]:
    table = pd.DataFrame({"text": texts, "name": names}).drop_duplicates("text")
    table = table.sample(min(len(table), MOST_TEXTS), random_state=0).reset_index(drop=True)
    X = TfidfVectorizer(sublinear_tf=True, **vectorizing).fit_transform(table["text"])
    job = Labeler(table[["text"]], text="text")
    return _errors(job, table["name"], TEXT_LABELS, lambda: X, PEER_C)


def long_texts(folder: Path) -> dict[str, Any]:
    files = sorted(folder.glob("*/*.txt"))
    texts = [each.read_text("utf-8", "replace") for each in files]
    return {folder.name: _of_texts(texts, [each.parent.name for each in files])}


def language(folder: Path) -> dict[str, Any]:
    """A folder with a file of lines for each class, or of LibreOffice's translated messages."""
    lines = {
        each.stem: each.read_text("utf-8").splitlines() for each in sorted(folder.glob("*.txt"))
    }
    for program in PROGRAMS if not lines else ():
        with open(folder / "LC_MESSAGES" / f"{program}.mo", "rb") as file:
            messages = vars(gettext.GNUTranslations(file))["_catalog"].values()
        lines[program] = [
            each for each in messages if len(each) >= SHORTEST_MESSAGE and not each.isascii()
        ]
    texts, names = zip(*((text, name) for name, own in lines.items() for text in own), strict=True)
    return {folder.name: _of_texts(list(texts), list(names), analyzer="char", ngram_range=(1, 2))}
