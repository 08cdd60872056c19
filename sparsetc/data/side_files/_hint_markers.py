"""What means "no opinion" among the hints of a job."""

from collections.abc import Collection, Set
from dataclasses import dataclass

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._cells import listed, tidy
from sparsetc.data.side_files._label_values import NO_LABEL, spelt_value
from sparsetc.model.classes._markers import MINUS_ONE_LEFT_OUT, minus_one_abstains

MINUS_ONES = {"−1", "(1)", "1-"}  # as spreadsheets may show it beside other numbers


@dataclass(frozen=True)
class Markers:
    """What would mark a row as unlabelled abstains, unless it is a `labelled` class."""

    named: str | None
    labelled: Collection[str]
    notes: list[str]

    def classes_among(self, names: Collection[str], words: Set[str] = NO_LABEL) -> list[str]:
        values = {name: spelt_value(name) for name in names}
        if all(isinstance(values[name], int) for name in set(names) - NO_LABEL - MINUS_ONES):
            values |= dict.fromkeys(MINUS_ONES - set(self.labelled), -1)
        marks = {""} if self.named == "" else words - set(self.labelled)
        hidden = {name for name in names if name in marks}
        if self.named is not None:
            hidden |= {name for name in names if values[name] == spelt_value(tidy(self.named))}
        elif minus := {name for name in names if values[name] == -1}:
            others = {values[name] for name in names if name not in hidden}
            hidden |= minus if self._minus_one_abstains(others, bool(hidden)) else set()
        if shown := sorted(hidden - {""}):
            self.notes.append(f"{listed(shown)} among the hints means no opinion")
        return [name for name in names if name not in hidden]

    def _minus_one_abstains(self, classes: set[int | str], has_blanks: bool) -> bool:
        abstains = minus_one_abstains(classes, self.labelled)
        if self.labelled or (abstains and not has_blanks):
            return abstains
        beside = "blanks" if abstains else "+1 alone"
        warn(
            f"-1 among the hints is read as a class, since it stands beside {beside}; add "
            f"{option('unlabeled', -1)} if it means no opinion, or {option('unlabeled', '')} if not"
        )
        return False

    def opinions(self, scores: dict[str, Array]) -> dict[str, Array]:
        """The columns of scores that are classes, with NaN where a named −1 abstains."""
        classes = self.classes_among(scores, words={""})  # a heading such as NA is meant
        if self.named is None and -1 in {spelt_value(name) for name in scores.keys() - classes}:
            warn(f"{MINUS_ONE_LEFT_OUT}; add {option('unlabeled', '')} if it is a class")
        scores = {name: scores[name] for name in classes}
        if not scores or any(((own < 0) & (own != -1)).any() for own in scores.values()):
            return scores
        values = np.unique(np.concatenate(list(scores.values())))
        values = values[np.isfinite(values)]
        are_codes = -1 in values and 0 in values and not (values % 1).any()
        if are_codes and not set(scores) & set(self.labelled):
            warn(
                f"each column of the hints is read as a class, here {listed(scores)}, though they "
                "look like the votes of rules; if so, give one vote a row, in a column 'label'"
            )
        if self.named is not None and spelt_value(self.named) == -1:
            return {name: np.where(own == -1, np.nan, own) for name, own in scores.items()}
        return scores
