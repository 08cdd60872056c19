"""The errors to catch, and the warnings to filter.

Work that is too large raises Python's own `MemoryError`, before it starts.
"""

from sparsetc._runtime.atomic import WriteError
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.notices import (
    NotConvergedWarning,
    NovelClusterWarning,
    NumbersAsClassesWarning,
    PlaceholderWarning,
    PoorRecallWarning,
    SolvedOnCoreWarning,
    SparsetcWarning,
    UnequalUnitsWarning,
    UnreachedRowsWarning,
    UnrepresentativeLabelsWarning,
    UntrustedLeaveOneOutWarning,
    WeakGraphWarning,
    WeakModelWarning,
)

__all__ = [
    "InputError",
    "NotConvergedWarning",
    "NovelClusterWarning",
    "NumbersAsClassesWarning",
    "PlaceholderWarning",
    "PoorRecallWarning",
    "SolvedOnCoreWarning",
    "SparsetcWarning",
    "UnequalUnitsWarning",
    "UnreachedRowsWarning",
    "UnrepresentativeLabelsWarning",
    "UntrustedLeaveOneOutWarning",
    "WeakGraphWarning",
    "WeakModelWarning",
    "WriteError",
]
