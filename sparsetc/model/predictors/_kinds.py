"""Find a predictor's class by the `kind` under which it was saved."""

from importlib import import_module
from pkgutil import iter_modules

from sparsetc.model import predictors
from sparsetc.model.predictors._base import KINDS, Predictor


def predictor_class(kind: str) -> type[Predictor]:
    if kind not in KINDS:  # a class registers itself as its module is imported
        for module in iter_modules(predictors.__path__):
            import_module(f"{predictors.__name__}.{module.name}")
    return KINDS[kind]
