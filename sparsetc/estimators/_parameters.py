"""Checks of the parameters that describe one model."""

from typing import Any

from sklearn.base import clone

from sparsetc._runtime.checks import check_choice, check_count, check_positive, is_auto
from sparsetc.linalg._system import SOLVERS, Settings
from sparsetc.model._member import AnyRegularizer
from sparsetc.regularizers._base import Regularizer


def checked_settings(solver: Any, tol: Any, max_iter: Any) -> Settings:
    return Settings(
        check_choice("solver", solver, SOLVERS),
        None if is_auto(tol) else check_positive("tol, unless it is 'auto',", tol),
        None if max_iter is None else check_count("max_iter", max_iter),
    )


def checked_regularizer(regularizer: Any) -> AnyRegularizer:
    """A copy where it has parameters, so that changing them leaves a fitted model alone."""
    whole = hasattr(regularizer, "n_neighbors") and callable(getattr(regularizer, "penalty", None))
    if not whole or isinstance(regularizer, type):
        raise TypeError(
            "regularizer must be an object with n_neighbors and penalty(X, graph), such as "
            f"sparsetc.regularizers.LocalLinear(); got {regularizer!r}"
        )
    if isinstance(regularizer, Regularizer):
        regularizer.check_parameters()
    elif regularizer.n_neighbors:
        check_count("n_neighbors", regularizer.n_neighbors)
    return clone(regularizer) if hasattr(regularizer, "get_params") else regularizer
