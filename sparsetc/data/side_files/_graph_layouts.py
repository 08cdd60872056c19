"""Name the other ways to write a graph, which would be misread as a list of edges."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from sparsetc.data._cells import Cells
from sparsetc.data._place import Place
from sparsetc.data._table import Table
from sparsetc.data.side_files._identifiers import plain_ids

GRAPH_LANGUAGES = {
    "GML": rb"((Creator|Version) [^\n]*\n)*graph\s*\[",
    "a Pajek network": rb"(?i:\*(vertices|network) )",
    "Graphviz's DOT": rb"(strict )?(di)?graph\b[^\n,;\t]*\s*\{",
}
AS_EDGES = (
    "save a source, a target and any weight on each line, as networkx.to_pandas_edgelist gives"
)


def refuse_graph_language(content: bytes, path: str) -> None:
    found = [name for name, start in GRAPH_LANGUAGES.items() if re.match(start, content)]
    if path.lower().endswith("adjlist"):  # its lines have nothing else to tell them by
        found.append("an adjacency list")
    if found:
        raise Place(path).error(f"is {found[0]}, which sparsetc does not read; {AS_EDGES}")


def refuse_row_per_node(table: Table, others: list[str], ids: Cells) -> None:
    """For a table that does not name its ends. `others` are its columns after the first two."""
    if not others or table.n_rows > len(ids) + 1:  # a header may have been read as a row
        return
    if len(others) > 1 and min(len(others) + 2, table.n_rows + 1) >= len(ids):
        layout = "an adjacency matrix"
    elif _hold_nodes([table.columns[name] for name in others], ids):
        layout = "each node's neighbours"
    else:
        return
    raise Place(table.path).error(
        f"seems to hold {layout}; {AS_EDGES}, or give a matrix to scipy.sparse.save_npz. If each "
        "line is one edge, name its ends 'source' and 'target'"
    )


def _hold_nodes(columns: list[Cells], ids: Cells) -> bool:
    if any(pa.types.is_nested(cells.type) for cells in columns):
        return False
    cells = pa.chunked_array([pc.unique(plain_ids(each)) for each in columns])
    cells = cells.filter(pc.not_equal(cells, ""))
    # One column of whole numbers may be the weights of a tree.
    if len(cells) == 0 or (len(columns) == 1 and pc.all(pc.utf8_is_digit(cells)).as_py()):
        return False
    return bool(pc.all(pc.is_in(cells, plain_ids(ids))).as_py())
