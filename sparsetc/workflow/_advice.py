"""Cures for the estimators' warnings, in terms of the options that a job has."""

from sparsetc._runtime import notices
from sparsetc._runtime.options import option


def advice() -> dict[type, str | None]:
    marker = (
        f"name it with {option('unlabeled')} if it marks those, or add {option('unlabeled', '')} "
        "if not"
    )
    units = f"if the columns are in different units, scale them with {option('scale', 'standard')}"
    return {
        notices.NotConvergedWarning: f"try another {option('method')}",
        notices.PlaceholderWarning: marker,
        notices.PoorRecallWarning: "reduce the columns first, for instance by PCA",
        notices.UnequalUnitsWarning: units,
        notices.UnreachedRowsWarning: "see the column 'reached', and label some of them",
        notices.UntrustedLeaveOneOutWarning: "the expected error counts them as wrong",
        notices.WeakGraphWarning: f"try {option('method', 'auto')}",
    }
