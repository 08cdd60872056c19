"""`TransductiveClassifier`: one regularizer, and one solve of eq. 3."""

from typing import Any, Self

from sparsetc._runtime.checks import check_positive, is_auto
from sparsetc._runtime.errors import InputError
from sparsetc.estimators._classifier import Classifier
from sparsetc.model._single import SingleLearner
from sparsetc.model.predictors._recipe import Recipe, checked_regularizer, checked_settings
from sparsetc.regularizers._local_linear import LocalLinear


class OneModel:
    """The parameters of eq. 3, which the classifier and the regressor share."""

    regularizer: Any
    C: float
    C_unlabeled: float | str
    solver: str
    tol: float | str
    max_iter: int | None

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. ``regularizer__reg`` and the like also work on the default."""
        nested = any(name.startswith("regularizer__") for name in params)
        if nested and params.get("regularizer", self.regularizer) is None:
            params["regularizer"] = LocalLinear()
        return super().set_params(**params)  # type: ignore[misc]

    def _recipe(self) -> Recipe:
        C, C_u = check_positive("C", self.C, infinite=True), None
        if not is_auto(self.C_unlabeled):
            C_u = check_positive("C_unlabeled, unless it is 'auto',", self.C_unlabeled, zero=True)
            if C_u > C:
                raise InputError(f"C_unlabeled={C_u:g} must not exceed C={C:g}")
        regularizer = LocalLinear() if self.regularizer is None else self.regularizer
        settings = checked_settings(self.solver, self.tol, self.max_iter)
        return Recipe(checked_regularizer(regularizer), C, C_u, settings)


class TransductiveClassifier(OneModel, Classifier):
    """Label all rows by solving (R + C) f = C y (eq. 3), one class against all.

    Parameters
    ----------
    regularizer : object, optional
        One of `sparsetc.regularizers`, or your own. None is ``LocalLinear()``.
    C : float
        The weight of a label. With a finite C, a label that its neighbours contradict can be
        overruled in `transduction_`; ``np.inf`` keeps every label.
    C_unlabeled : float or "auto"
        The pull of unlabelled rows towards zero, at most `C`. "auto" and 0 give 1e-12, and
        a little more in small groups of rows that are only each other's neighbours.
    solver : {"auto", "direct", "cg", "amg"}
        A factorisation, CG, or CG with multigrid. The global regularizers have their own solver.
    tol : float or "auto"
        A relative residual, down to 1e-10. "auto" stops once the labels have settled.
    max_iter : int, optional
        The most iterations of a solve.
    metric : {"euclidean", "cosine"}
        Under cosine, the models work on rows scaled to unit length.
    class_prior : None, "uniform", list or dict
        The share of all rows that each class has. Decisions are shifted towards it.
    unlabeled : "auto" or a value
        What marks an unlabelled row of y. "auto" is None, NaN, NA and "", or else −1.
    n_jobs : int
        Threads; −1 is all cores.
    random_state : int, NumPy generator or None
    verbose : bool or "auto"
        "auto" shows progress on long work, in a terminal or notebook.

    Attributes
    ----------
    transduction_ : array of shape (n_rows,)
        A class for every row, in y's own values.
    scores_ : array of shape (n_rows, n_classes)
        f, for targets of +1 and −1.
    label_distributions_ : array of shape (n_rows, n_classes)
        Probabilities, calibrated by leave-one-out on first use.
    reached_ : boolean array of shape (n_rows,)
        False where no label is connected to the row. It then has zero scores, and the class of
        its nearest reached row.
    classes_, converged_, n_iter_

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> y = ["low", None, None, None, None, "high"]
    >>> TransductiveClassifier().fit(X, y).transduction_.tolist()
    ['low', 'low', 'low', 'high', 'high', 'high']
    """

    def __init__(
        self,
        regularizer: Any = None,
        *,
        C: float = 10.0,
        C_unlabeled: float | str = "auto",
        solver: str = "auto",
        tol: float | str = "auto",
        max_iter: int | None = None,
        metric: str = "euclidean",
        class_prior: Any = None,
        unlabeled: Any = "auto",
        n_jobs: int | None = -1,
        random_state: Any = None,
        verbose: bool | str = "auto",
    ) -> None:
        self.regularizer = regularizer
        self.C = C
        self.C_unlabeled = C_unlabeled
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.metric = metric
        self.class_prior = class_prior
        self.unlabeled = unlabeled
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _learner(self) -> SingleLearner:
        recipe = self._recipe()
        return SingleLearner(*self._shared_parameters(), recipe)
