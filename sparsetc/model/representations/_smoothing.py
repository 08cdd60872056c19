"""Every row's principal components, averaged by walks over the graph."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, Matrix, rows_per_block
from sparsetc._runtime.stored import StoredRows, narrowed
from sparsetc._runtime.threads import map_blas_ranges
from sparsetc.linalg._blocks import new_block
from sparsetc.model.representations._transforms import Affine, Principal
from sparsetc.model.representations._walk import FAR_STEPS, Walk

# For large tables. The polynomial with these roots, Chebyshev's on [−1, 0.85], is close to W¹⁶ in
# half the steps. Large and small roots alternate, so that no value grows by much on the way.
FAR_ROOTS = -0.075 + 0.925 * np.cos(np.pi / 16 * np.array([1, 15, 3, 13, 5, 11, 7, 9]))
MOST_FLOAT32_VALUES = 32_000_000  # larger tables are kept as float16
LARGEST_VALUE = 1e3  # radii; float16 ends at 65,504
BLOCK_BYTES = 128  # of a row: two cache lines, which are fetched as a pair
STAGE = "smoothing over the graph"


@dataclass(frozen=True, eq=False)
class Averages:
    """Rows that are read from blocks of columns in a walk's order, and then transformed."""

    blocks: list[Array]
    position: Array
    shape: tuple[int, int]
    transform: Affine | None = None

    def __getitem__(self, rows: Array | slice) -> Array:
        places = self.position[rows]
        parts = [readable(block.take(places, axis=0))[:] for block in self.blocks]
        values = np.hstack(parts)[:, : self.shape[1]]
        return values if self.transform is None else self.transform(values)


@dataclass(frozen=True, eq=False)
class Smoothed:
    """Every row's principal components, averaged over the graph by a short and by a long walk.

    `light` is in the coordinates of `transform`. `far` is centred and half whitened.
    """

    transform: Affine
    light: Averages
    far: Averages

    @classmethod
    def of(cls, X: Matrix, transform: Affine, walk: Walk) -> Self:
        shape = X.shape[0], transform(X[:1]).shape[1]
        far, light = _components(X, transform, walk.position, shape), []
        spare = new_block(shape[0], far[0].shape[1], far[0].dtype)
        roots = FAR_ROOTS if spare.dtype == np.float16 else np.zeros(FAR_STEPS)
        for place, block in enumerate(far):
            progress.report(STAGE, f"{place / len(far):.0%}")
            light.append(
                walk.lightly(block, new_block(shape[0], block.shape[1], block.dtype), spare)
            )
            walk.filtered(light[-1], roots, block, spare)
        plain = Averages(far, walk.position, shape)
        whitening = replace(Principal.of(plain).leading(shape[1], 0.25, 1e-3), precision="float32")
        return cls(transform, replace(plain, blocks=light), replace(plain, transform=whitening))


def _components(
    X: Matrix, transform: Affine, position: Array, shape: tuple[int, int]
) -> list[Array]:
    """Blocks of the columns of transform(X), with each row at its `position`."""
    dtype = np.dtype(_table_type(shape[0], max(shape[1], BLOCK_BYTES // 4)))
    width = BLOCK_BYTES // dtype.itemsize
    blocks = [new_block(shape[0], width, dtype) for _ in range(0, shape[1], width)]

    def fill(start: int, stop: int) -> None:
        points = np.zeros((stop - start, len(blocks) * width), np.float32)
        transform(X[start:stop]).clip(-LARGEST_VALUE, LARGEST_VALUE, out=points[:, : shape[1]])
        for block, part in zip(
            blocks, np.hsplit(narrowed(points, dtype), len(blocks)), strict=True
        ):
            block[position[start:stop]] = part

    n_columns = shape[1] if sp.issparse(X) else X.shape[1]
    map_blas_ranges(fill, shape[0], step=rows_per_block(8 * max(n_columns, width)), stage=STAGE)
    return blocks


def _table_type(n_rows: int, n_columns: int) -> type:
    return np.float16 if n_rows * n_columns > MOST_FLOAT32_VALUES else np.float32


def new_table(n_rows: int, n_columns: int) -> Array:
    return np.empty((n_rows, n_columns), _table_type(n_rows, n_columns))


def readable(table: Array) -> Matrix:
    return StoredRows(table) if table.dtype == np.float16 else table
