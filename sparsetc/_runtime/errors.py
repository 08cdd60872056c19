"""The error for faults in what the user gave, as against faults of ours."""

import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

# What zipfile, json, NumPy and SciPy raise between them for bytes that are not what was written.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    ArithmeticError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    AttributeError,
)
MOST_CHARACTERS = 80  # of a user's value in a message: a line of a terminal


def shortened(text: str, most: int = MOST_CHARACTERS) -> str:
    """The text, without its middle if it is longer than `most`."""
    return text if len(text) <= most else f"{text[: most // 2]}...{text[-(most // 2 - 3) :]}"


def quoted(value: object) -> str:
    """A user's value as a message shows it."""
    return shortened(repr(value))


class InputError(ValueError):
    """An error that the user's input caused.

    The message is complete by itself. The fields repeat parts of it for programs: the file, the
    line (from 1), the column's name, and the keyword that settles it. Each may be None.
    """

    def __init__(
        self,
        message: str,
        *,
        path: str | None = None,
        line: int | None = None,
        column: str | None = None,
        option: str | None = None,
    ) -> None:
        super().__init__(message)
        self.path = path
        self.line = line
        self.column = column
        self.option = option


@contextmanager
def blaming_input() -> Iterator[None]:
    """Around a library's check of the user's input, whose ValueError is no fault of ours."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error
