"""Shorten the imports, which take most of a small job's time."""

import gc
import sys
from importlib import import_module
from types import ModuleType


def imported(name: str) -> ModuleType:
    """The module. Our dependencies keep the many objects that they make, so none are searched."""
    if name in sys.modules or not gc.isenabled() or gc.get_freeze_count():
        return import_module(name)
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.unfreeze()  # they are now in the oldest generation
        gc.enable()
