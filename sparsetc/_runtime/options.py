"""Options as each front end spells them. The command line needs this before NumPy is loaded."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

TASKS = ("classes", "tags", "number")
SWITCHES = ("impute", "no_header")
SIZE = re.compile(r"(\d{1,15}(?:\.\d*)?|\.\d+) ?([kmgt])(i?)b?")

_as_flags: ContextVar[bool] = ContextVar("sparsetc_flags", default=False)


@contextmanager
def spelt_as_flags(wanted: bool = True) -> Iterator[None]:
    """Within, messages name the command line's flags, and not the keywords of `Labeler`."""
    token = _as_flags.set(wanted)
    try:
        yield
    finally:
        _as_flags.reset(token)


def are_flags() -> bool:
    return _as_flags.get()


def option(name: str, value: object = None) -> str:
    """An option for a message: `--id-column key`, or in Python, `id_column='key'`."""
    if are_flags():
        flag = f"--{name.replace('_', '-')}"
        return (
            flag
            if value is None or value is True
            else f"{flag} {value}"
            if value != ""
            else f'{flag} ""'
        )
    value = True if name in SWITCHES else value
    return f"{name}=" if value is None else f"{name}={value!r}"


def command(name: str, switch: str = "") -> str:
    """A command for a message, or the method of `Labeler` that has its name."""
    if are_flags():
        return f"'sparsetc {name}{f' --{switch}' * bool(switch)}'"
    return f"{name}({f'{switch}=True' * bool(switch)})"


def full_summary() -> str:
    """For a message, where the summary is found without its lists cut short."""
    return "--json" if are_flags() else "summary().facts"


def size_in_bytes(text: str) -> int | None:
    """None unless the text is a size such as 8GB or 512 MiB."""
    if not (match := SIZE.fullmatch(text.strip().lower())) or not float(match[1]):
        return None
    return int(float(match[1]) * (1024 if match[3] else 1000) ** ("kmgt".index(match[2]) + 1))
