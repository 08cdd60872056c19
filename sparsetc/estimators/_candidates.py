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

GLOBAL_C_UNLABELED = 1e-20  # a global model has no null vector to guard, and wide X is faster so
PRINCIPAL = "principal-local-linear"


def default_recipes() -> dict[str, Recipe]:
    """The first is the one to trust when the labels cannot tell."""
    recipes = {
        "local-linear": Recipe(LocalLinear()),
        "laplacian": Recipe(Laplacian(5, neighborhood="directed")),
        PRINCIPAL: Recipe(PrincipalLocalLinear()),
    }
    for reg in (0.1, 1e-4):
        recipes[f"global-linear-{reg:g}"] = Recipe(
            GlobalLinear(reg), C_unlabeled=GLOBAL_C_UNLABELED
        )
    for reg in (0.01, 1e-4):
        recipes[f"global-kernel-{reg:g}"] = Recipe(
            GlobalKernel(reg), C_unlabeled=GLOBAL_C_UNLABELED
        )
    return recipes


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
