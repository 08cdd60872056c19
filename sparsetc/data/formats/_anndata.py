"""Read single cells from an .h5ad file or a Zarr store, and write results into a copy of a file."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from sparsetc._runtime.atomic import atomic_path
from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import Matrix
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._batch import Batch, Vectors, as_rows
from sparsetc.data._cells import Cells, listed
from sparsetc.data._place import Place
from sparsetc.data._table import Table, column_names
from sparsetc.data._typed import typed_table
from sparsetc.data.formats._anndata_store import opened_store
from sparsetc.data.formats._file import DataFile, Reads
from sparsetc.data.formats._frames import borrowed, cells_of

COMPONENTS, GENES = "X_pca", "X"
CELL = "cell"  # the column of the cells' names, if their index has no name
PREFIX = "sparsetc_"
SAMPLED_VALUES = 100_000


def read_anndata(file: DataFile) -> Vectors:
    """The named columns of `obs`, and one matrix: the named one, a model's, or else the PCA."""
    path, key, fitted_on = file.path, file.settings.obsm, file.known_names
    with opened_store(path) as store:
        embeddings = store.embeddings()
        chosen = _chosen_matrix(list(embeddings), GENES in store.root, key, fitted_on, path)
        X = store.read(embeddings.get(chosen, GENES))
        if sp.issparse(X):
            X.check_format()  # compiled code trusts the indices
        reads = Reads.ALL if file.reads is Reads.ALL else Reads.NAMED
        names = store.column_names("obs")
        tidy = dict(zip(column_names(names), names, strict=True))
        unread = replace(file, reads=reads).unread(list(tidy))
        obs = store.frame("obs", [own for name, own in tidy.items() if name not in unread])
        var = None if chosen in embeddings else store.frame("var", [])
    blank = pd.Categorical.from_codes(np.full(len(obs), -1), [])
    obs = pd.DataFrame(
        {name: obs[name].array if name in obs else blank for name in names}, obs.index
    )
    vectors = _cells(path, chosen, X, obs, var, None if key or fitted_on else list(embeddings))
    cast(Table, vectors.beside).unread = unread
    return vectors


def from_anndata(adata: Any, key: str | None, fitted_on: Sequence[str] = ()) -> Vectors:
    """As `read_anndata`, for one in memory."""
    embeddings, name = list(adata.obsm), "the AnnData"
    chosen = _chosen_matrix(embeddings, adata.X is not None, key, fitted_on, name)
    X, var = (adata.obsm[chosen], None) if chosen in embeddings else (adata.X, adata.var)
    X = borrowed(X.to_memory() if hasattr(X, "to_memory") else X)
    return _cells(name, chosen, X, adata.obs, var, None if key or fitted_on else embeddings)


def _chosen_matrix(
    embeddings: list[str], has_genes: bool, key: str | None, fitted_on: Sequence[str], path: str
) -> str:
    if key is None and len(fitted_on) == 1:
        key = fitted_on[0]
    chosen = key or (COMPONENTS if COMPONENTS in embeddings and not fitted_on else GENES)
    if chosen not in (present := embeddings + [GENES] * has_genes):
        raise Place(path).error(
            f"has no matrix {quoted(chosen)}; name one with {option('obsm')}, of "
            f"{listed(present) or 'which it has none'}",
            "obsm",
        )
    return chosen


def _cells(
    path: str, name: str, X: Matrix, obs: Any, var: Any, unchosen: list[str] | None
) -> Vectors:
    """`var` is given for the genes. `unchosen` are the embeddings, if the user has named none."""
    genes = None if var is None else var.index.astype(str).tolist()
    format = f"AnnData, {GENES if genes else f'obsm[{name!r}]'}"
    vectors = as_rows(Vectors(path, format, sp.csr_array(X) if sp.issparse(X) else np.asarray(X)))
    vectors.beside, vectors.name, vectors.column_names = _table_of(obs, path), name, genes
    if len(obs) != vectors.n_rows:
        raise Place(path).error(f"has {len(obs):,} cells, but {vectors.n_rows:,} rows in {name}")
    if genes and unchosen is not None:
        _warn_of_genes(vectors.X, path, unchosen)
    return vectors


def write_anndata(path: str, source: str, columns: Mapping[str, Cells]) -> None:
    """Copy `source` byte for byte, and add the columns to its `obs`."""
    added = {
        PREFIX + name: _categories(cells) if name in ("label", "given") else np.asarray(cells)
        for name, cells in columns.items()
    }
    with atomic_path(path) as draft:
        shutil.copyfile(source, draft)
        with opened_store(source, str(draft)) as store:
            earlier = [name for name in store.column_names("obs") if name in added]
            store.add_to_obs(added)
    if earlier:
        warn(f"the results of an earlier fit are replaced in {path}: {listed(earlier)}")


def warn_of_own_axes(vectors: Batch) -> None:
    """Principal components have means of zero only over the very cells that gave them."""
    if (
        not isinstance(vectors, Vectors)
        or vectors.name != COMPONENTS
        or sp.issparse(X := vectors.X)
    ):
        return
    if (np.abs(X.mean(axis=0, dtype=float)) < 1e-3 * X[:SAMPLED_VALUES].std(axis=0)).all():
        warn(
            f"{COMPONENTS} of {vectors.path} was computed from these cells alone, so its axes are "
            "not the model's, and the labels are wrong, unless these are the fitted cells; project "
            "them onto the fitted cells' axes (scanpy.tl.ingest), or fit both files as one"
        )


def _table_of(obs: Any, path: str) -> Table:
    """The cells' names come first."""
    name = obs.index.name or CELL
    while name in obs.columns:
        name += "_name"
    columns = {name: obs.index.astype(str), **{str(key): obs[key] for key in obs.columns}}
    table = typed_table(
        pa.table({key: cells_of(each) for key, each in columns.items()}), path, "AnnData"
    )
    table.key_column = next(iter(table.columns))
    return table


def _categories(cells: Cells) -> Any:
    """Sorted, as scanpy's plots expect them."""
    encoded = pa.table({"": cells}).column(0)
    encoded = encoded.cast(pa.string()) if pa.types.is_null(encoded.type) else encoded
    values = encoded.dictionary_encode().to_pandas().array
    # anndata does not write pandas' own strings unless it is told to.
    names = np.asarray(values.categories)
    plain = type(values.categories)(names, dtype=names.dtype)
    return values.rename_categories(plain).reorder_categories(plain.sort_values())


def _warn_of_genes(X: Matrix, path: str, embeddings: Sequence[str]) -> None:
    values = X.data[:SAMPLED_VALUES] if sp.issparse(X) else X[: 1 + SAMPLED_VALUES // X.shape[1]]
    kind = "its genes" if (values % 1).any() else "raw counts, which make poor neighbours,"
    others = f", or name one of {listed(embeddings)} with {option('obsm')}" if embeddings else ""
    warn(
        f"{path} has no obsm[{COMPONENTS!r}], so {kind} are used; normalise them and run "
        f"scanpy.pp.pca{others}"
    )
