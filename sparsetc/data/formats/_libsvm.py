"""Read LIBSVM and SVMlight text: on each line a label, and index:value pairs."""

import io
import re

import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

from sparsetc._runtime.errors import InputError, shortened
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc.data._batch import Vectors
from sparsetc.data._place import Place
from sparsetc.data.delimited._text import Text

LIBSVM = "LIBSVM text"
MOST_LINES_WITHOUT_PAIRS = 1000  # at the top; a file with more is a column of numbers
_LABELS = r"(?:[-+]?[\d.][-+\d.,]*+(?:[eE][-+]?\d+)?|nan|\?)"
_SIZES = r"(?:\d+ \d+ \d+\r?\n)?"  # as the sets of extreme classification begin
_NO_PAIRS = rf"[ \t]*+(?:{_LABELS}[ \t]*+)?(?:#.*)?\r?\n"
_PAIRS = rf"[ \t]*+(?:{_LABELS}[ \t]++)?(?:(?:qid|\d+):[-+\w.]+(?:[ \t]++|(?=\r?$)))++(?:#|\r?$)"
LIBSVM_START = re.compile(
    f"{_SIZES}(?:{_NO_PAIRS}){{0,{MOST_LINES_WITHOUT_PAIRS}}}{_PAIRS}".encode(), re.MULTILINE
)
PAIRS_ALONE = re.compile(rb"^[ \t]*+(?=(?:qid|\d++):)", re.MULTILINE)
QUESTION_MARK = re.compile(rb"\n[ \t]*+\?")
BLANK_LINE = re.compile(rb"^[ \t]*+(?=\r?\n)", re.MULTILINE)
SEVERAL_LABELS = re.compile(rb"^[ \t]*+[-+]?\d++(,[-+]?\d++)++[ \t]++\d++:", re.MULTILINE)


def is_libsvm(text: Text) -> bool:
    return LIBSVM_START.match(text.content) is not None


def read_libsvm(text: Text) -> Vectors:
    """The rows and labels. Column j is index j, so column 0 is empty in a file that lacks it."""
    content, n_unlabeled = PAIRS_ALONE.subn(b"nan ", text.content)
    # Where rows lack labels, a row of zeros is a blank line, which scikit-learn would skip.
    content, n_blank = BLANK_LINE.subn(b"nan", content) if n_unlabeled else (content, 0)
    if b"?" in content:
        content = QUESTION_MARK.sub(b"\nnan ", b"\n" + content)[1:]
    try:
        X, y = _parse(content)
    except (ValueError, OverflowError) as error:
        raise _refusal(content, text.path, error) from error
    notes = [f"blank lines, read as rows of zeros: {n_blank:,}"] if n_blank else []
    return Vectors(text.path, LIBSVM, sp.csr_array(X), {"label": y}, notes)


def _parse(content: bytes) -> tuple[Matrix, Array]:
    return load_svmlight_file(io.BytesIO(content), zero_based=True)


def _refusal(content: bytes, path: str, error: Exception) -> InputError:
    if several := SEVERAL_LABELS.search(content):
        return Place(path, content.count(b"\n", 0, several.start()) + 1).error(
            "has several labels: the file is multi-label LIBSVM, and sparsetc gives each row one "
            "class; keep one label on each line, or fit each label by itself"
        )
    where = Place(path, _first_faulty_line(content))
    if isinstance(error, OverflowError):
        return where.error(f"has an index above {2**31 - 1:,}; number the columns anew")
    return where.error(
        f"is not LIBSVM text ({shortened(str(error))}); each line needs a number as its label, "
        "and index:value pairs in ascending order"
    )


def _first_faulty_line(content: bytes) -> int:
    lines = content.split(b"\n")
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            _parse(b"\n".join(lines[low:middle]))
            low = middle
        except (ValueError, OverflowError):
            high = middle
    return low + 1
