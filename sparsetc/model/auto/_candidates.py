"""The default's candidates, by task. A new one is a module of `predictors`, and a row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sparsetc.model._space import NO_VIEW, Space
from sparsetc.model._targets import Targets
from sparsetc.model.auto._spec import Candidate, CandidateSpec, Cost, Trial, singly
from sparsetc.model.predictors._centred_solve import fit_centred_solve
from sparsetc.model.predictors._discriminant import fit_self_trained
from sparsetc.model.predictors._forest import fit_forest
from sparsetc.model.predictors._kernel_ridge import Kernel, fit_kernel_ridge
from sparsetc.model.predictors._mixture import fit_mixture
from sparsetc.model.predictors._real_solve import fit_edge_solve, fit_real_solve
from sparsetc.model.predictors._recipe import Recipe
from sparsetc.model.predictors._regression_trees import fit_boosted_trees, fit_extra_trees
from sparsetc.model.predictors._relevance import fit_relevant_ranks
from sparsetc.model.predictors._relevant_kernels import RANKS, fit_relevant_kernels
from sparsetc.model.predictors._spreading import Spread, fit_spreads
from sparsetc.model.predictors._training import MOST_JUDGED, Training
from sparsetc.model.predictors._trees import fit_boosting
from sparsetc.model.representations._representations import Representations as Seen
from sparsetc.regularizers._laplacian import Laplacian
from sparsetc.regularizers._local_linear import LocalLinear

SMOOTHED_REACH = 800  # rows for each label; beyond it, only a solve carries the labels far enough
MOST_SCALED_COLUMNS = 5000  # wider rows are words, of which no few decide
RANKS_SHARE = 0.3  # distances between ranks take four times as long as products
FEW_NUMBERS = 300  # with more, a trial on some rows shows whether a solve helps
DENSE_LABELS = 0.05  # of the rows; most then have a label among their neighbours

KERNEL = Cost(Trial.FEW_LABELS_FIRST, effort=1, is_shared=True)
MIXTURE = Cost(Trial.FEW_LABELS, effort=2)
SELF_TRAINED = Cost(Trial.FEW_LABELS_FIRST)
FOREST = Cost(Trial.AFTER_SCOUT, least_share=0.3, effort=3)
BOOSTING = replace(FOREST, effort=4)
RELEVANCE = Cost(Trial.FEW_LABELS_FIRST, least_share=0.15, effort=5)
TREES = Cost(Trial.FEW_LABELS_FIRST, least_share=0.2, effort=3)
REAL_RANKS = replace(KERNEL, least_share=RANKS_SHARE)
SCALED = Cost(Trial.FEW_LABELS_FIRST, effort=5)
EDGE_KERNEL = Cost(Trial.IN_FULL, effort=1)
WALK = Cost(Trial.IN_FULL)
SOLVE = Cost(Trial.FEW_ROWS_FIRST)

LOCAL_LINEAR, LAPLACIAN = Recipe(LocalLinear()), Recipe(Laplacian(5, neighborhood="directed"))


def _any_rows(space: Space, _: Targets) -> bool:
    return space.X is not None


def _few_columns(space: Space, _: Targets) -> bool:
    return space.X is not None and space.X.shape[1] <= MOST_SCALED_COLUMNS


def _core(space: Space, _: Targets) -> bool:
    """Whether most rows are yet to come, as new ones."""
    return space.core is not None


def _edges(space: Space, _: Targets) -> bool:
    return space.X is None or space.network is not None


def _rows_and_edges(space: Space, _: Targets) -> bool:
    return space.X is not None and space.network is not None


def _labels_are_dense(space: Space, labels: Targets) -> bool:
    """Whether most rows have a label nearby, though the trial sees too few labels to show that."""
    n_labels = len(labels.rows)
    return (
        space.X is not None and n_labels > MOST_JUDGED and n_labels >= DENSE_LABELS * space.n_rows
    )


def _labels_are_sparse(space: Space, labels: Targets) -> bool:
    """Whether labels must travel farther than a trial on a sample can show.

    A core counts too, since a solve on it costs little beside labelling all the other rows.
    """
    is_far = space.core is not None or space.n_rows > SMOOTHED_REACH * len(labels.rows)
    return is_far and not _labels_are_dense(space, labels)


def _only_a_solve_reaches(space: Space, labels: Targets) -> bool:
    """One column is tried on far more rows than many are."""
    is_shown = labels.n_columns == 1 and len(labels.rows) > FEW_NUMBERS
    return _labels_are_sparse(space, labels) and not is_shown


def _kernel(
    name: str, prior: float, reads: Any, kernel: Kernel, takes: Any = _any_rows, cost: Cost = KERNEL
) -> CandidateSpec:
    return CandidateSpec(name, prior, cost, takes, fit_kernel_ridge, reads, kernel)


def _edge_kernel(name: str, reads: Any, ridge: float, takes: Any) -> CandidateSpec:
    kernel = Kernel("exponential", ridge)
    return _kernel(name, 1.0, lambda seen: reads(seen.along_edges), kernel, takes, EDGE_KERNEL)


def _spread(name: str, prior: float, way: Spread) -> CandidateSpec:
    return CandidateSpec(name, prior, WALK, _edges, fit_spreads, options=way)


def _solve(
    name: str,
    prior: float,
    recipe: Recipe,
    takes: Any,
    is_required: Any,
    fit: Any = fit_centred_solve,
) -> CandidateSpec:
    def prepare(training: Training, recipe: Recipe) -> object:
        return training.graph_solve(recipe).system

    build = singly(fit)
    return CandidateSpec(name, prior, SOLVE, takes, build, None, recipe, is_required, prepare)


def _kernels(
    name: str, prior: float, reads: Any, shape: str, *ridges: float
) -> list[CandidateSpec]:
    return [_kernel(f"{name}-{ridge:g}", prior, reads, Kernel(shape, ridge)) for ridge in ridges]


def _relevant(name: str, shape: str) -> CandidateSpec:
    cost = replace(SCALED, least_share=RANKS_SHARE) if shape == RANKS else SCALED
    return CandidateSpec(name, 0.5, cost, _few_columns, fit_relevant_kernels, None, shape)


# The priors favour the candidates that draw on the unlabelled rows.
ON_ROWS = (
    _kernel("linear", 0.06, Seen.plain, Kernel("linear", 0.1)),
    _kernel("gaussian", 0.2, Seen.plain, Kernel("gaussian", 0.01)),
    _kernel("whitened", 0.03, Seen.whitened, Kernel("gaussian", 0.1)),
    _kernel("leading", 0.03, Seen.leading, Kernel("exponential", 0.5)),
    _kernel("rank", 0.2, Seen.ranked, Kernel("exponential", 0.1)),
    # It serves where no candidate earns its cost.
    FALLBACK := _kernel("smoothed", 0.6, Seen.smoothed, Kernel("exponential", 0.03)),
    # The solves are favoured where their classes cut fewer edges than this one's.
    REFERENCE := _kernel("diffused", 1.3, Seen.diffused, Kernel("exponential", 0.03)),
    CandidateSpec("mixture", 1.0, MIXTURE, _any_rows, singly(fit_mixture), Seen.diffused),
    CandidateSpec(
        "self-trained", 1.0, SELF_TRAINED, _core, singly(fit_self_trained), Seen.whitened
    ),
    CandidateSpec("forest", 0.4, FOREST, _any_rows, singly(fit_forest)),
    SCOUT := CandidateSpec("relevant-ranks", 0.4, RELEVANCE, _any_rows, singly(fit_relevant_ranks)),
    CandidateSpec("boosting", 0.1, BOOSTING, _any_rows, singly(fit_boosting), Seen.ranked),
    _edge_kernel("edges-smoothed", Seen.smoothed, 0.03, _rows_and_edges),
    _edge_kernel("edges-diffused", Seen.diffused, 0.03, _rows_and_edges),
    # With fewer labels it earns nothing beside the others.
    _solve("local-linear", 0.1, LOCAL_LINEAR, _labels_are_dense, _labels_are_dense),
    _solve("laplacian", 0.2, LAPLACIAN, _any_rows, _labels_are_sparse),
)
ON_EDGES = (
    _spread("near-spread", 0.2, Spread.NEAR),
    _spread("far-spread", 0.5, Spread.FAR),
    _spread("settled", 1.0, Spread.SETTLED),
    _spread("edges-laplacian", 0.2, Spread.SOLVED),
    _edge_kernel("positions", Seen.positions, 0.3, _edges),
)

# Numbers and tags are fitted to a precision that their noise sets, so they try several ridges.
REAL_ON_ROWS = (
    *_kernels("linear", 0.3, Seen.plain, "linear", 0.01, 1),
    *_kernels("gaussian", 0.5, Seen.plain, "gaussian", 0.003, 0.03, 0.3, 1),
    *_kernels("exponential", 0.5, Seen.plain, "exponential", 0.03),
    _kernel("whitened", 0.2, Seen.whitened, Kernel("gaussian", 0.1)),
    _kernel("rank", 0.5, Seen.ranked, Kernel("exponential", 0.1), cost=REAL_RANKS),
    FALLBACK,
    _kernel("diffused", 0.5, Seen.diffused, Kernel("exponential", 0.3)),
    _edge_kernel("edges-smoothed", Seen.smoothed, 0.1, _rows_and_edges),
    _edge_kernel("edges-diffused", Seen.diffused, 0.1, _rows_and_edges),
    _solve("laplacian", 0.2, LAPLACIAN, _any_rows, _only_a_solve_reaches, fit_real_solve),
)
NUMBER_ON_ROWS = (
    *REAL_ON_ROWS,
    CandidateSpec("extra-trees", 0.5, TREES, _any_rows, singly(fit_extra_trees)),
    CandidateSpec("boosting", 0.5, TREES, _any_rows, singly(fit_boosted_trees)),
    _relevant("relevant-matern", "matern"),
    _relevant("relevant-exponential", "exponential"),
    _relevant("relevant-ranks", RANKS),
    _solve("local-linear", 0.1, LOCAL_LINEAR, _any_rows, _labels_are_dense, fit_real_solve),
)
REAL_ON_EDGES = (
    CandidateSpec(
        "edges-laplacian", 1.0, WALK, _edges, singly(fit_edge_solve), None, Recipe(Laplacian())
    ),
    _edge_kernel("positions", Seen.positions, 0.3, _edges),
)
BY_TASK = {
    "classes": (ON_ROWS, ON_EDGES),
    "number": (NUMBER_ON_ROWS, REAL_ON_EDGES),
    "tags": (REAL_ON_ROWS, REAL_ON_EDGES),
}


def candidates_for(
    space: Space, labels: Targets, hints: Sequence[CandidateSpec]
) -> list[Candidate]:
    """The rows that apply, in each view; and once, those of edges and of any hints."""
    on_rows, on_edges = BY_TASK[labels.task]
    candidates = [Candidate(view, spec) for view in space.by_view for spec in on_rows]
    candidates += [Candidate(NO_VIEW, spec) for spec in (*on_edges, *hints)]
    return [each for each in candidates if each.spec.takes(space, labels)]
