"""The container of every file that sparsetc saves: arrays and JSON, with no pickle.

It is an uncompressed ZIP file, whose CRC-32s are the checksums. `manifest.json` holds
``{"format": "sparsetc", "version": 4, "tree": ...}``. In the tree, an object whose one key starts
with ``$`` stands for what JSON lacks:

    {"$array": "arrays/0.npy"}                       a NumPy array, in that member
    {"$objects": {"shape": [...], "items": [...]}}   an object array, flattened in C order
    {"$csr": {"shape", "data", "indices", "indptr"}} a SciPy CSR array
    {"$float": "inf"}                                also "-inf" and "nan"
    {"$dict": {...}}                                 a dict that has such keys of its own
"""

import json
import math
import os
import zipfile
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.lib import format as npy
from numpy.typing import NDArray

from sparsetc._runtime.atomic import PathLike, atomic_write
from sparsetc._runtime.errors import DAMAGE, InputError, shortened
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.zipped import check_members, read_array

FORMAT = "sparsetc"
VERSION = 7
MANIFEST = "manifest.json"
# We do not compress, but a file may have been packed anew on its way.
MOST_INFLATION = 100
MOST_MANIFEST_BYTES = 1 << 26  # the names of the widest table take about a third of this


def write_archive(path: PathLike, tree: Any) -> None:
    """Save nested dicts and lists of scalars, strings, NumPy arrays and CSR arrays, atomically.

    Tuples come back as lists, and NumPy scalars as Python's. Equal trees give equal bytes.
    """
    packer = _Packer()
    manifest = {"format": FORMAT, "version": VERSION, "tree": packer.pack(tree)}
    text = json.dumps(manifest, allow_nan=False)
    if len(text) > MOST_MANIFEST_BYTES:
        raise InputError(
            f"cannot save {path}: its names and categories take over {MOST_MANIFEST_BYTES >> 20} "
            "MB; leave out the columns of long texts",
            path=str(path),
        )
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), text)
        for name, array in packer.members.values():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)  # in blocks of 16 MB


def read_archive(path: PathLike) -> Any:
    """The tree that `write_archive` saved, as it is in the file."""
    return read_versioned(path)[1]


def read_versioned(path: PathLike) -> tuple[int, Any]:
    """The file's version, and its tree. Raises InputError for a damaged or a newer file."""
    with open(path, "rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                _check_sizes(archive, os.fstat(stream.fileno()).st_size, path)
                with archive.open(MANIFEST) as member:
                    manifest = json.loads(member.read(archive.getinfo(MANIFEST).file_size))
                if manifest["format"] != FORMAT or manifest["version"] < 1:
                    raise ValueError("its manifest names another format")
                if manifest["version"] <= VERSION:
                    return manifest["version"], _Unpacker(archive).unpack(manifest["tree"])
        except DAMAGE as error:
            raise InputError(
                f"{path} is damaged, or is not a file that sparsetc saved "
                f"({shortened(str(error))}); copy it or save it again",
                path=str(path),
            ) from error
    raise InputError(
        f"{path} was saved by a newer sparsetc, in version {manifest['version']} of the format, "
        f"and this one reads up to version {VERSION}; upgrade sparsetc",
        path=str(path),
    )


def _check_sizes(archive: zipfile.ZipFile, n_bytes: int, path: PathLike) -> None:
    check_members(archive, n_bytes)
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > MOST_INFLATION * n_bytes:
        raise ValueError(f"it unpacks to over {MOST_INFLATION} times its size")
    if archive.getinfo(MANIFEST).file_size > MOST_MANIFEST_BYTES:
        raise ValueError(f"its manifest is over {MOST_MANIFEST_BYTES >> 20} MB")
    require_memory(unpacked, f"reading {path}", "use a larger machine")


class _Packer:
    def __init__(self) -> None:
        # By identity, so that an array to which the tree refers twice is stored once.
        self.members: dict[int, tuple[str, NDArray[Any]]] = {}

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"$float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple):
            return [self.pack(item) for item in value]
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            packed = {key: self.pack(item) for key, item in value.items()}
            return {"$dict": packed} if any(key.startswith("$") for key in value) else packed
        if isinstance(value, np.ndarray):
            return self._pack_array(value)
        if sp.issparse(value) and value.format == "csr":
            names = ("shape", "data", "indices", "indptr")
            return {"$csr": {name: self.pack(getattr(value, name)) for name in names}}
        raise TypeError(
            f"cannot save a value of the type {type(value).__name__}; only numbers, strings, "
            "arrays, lists and dicts with string keys can be stored without pickle"
        )

    def _pack_array(self, array: NDArray[Any]) -> Any:
        if array.dtype.hasobject:
            items = self.pack(array.ravel().tolist())
            return {"$objects": {"shape": list(array.shape), "items": items}}
        name, _ = self.members.setdefault(id(array), (f"arrays/{len(self.members)}.npy", array))
        return {"$array": name}


class _Unpacker:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.arrays: dict[str, NDArray[Any]] = {}

    def unpack(self, node: Any) -> Any:
        match node:
            case list():
                return [self.unpack(item) for item in node]
            case {"$float": text}:
                return float(text)
            case {"$array": name}:
                return self._array(name)
            case {"$objects": {"shape": shape, "items": items}}:
                return np.fromiter(map(self.unpack, items), object, len(items)).reshape(shape)
            case {"$csr": parts}:
                return _checked_csr(**self.unpack(parts))
            case {"$dict": items} | (dict() as items):
                return {key: self.unpack(item) for key, item in items.items()}
        return node

    def _array(self, name: str) -> NDArray[Any]:
        if name not in self.arrays:
            self.arrays[name] = read_array(self.archive, name)
        return self.arrays[name]


def _checked_csr(shape: list[int], data: Any, indices: Any, indptr: Any) -> Any:
    matrix = sp.csr_array((data, indices, indptr), shape=tuple(shape))
    matrix.check_format()  # compiled kernels trust the indices
    return matrix
