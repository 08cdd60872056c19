"""`EncodedColumn`: what the columns that an encoder turns into vectors share."""

import re
from dataclasses import dataclass, field
from typing import ClassVar

from sparsetc._runtime.matrix import Array
from sparsetc.encoders._encoder import VERSION


@dataclass(frozen=True)
class EncodedColumn:
    """`state` is what the encoder needs to give other items vectors of the same meaning.

    `revision` is that of the encoder's files, and `version` that of our way to use them. A model
    `knows_blanks` if it has labels, and other columns, for rows that have nothing in this one.
    """

    is_optional: ClassVar[bool] = False
    name: str
    width: int
    encoder: str
    state: dict[str, Array] = field(compare=False)
    revision: str | None = None
    version: int = 1
    knows_blanks: bool = False

    def is_sound(self) -> bool:
        is_named = isinstance(self.encoder, str) and re.fullmatch(r"\w*", self.revision or "")
        is_known = self.version in range(1, VERSION + 1)
        return bool(is_named and is_known and self.state["probe"].shape == (self.width,))
