"""`leave_one_out`: eq. 24, for users."""

from dataclasses import replace
from typing import Any

from sparsetc._runtime.checks import draw_seed
from sparsetc._runtime.notices import warn
from sparsetc.estimators._base import using_any_fit
from sparsetc.model.predictors._pool import Pool
from sparsetc.selection._leave_one_out import LeaveOneOut, Request, check_request


def leave_one_out(
    model: Any, method: str = "auto", *, n_probes: int = 16, random_state: Any = None
) -> LeaveOneOut:
    """Score every labelled row as if its label were withheld, without refitting (eq. 24).

    For a number, the scores are its values and the error is their root mean square. For tags, they
    are probabilities, and the error is 1 − F1.

    Parameters
    ----------
    model : a fitted estimator other than PoissonClassifier, or a search or pipeline of one
    method : {"auto", "exact", "stochastic"}
        "exact" takes one solve for every 16 labels, unless the system is factorised.
        "stochastic" estimates every m_ii from `n_probes` columns, and then refines the rows whose
        class is in doubt. "auto" is exact where that is cheap. The default candidates of
        `AutoClassifier` were judged during the fit, so there any other method gives a warning.
    n_probes : int
    random_state : int, NumPy generator or None
        None takes the seed of the fit, so that the same model gives the same answer.

    Examples
    --------
    >>> from sparsetc import TransductiveClassifier
    >>> X, y = [[0], [1], [2], [3], [4], [5]], ["a", "a", None, None, "b", "b"]
    >>> leave_one_out(TransductiveClassifier().fit(X, y)).rows.tolist()
    [0, 1, 4, 5]
    """
    check_request(method, n_probes)
    with using_any_fit(model, "leave_one_out") as fit:
        if method != "auto" and isinstance(fit.predictor, Pool) and not fit.predictor.can_refit:
            warn(
                f"method={method!r} has no effect on the default candidates of AutoClassifier: "
                "these are the scores from its fit, in which some candidates left out a fold of "
                "the labels at a time; use TransductiveClassifier, or candidates of your own"
            )
        seed = fit.seed if random_state is None else draw_seed(random_state)
        result = fit.leave_one_out(Request(method, n_probes, seed))
        return replace(result, rows=fit.space.numbered(result.rows))
