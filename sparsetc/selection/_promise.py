"""`Promise`: what a certificate is asked to prove."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from sparsetc._runtime.checks import check_flag
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.options import option
from sparsetc.selection._bounds import FixedSample, GrowingSample


@dataclass(frozen=True)
class Promise:
    """The arguments of `sparsetc.certify`. With a `recall`, the `precision` does not count."""

    precision: float = 0.95
    confidence: float = 0.95
    per_class: bool = False
    recall: float | None = None
    of: Any = None
    sequential: bool = False

    def __post_init__(self) -> None:
        for name in ("precision", "confidence", *["recall"] * (self.recall is not None)):
            check_share(name, getattr(self, name))
        check_flag("per_class", self.per_class)
        check_flag("sequential", self.sequential)
        if (self.recall is None) != (self.of is None):
            both = f"{option('recall')} and {option('of')}"
            raise InputError(f"{both} go together: the share to find, and its class", option="of")
        if self.per_class and self.recall is not None:
            fault = f"{option('per_class')} is for precision, and {option('recall')} for one class"
            raise InputError(f"{fault}; ask for one of them", option="per_class")

    @property
    def test(self) -> FixedSample | GrowingSample:
        return GrowingSample() if self.sequential else FixedSample()


def check_share(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be a share between 0 and 1, got {value!r}", option=name)
