"""Read labels as the task says, and encode those of a number or of tags."""

import numpy as np

from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import SparsetcWarning, warn
from sparsetc._runtime.options import command, option
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data.side_files._label_values import GivenLabels, read_classes, report_look_alikes
from sparsetc.data.side_files._real_values import read_number_cells, read_tag_cells
from sparsetc.model.classes._odd_classes import combination
from sparsetc.model.numbers._targets import Numbers, warn_of_minus_ones
from sparsetc.model.real._targets import RealTargets
from sparsetc.model.tags._targets import NO_TAG, Tags, checked_tags

READERS = {"number": read_number_cells, "tags": read_tag_cells}


def read_values(
    given: GivenLabels, settings: Settings, notes: list[str], *, may_be_blank: bool = False
) -> tuple[Array, bool]:
    """As `read_classes`, for any task."""
    if settings.task == "classes":
        return read_classes(given, settings.unlabeled, notes, may_be_blank=may_be_blank)
    return READERS[settings.task](given, settings, notes), False


def count_columns(values: Array, settings: Settings) -> int:
    """How many columns of scores these labels make."""
    if settings.task == "number":
        return 1
    if settings.task == "classes":
        return len(set(values))
    return len(
        {tag for text in set(values) - {NO_TAG} for tag in text.split(settings.tag_separator)}
    )


def real_labels(rows: Array, y: Array, path: str, settings: Settings, needed: bool) -> RealTargets:
    """The labelled `rows` of y. Unless they are `needed`, they may be too few to fit."""
    targets: RealTargets
    if settings.task == "number":
        targets = Numbers.of(rows, y[rows].astype(float))
    else:
        targets = Tags.of_texts(rows, y[rows], settings.tag_separator)
    if needed and not targets.can_be_fitted:
        found = (
            "no row with a tag"
            if len(rows) > 1
            else ("no labelled rows", "only one label")[len(rows)]
        )
        raise Place(path).error(f"has {found}; label some rows ({command('suggest')} chooses them)")
    return targets


def warn_of_real_labels(targets: RealTargets, n_rows: int, settings: Settings) -> None:
    if isinstance(targets, Numbers):
        return warn_of_minus_ones(targets, n_rows, f"blanks, or add {option('unlabeled', -1)}")
    assert isinstance(targets, Tags)
    checked_tags(targets)
    report_look_alikes(set(targets.classes))
    if np.max(targets.values.sum(axis=1)) == 1 and (
        example := combination(targets.classes.tolist())
    ):
        problem = (
            f"no label holds the separator {settings.tag_separator!r}, so {quoted(example)} is "
            "read as one tag"
        )
        warn(SparsetcWarning(problem, f"name the separator with {option('tag_separator')}"))
