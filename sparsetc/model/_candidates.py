"""The models that `AutoClassifier` blends."""

from sparsetc.model._member import AnyRegularizer, Recipe
from sparsetc.regularizers._global_kernel import GlobalKernel
from sparsetc.regularizers._global_linear import GlobalLinear
from sparsetc.regularizers._laplacian import Laplacian
from sparsetc.regularizers._local_linear import LocalLinear
from sparsetc.regularizers._principal import PrincipalLocalLinear
from sparsetc.regularizers._table_kernels import RankKernel, WhitenedKernel

GLOBAL_C_UNLABELED = 1e-20  # a global model has no null vector to guard, and wide X is faster so
MOST_TABLE_COLUMNS = 256  # wider rows are text, pixels or embeddings, and cost too much to rank
TABLE_LANDMARKS = 500  # a quarter of the plain kernel's most, since two more families pay for them
MANY_LABELS = 500  # from here on, a weakly regularised kernel no longer just fits noise


def default_recipes(n_columns: int, n_labels: int) -> dict[str, Recipe]:
    """The first is the one to trust when the labels cannot tell."""
    local: dict[str, AnyRegularizer] = {
        "local-linear": LocalLinear(),
        "laplacian": Laplacian(5, neighborhood="directed"),
    }
    if n_columns > PrincipalLocalLinear().n_components:
        local["principal-local-linear"] = PrincipalLocalLinear()
    whole: dict[str, AnyRegularizer] = {
        f"global-linear-{reg:g}": GlobalLinear(reg) for reg in (0.1, 1e-4)
    }
    strengths = (0.1, 0.01) if n_labels < MANY_LABELS else (0.01, 1e-3, 1e-4)
    for reg in strengths:
        whole[f"global-kernel-{reg:g}"] = GlobalKernel(reg)
    for reg in strengths[1:] if n_columns <= MOST_TABLE_COLUMNS else ():
        whole[f"rank-kernel-{reg:g}"] = RankKernel(reg, n_components=TABLE_LANDMARKS)
        whole[f"whitened-kernel-{reg:g}"] = WhitenedKernel(reg, n_components=TABLE_LANDMARKS)
    return {name: Recipe(model) for name, model in local.items()} | {
        name: Recipe(model, C_unlabeled=GLOBAL_C_UNLABELED) for name, model in whole.items()
    }
