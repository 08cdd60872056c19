"""Import a library that only an extra installs."""

from importlib import import_module
from typing import Any


def optional(module: str, extra: str, work: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{work} needs {error.name}; run: pip install 'sparsetc[{extra}]'", name=error.name
        ) from error
