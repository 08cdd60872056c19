"""The error for faults in what the user gave, as against faults of ours."""

import tokenize
import zipfile
import zlib

# What zipfile, json, NumPy and SciPy raise between them for bytes that are not what was written.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    AttributeError,
)


class InputError(ValueError):
    """An error that the user's input caused.

    The message is complete by itself. The fields repeat parts of it for programs: the file, the
    line (from 1), the column's name, and the option that settles it. Each may be None.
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
