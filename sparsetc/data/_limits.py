"""The sizes past which a file is refused at once. docs/command-line.md lists them."""

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.memory import require_memory
from sparsetc.data._place import Place

MOST_COLUMNS = 500_000  # eight times a table of genes; each takes memory even in a short table
MOST_ROW_BYTES = 1 << 26  # leaves over 100 bytes to each cell of the widest table
AS_NPY = "save the data as .npy, which is mapped and not loaded"


def check_columns(n_columns: int, path: str) -> None:
    if n_columns > MOST_COLUMNS:
        raise Place(path).error(
            f"has {n_columns:,} columns, and a table may have {MOST_COLUMNS:,}; {AS_NPY}"
        )


def row_too_long(where: Place) -> InputError:
    return where.error(f"has a row of over {MOST_ROW_BYTES >> 20} MB; shorten it, or {AS_NPY}")


def require_room(n_bytes: float, path: str) -> None:
    require_memory(n_bytes, f"reading {path}", AS_NPY)
