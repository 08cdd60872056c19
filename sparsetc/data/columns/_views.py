"""Group the columns of X into the views that the default model weighs."""

from collections.abc import Sequence

from sparsetc.data.columns._choosing import Column
from sparsetc.data.columns._dates import DateColumn
from sparsetc.data.columns._image_column import ImageColumn
from sparsetc.data.columns._kinds import VectorColumn
from sparsetc.data.columns._text_column import TextColumn
from sparsetc.encoders._names import WORDS

SHORT_VECTOR = 8  # up to this length it is a position or the like, and belongs with the table


def views_of(columns: Sequence[Column], width: int) -> dict[str, slice | list[int]]:
    """A view for each text's meaning and words, each picture and long vector, dates, and the rest.

    A short text's words stand beside its meaning, where they did better than alone. Dates add
    many columns, and often nothing, and among the table's they cost up to three points.
    """
    views, rest, dated = dict[str, slice | list[int]](), list[int](), list[int]()
    start = last = 0
    for column in columns:
        stop = start + column.width
        if isinstance(column, TextColumn) and column.encoder == WORDS:
            views[f"{column.name} (words)"] = slice(start if column.stands_alone else last, stop)
        elif isinstance(column, TextColumn):
            views[f"{column.name} (text)"] = slice(start, stop)
        elif isinstance(column, ImageColumn):
            views[f"{column.name} (pictures)"] = slice(start, stop)
        elif isinstance(column, VectorColumn) and column.width > SHORT_VECTOR:
            views[f"{column.name} (vectors)"] = slice(start, stop)
        else:
            (dated if isinstance(column, DateColumn) else rest).extend(range(start, stop))
        last, start = start, stop
    rest += range(start, width)  # the marks of gaps
    return views | {name: own for name, own in (("table", rest), ("dates", dated)) if own}
