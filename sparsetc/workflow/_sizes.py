"""The memory that a job's steps will take, from the sizes of its data."""

from collections.abc import Callable

import scipy.sparse as sp

from sparsetc._runtime import memory
from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import Array, Matrix, is_mapped
from sparsetc._runtime.options import option
from sparsetc.data._batch import Batch
from sparsetc.data._dataset import Draft
from sparsetc.data._input import Input
from sparsetc.data._limits import AS_NPY
from sparsetc.data._row_source import RowSource
from sparsetc.data._table import Table
from sparsetc.data._typed import is_vector
from sparsetc.encoders._names import TFIDF
from sparsetc.estimators._base import learner_of
from sparsetc.model._fit import BaseFit
from sparsetc.model._plan import Plan, piece_rows
from sparsetc.model.auto._default import view_bytes
from sparsetc.workflow._options import Options

READ_IN_PLACE = ("float64", "float32", "float16", "int8", "uint8")  # the estimators widen others
LONG_CELL_BYTES = 20_000  # more than an embedding of 4,096 numbers
TEXT_WIDTH, WORDS_WIDTH = 384, 256  # the default encoder's; the core shrinks for a wider one
# Of a new row while it is labelled, beside the row itself.
BYTES_PER_NEW_ROW, BYTES_PER_NEW_SCORE, BYTES_PER_NEW_VALUE = 700, 48, 12


def whole_bytes(options: Options, X: Matrix, n_classes: int, n_labels: int) -> float:
    """For solving on all rows of X, which need not hold its values yet."""
    held = X.data.nbytes + X.indices.nbytes if sp.issparse(X) else _bytes_held(X, options)
    return held + learner_of(options.new_model()).memory_needed(X.shape[0], n_classes, n_labels)


def core_bytes(
    options: Options, source: RowSource, x_row_bytes: float, n_classes: int, n_labels: int
) -> Callable[[int], float]:
    """The function from a core's rows to the memory for reading it, or for solving on it."""
    learner, copies = learner_of(options.new_model()), 2 if options.metric == "cosine" else 1
    piece = piece_rows(source.row_bytes)

    def n_bytes(n_rows: int) -> float:
        solving = copies * n_rows * x_row_bytes + learner.memory_needed(n_rows, n_classes, n_labels)
        return source.held_bytes + max((n_rows + piece) * source.row_bytes, solving)

    return n_bytes


def require_smallest_core(options: Options, source: RowSource) -> None:
    """A quick refusal, before any label is read. It names any column that is to blame."""
    head = source.head()
    n_bytes = core_bytes(options, source, likely_row_bytes(head, options), 2, 0)
    try:
        Plan.largest(source.n_rows, 0, n_bytes)
    except MemoryError as error:
        for name, cells in head.columns.items() if isinstance(head, Table) else ():
            if (size := cells.nbytes // head.n_rows) > LONG_CELL_BYTES:
                raise MemoryError(
                    f"{error}. Column {quoted(name)} takes {size:,} bytes a row; shorten it, or "
                    f"leave it out with {option('ignore')}"
                ) from error
        raise


def row_bytes(X: Matrix) -> float:
    n_bytes = X.data.nbytes + X.indices.nbytes if sp.issparse(X) else X.size * max(4, X.itemsize)
    return float(n_bytes / X.shape[0])


def likely_row_bytes(head: Batch, options: Options) -> float:
    """A row of X, as the first rows suggest. Categories may make it wider."""
    if not isinstance(head, Table):
        return row_bytes(head.X)
    widths = [len(cells[0]) if is_vector(cells.type) else 1 for cells in head.columns.values()]
    widths += [TEXT_WIDTH] * len(options.image)
    if not options.texts:
        return 4 * sum(widths)
    has_words = options.has_views and (options.encoder or "").lower() != TFIDF
    views = [TEXT_WIDTH, TEXT_WIDTH + WORDS_WIDTH] if has_words else []
    texts = len(options.texts) * (4 * max(views, default=TEXT_WIDTH) + view_bytes(views, 2))
    return texts + 4 * sum(widths) * (not options.text_column)


def draft_row_bytes(draft: Draft) -> float:
    """A row of X, with what its views add."""
    return row_bytes(draft.outline) + view_bytes(draft.view_widths, draft.labels.n_columns)


def bytes_per_new_row(fit: BaseFit) -> float:
    space, n_classes = fit.space, fit.targets.n_columns
    matrices = [each.X for each in space.by_view.values()]
    width = sum(X.nnz / X.shape[0] if sp.issparse(X) else X.shape[1] for X in matrices)
    width += space.views.n_columns if space.views else 0
    per_view = BYTES_PER_NEW_ROW + BYTES_PER_NEW_SCORE * n_classes
    return float(per_view * len(matrices) + BYTES_PER_NEW_VALUE * width)


def fits_whole(n_bytes: float, work: str, advice: str, data: Input, options: Options) -> bool:
    """Whether work on all rows fits. Raises MemoryError if it does not, and they cannot stream."""
    if memory.fits(n_bytes):
        return True
    for name in ("edges", "hints"):
        if getattr(options, name) is not None:
            advice += f" ({option(name)} is for all rows, so no core will do)"
            raise memory.out_of_memory(n_bytes, work, advice)
    if not data.can_be_read_again:
        advice += "; a file could be read in blocks, unlike a pipe"
        raise memory.out_of_memory(n_bytes, work, advice)
    return False


def read_if_it_fits(data: Input, options: Options) -> Batch | None:
    n_bytes, read = data.reading()
    return read() if fits_whole(n_bytes, f"reading {data.name}", AS_NPY, data, options) else None


def _bytes_held(X: Array, options: Options) -> int:
    """The memory that dense rows take: none while they can be read from their file."""
    # Rows of a narrow type are brought to unit length as they are read.
    rescaled = options.scale == "standard" or (options.metric == "cosine" and X.itemsize > 2)
    # The system can drop a map's pages, but until it does they count towards the limit.
    own = X.nbytes if memory.is_limited() or not is_mapped(X) else 0
    if rescaled or X.dtype.name not in READ_IN_PLACE:
        return own + X.size * max(4, X.itemsize)
    may_be_filled = options.impute and X.dtype.kind == "f" and is_mapped(X)
    return own + X.nbytes * may_be_filled
