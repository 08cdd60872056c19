"""The models that `AutoClassifier` blends."""

from collections.abc import Mapping
from typing import Any

from sparsetc.estimators._member import Recipe
from sparsetc.estimators._transductive import TransductiveClassifier
from sparsetc.regularizers._global_kernel import GlobalKernel
from sparsetc.regularizers._global_linear import GlobalLinear
from sparsetc.regularizers._laplacian import Laplacian
from sparsetc.regularizers._local_linear import LocalLinear
from sparsetc.regularizers._principal import PrincipalLocalLinear
from sparsetc.regularizers._table_kernels import RankKernel, WhitenedKernel

GLOBAL_C_UNLABELED = 1e-20  # a global model has no null vector to guard, and wide X is faster so
MOST_TABLE_COLUMNS = 256  # wider rows are text, pixels or embeddings, and cost too much to rank
TABLE_LANDMARKS = 500
MANY_LABELS = 500  # from here on, a weakly regularised kernel no longer just fits noise


def default_recipes(n_columns: int, n_labels: int) -> dict[str, Recipe]:
    """The first is the one to trust when the labels cannot tell."""
    local: dict[str, Any] = {
        "local-linear": LocalLinear(),
        "laplacian": Laplacian(5, neighborhood="directed"),
    }
    if n_columns > PrincipalLocalLinear().n_components:
        local["principal-local-linear"] = PrincipalLocalLinear()
    whole: dict[str, Any] = {f"global-linear-{reg:g}": GlobalLinear(reg) for reg in (0.1, 1e-4)}
    strengths = (0.1, 0.01) if n_labels < MANY_LABELS else (0.01, 1e-3, 1e-4)
    for reg in strengths:
        whole[f"global-kernel-{reg:g}"] = GlobalKernel(reg)
    for reg in strengths[1:] if n_columns <= MOST_TABLE_COLUMNS else ():
        whole[f"rank-kernel-{reg:g}"] = RankKernel(reg, n_components=TABLE_LANDMARKS)
        whole[f"whitened-kernel-{reg:g}"] = WhitenedKernel(reg, n_components=TABLE_LANDMARKS)
    return {name: Recipe(model) for name, model in local.items()} | {
        name: Recipe(model, C_unlabeled=GLOBAL_C_UNLABELED) for name, model in whole.items()
    }


def given_recipes(candidates: Any) -> dict[str, Recipe]:
    if isinstance(candidates, list | tuple):
        names = [" ".join(repr(candidate).split()) for candidate in candidates]
        unique = (f"{name} #{i}" if names.count(name) > 1 else name for i, name in enumerate(names))
        candidates = dict(zip(unique, candidates, strict=True))
    if not isinstance(candidates, Mapping) or not candidates:
        raise ValueError(
            "candidates must be None, or a non-empty list or dict of regularizers or "
            f"TransductiveClassifiers; got {candidates!r}"
        )
    return {str(name): _recipe(candidate) for name, candidate in candidates.items()}


def _recipe(candidate: Any) -> Recipe:
    is_model = isinstance(candidate, TransductiveClassifier)
    return (candidate if is_model else TransductiveClassifier(candidate))._recipes()["model"]
