"""The accuracy results as Markdown, and Table 1 as a plot."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import ttest_rel

from benchmarks.accuracy.peers import PEERS
from benchmarks.accuracy.protocol import METHODS
from benchmarks.data.other_sets import UNSEEN
from benchmarks.data.real import MOST_PER_CLASS, TABLES
from benchmarks.data.table1 import BOOK
from benchmarks.record import markdown

Errors = dict[str, dict[str, list[float]]]

SIGNIFICANCE = 0.01
PAPER = {  # mean errors in the paper's Table 1, in the order of METHODS
    "g241c": (39.0, 45.0, 41.5, 21.4),
    "g241d": (36.1, 43.3, 40.2, 22.5),
    "Digit1": (3.0, 2.9, 2.5, 2.6),
    "USPS": (7.1, 4.6, 4.7, 3.7),
    "COIL": (11.1, 10.7, 13.6, 12.0),
    "BCI": (47.6, 47.2, 44.2, 31.2),
    "Text": (29.3, 23.6, 50.1, 24.2),
    "Banana": (14.3, 14.2, 17.1, 12.8),
    "Diabetis": (32.8, 31.9, 33.3, 27.6),
    "German": (31.8, 30.8, 33.7, 30.0),
    "Image": (14.4, 14.3, 18.7, 12.1),
    "Ringnorm": (19.1, 9.7, 11.9, 10.3),
    "Splice": (37.5, 36.0, 39.4, 27.3),
    "Twonorm": (4.2, 4.1, 7.5, 3.4),
    "Waveform": (17.1, 16.9, 19.0, 13.5),
}


def _mean(results: Errors, method: str, names: Any) -> float:
    return float(np.mean([np.mean(results[name][method]) for name in names]))


def _ties_best(errors: dict[str, list[float]], method: str) -> bool:
    """Whether a paired t-test fails to put the method behind the best one."""
    best = min(errors.values(), key=np.mean)
    return errors[method] == best or ttest_rel(errors[method], best).pvalue >= SIGNIFICANCE


def _cell(errors: dict[str, list[float]], method: str) -> str:
    text = f"{np.mean(errors[method]):.1f} ± {np.std(errors[method], ddof=1):.1f}"
    return f"**{text}**" if _ties_best(errors, method) else text


def protocol_table(results: Errors) -> str:
    rows = [
        [
            name,
            *(
                f"{_cell(errors, m)} ({paper})"
                for m, paper in zip(METHODS, PAPER[name], strict=True)
            ),
        ]
        for name, errors in results.items()
    ]
    for title, names in (("mean of the first seven", BOOK), ("mean of all", PAPER)):
        papers = np.mean([PAPER[name] for name in names], axis=0)
        means = (
            f"{_mean(results, m, names):.1f} ({p:.1f})"
            for m, p in zip(METHODS, papers, strict=True)
        )
        rows.append([title, *means])
    return markdown(["set", *METHODS], rows)


def defaults_table(results: Errors) -> str:
    methods = ["Auto", *PEERS]
    rows = [[name, *(_cell(errors, m) for m in methods)] for name, errors in results.items()]
    groups = {"mean of the last eight": UNSEEN} if set(UNSEEN) <= set(results) else {}
    for title, names in (groups | {"mean of all": tuple(results)}).items():
        rows.append([title, *(f"{_mean(results, m, names):.1f}" for m in methods)])
    return markdown(["set", *methods], rows)


def fashion_table(results: Errors) -> str:
    columns = list(next(iter(results.values())))
    rows = [
        [name, *(f"{np.mean(errors[c]):.{3 if 'ECE' in c else 1}f}" for c in columns)]
        for name, errors in results.items()
    ]
    return markdown(["labels", *columns], rows)


def real_table(results: Errors) -> str:
    """Each case's best peer is picked by the truth, which no user could do."""
    rows, pairs = [], defaultdict(list)
    for name, errors in results.items():
        for budget in dict.fromkeys(key.split("/")[0] for key in errors):
            means = {
                key.split("/")[1]: float(np.mean(draws))
                for key, draws in errors.items()
                if key.startswith(f"{budget}/")
            }
            ours = means.pop("Auto")
            best = min(means, key=means.__getitem__)
            pairs["tables" if name in TABLES else "vectors"].append((ours, means[best]))
            labels = f"{budget} a class" if int(budget) <= MOST_PER_CLASS else f"{int(budget):,}"
            rows.append([name, labels, f"{ours:.1f}", f"{means[best]:.1f}", best])
    for kind, cases in pairs.items():
        ours, theirs = np.mean(cases, axis=0)
        rows.append(
            [f"mean of {kind}", "", f"{ours:.1f}", f"{theirs:.1f}", f"ratio {ours / theirs:.2f}"]
        )
    return markdown(["set", "labels", "Auto", "best peer", ""], rows)


def plot_table1(protocol: Errors, defaults: Errors, path: Path) -> None:
    from matplotlib.figure import Figure

    series: dict[str, tuple[str, list]] = {
        "LL-Reg, in the paper": ("x", [PAPER[name][-1] for name in PAPER]),
        "LL-Reg, here": ("s", [np.mean(protocol[name]["LL"]) for name in PAPER]),
        "the best peer on each set": (
            "^",
            [min(np.mean(defaults[n][p]) for p in PEERS) for n in PAPER],
        ),
        "AutoClassifier()": ("o", [np.mean(defaults[name]["Auto"]) for name in PAPER]),
    }
    figure = Figure(figsize=(7, 5), layout="constrained")
    axes = figure.subplots()
    for label, (marker, errors) in series.items():
        axes.plot(errors, list(PAPER), marker, label=label, alpha=0.8)
    axes.set(xlabel="error on the unlabelled rows (%)", xlim=(0, None))
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)
