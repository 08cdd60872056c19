"""Group the columns of X into the views that the default model weighs."""

from collections.abc import Sequence

from sparsetc.data.columns._choosing import Column
from sparsetc.data.columns._kinds import VectorColumn
from sparsetc.data.columns._text_column import TextColumn
from sparsetc.encoders._names import WORDS

TABLE = "table"
SHORT_VECTOR = 8  # up to this length it is a position or the like, and belongs with the table


def views_of(columns: Sequence[Column], width: int) -> dict[str, slice | list[int]]:
    """A view for each text's meaning, for its words, for each long vector, and for the rest of X.

    Words that stand beside the meaning had a twentieth less error than words by themselves.
    """
    views, rest = dict[str, slice | list[int]](), list[int]()
    start = last = 0
    for column in columns:
        stop = start + column.width
        if isinstance(column, TextColumn) and column.encoder == WORDS:
            views[f"{column.name} (words)"] = slice(last, stop)
        elif isinstance(column, TextColumn):
            views[f"{column.name} (text)"] = slice(start, stop)
        elif isinstance(column, VectorColumn) and column.width > SHORT_VECTOR:
            views[f"{column.name} (vectors)"] = slice(start, stop)
        else:
            rest += range(start, stop)
        last, start = start, stop
    rest += range(start, width)  # the marks of gaps
    return views | {TABLE: rest} if rest else views
