"""One type for a column whose parts have several, such that no value changes."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from sparsetc.data._cells import Cells, as_text, without_nan
from sparsetc.data._typed import decoded, is_number


def common_type(parts: Callable[[], Iterable[Cells]]) -> pa.DataType:
    """The first type that holds every value exactly, or else text.

    A part without values has no say: pandas gives it floats, whatever it was meant to hold.
    """
    filled = (decoded(cells) for cells in parts() if has_values(cells))
    kinds = list({str(cells.type): cells.type for cells in filled}.values())
    if len(kinds) < 2:
        return kinds[0] if kinds else pa.null()
    for kind in _candidates(kinds):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
            for cells in parts():
                converted(cells, kind)
            return kind
    return pa.string()


def converted(cells: Cells, kind: pa.DataType) -> Cells:
    """The cells as that type. Raises ArrowInvalid if a value would change."""
    if cells.type == kind:
        return cells
    if not has_values(cells):
        return pa.nulls(len(cells), kind)
    cells = without_nan(decoded(cells) if pa.types.is_dictionary(cells.type) else cells)
    if kind != pa.string():
        return cells.cast(kind)
    if pa.types.is_nested(cells.type):
        return as_json(cells.to_pylist())
    return pc.if_else(cells.is_valid(), as_text(cells), None)


def as_json(values: Iterable[object]) -> Cells:
    texts = [
        None if each is None else json.dumps(each, ensure_ascii=False, default=str)
        for each in values
    ]
    return pa.array(texts, pa.string())


def has_values(cells: Cells) -> bool:
    return without_nan(cells).null_count < len(cells)


def _candidates(kinds: Sequence[pa.DataType]) -> Iterator[pa.DataType]:
    with suppress(pa.ArrowException):
        schemas = [pa.schema({"": kind}) for kind in kinds]
        yield pa.unify_schemas(schemas, promote_options="permissive").types[0]
    if all(map(is_number, kinds)):  # floats cannot hold long identifiers
        yield from (pa.int64(), pa.uint64())
