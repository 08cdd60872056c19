"""Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), as pixels or on 50 principal components.

The images come from Debian's package dataset-fashion-mnist, or from $FASHION_MNIST.
"""

import gzip
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.ndimage import map_coordinates

from benchmarks.data.cache import Data, cached

N_IMAGES = 70_000
N_COPIES = 14
WARPS_PER_COPY = 35


def fashion_70k() -> Data:
    return cached("fashion-70k", lambda: _build(0))


def fashion_1m() -> Data:
    """The images, then 14 slightly warped copies of each: row i derives from image i % 70,000."""
    return cached("fashion-1m", lambda: _build(N_COPIES))


def fashion_1m_pixels() -> Data:
    """The same images and warps as `fashion_1m`, as 784 columns of uint8."""
    return cached("fashion-1m-784", _build_pixels)


def labelled_rows(y: np.ndarray, per_class: int, seed: int) -> np.ndarray:
    """`per_class` rows of each class, from the original images alone."""
    generator = np.random.default_rng(seed)
    pools = [np.flatnonzero(y[:N_IMAGES] == label) for label in range(10)]
    return np.sort(np.concatenate([generator.choice(p, per_class, replace=False) for p in pools]))


def _read(kind: str, header: int) -> np.ndarray:
    source = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    files = [source / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k")]
    if not files[0].exists():
        raise SystemExit(
            f"{files[0]} is missing; run 'apt-get install dataset-fashion-mnist', or set "
            "FASHION_MNIST to a folder with the four original files"
        )
    return np.concatenate(
        [np.frombuffer(gzip.decompress(f.read_bytes()), np.uint8, offset=header) for f in files]
    )


def _warp(generator: np.random.Generator) -> np.ndarray:
    """The matrix that turns, scales and shifts a flattened image by a little."""
    angle, zoom = generator.uniform(-0.1, 0.1), generator.uniform(0.93, 1.07)
    turn = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    shift = generator.uniform(-1, 1, (2, 1))
    grid = turn @ (np.indices((28, 28)).reshape(2, -1) - 13.5) + 13.5 + shift
    pixels = np.eye(784, dtype=np.float32).reshape(784, 28, 28)
    return np.stack([map_coordinates(pixel, grid, order=1) for pixel in pixels])


def _build(n_copies: int) -> Data:
    images = _read("images-idx3", 16).reshape(-1, 784).astype(np.float32) / 255
    mean = images.mean(axis=0)
    centred = images - mean
    axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))[1][:, :-51:-1]
    axes = (axes * np.sign(axes.sum(axis=0))).astype(np.float32)

    X = np.empty((n_copies + 1, N_IMAGES, axes.shape[1]), np.float32)
    X[0] = centred @ axes
    for copy, rows, warp in _warps(n_copies):
        X[copy, rows] = images[rows] @ (warp @ axes) - mean @ axes
    return _flattened(X)


def _build_pixels() -> Data:
    X = np.empty((N_COPIES + 1, N_IMAGES, 784), np.uint8)
    X[0] = _read("images-idx3", 16).reshape(-1, 784)
    for copy, rows, warp in _warps(N_COPIES):
        X[copy, rows] = np.rint(X[0, rows] @ warp).clip(0, 255)
    return _flattened(X)


def _warps(n_copies: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """The number of a copy, some of its rows, and the warp that they share."""
    generator = np.random.default_rng(0)
    for copy in range(1, n_copies + 1):
        for rows in np.array_split(generator.permutation(N_IMAGES), WARPS_PER_COPY):
            yield copy, rows, _warp(generator)


def _flattened(copies: np.ndarray) -> Data:
    y = _read("labels-idx1", 8).astype(np.int64)
    return copies.reshape(-1, copies.shape[2]), np.tile(y, len(copies))
