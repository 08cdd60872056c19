"""`Place`: a file, or a line or a cell in it, for messages."""

from dataclasses import dataclass

from sparsetc._runtime.errors import InputError, quoted, shortened


@dataclass(frozen=True)
class Place:
    """Text has a `line`, which counts from 1. Other formats have a `row`, which counts from 0.

    A row of a frame also has a `key`, if its index is more than that count.
    """

    path: str
    line: int | None = None
    row: int | None = None
    column: str | None = None
    key: object = None

    def __str__(self) -> str:
        parts = {"line": self.line, "row": self.row, "key": self.key, "column": self.column}
        known = (f"{name} {quoted(value)}" for name, value in parts.items() if value is not None)
        return ", ".join([self.path, *known])

    def error(self, fault: str, option: str | None = None) -> InputError:
        """The error whose message is this place followed by `fault`."""
        return InputError(
            f"{self} {fault}", path=self.path, line=self.line, column=self.column, option=option
        )

    def damaged(self, cause: Exception, cure: str = "copy it again") -> InputError:
        """The error for a file that its library cannot read."""
        return self.error(f"is cut short or damaged ({shortened(str(cause))}); {cure}")
