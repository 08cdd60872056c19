"""The container of every file that sparsetc saves: arrays and JSON, with no pickle.

It is an uncompressed ZIP file, whose CRC-32s are the checksums. `manifest.json` holds
``{"format": "sparsetc", "version": 1, "tree": ...}``. In the tree, an object whose one key starts
with ``$`` stands for what JSON lacks:

    {"$array": "arrays/0.npy"}                       a NumPy array, in that member
    {"$objects": {"shape": [...], "items": [...]}}   an object array, flattened in C order
    {"$csr": {"shape", "data", "indices", "indptr"}} a SciPy CSR array
    {"$float": "inf"}                                also "-inf" and "nan"
    {"$dict": {...}}                                 a dict that has such keys of its own
"""

import json
import math
import zipfile
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.lib import format as npy
from numpy.typing import NDArray

from sparsetc._runtime.atomic import PathLike, atomic_write
from sparsetc._runtime.errors import DAMAGE, InputError

FORMAT = "sparsetc"
VERSION = 1
MANIFEST = "manifest.json"
CHECKSUM_BLOCK = 1 << 24  # bytes held at a time, as when NumPy writes


def write_archive(path: PathLike, tree: Any) -> None:
    """Save nested dicts and lists of scalars, strings, NumPy arrays and CSR arrays, atomically.

    Tuples come back as lists, and NumPy scalars as Python's. Equal trees give equal bytes.
    """
    packer = _Packer()
    manifest = {"format": FORMAT, "version": VERSION, "tree": packer.pack(tree)}
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, allow_nan=False))
        for name, array in packer.members.values():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)  # in blocks of 16 MB


def read_archive(path: PathLike) -> Any:
    """The tree that `write_archive` saved. Raises ValueError for a damaged or a newer file."""
    with open(path, "rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                manifest = json.loads(archive.read(MANIFEST))
                if manifest["format"] != FORMAT or manifest["version"] < 1:
                    raise ValueError("its manifest names another format")
                if manifest["version"] <= VERSION:
                    return _Unpacker(archive).unpack(manifest["tree"])
        except DAMAGE as error:
            raise InputError(
                f"{path} is damaged, or is not a file that sparsetc saved ({error}); "
                "copy it or save it again",
                path=str(path),
            ) from error
    raise InputError(
        f"{path} was saved by a newer sparsetc, in version {manifest['version']} of the format, "
        f"and this one reads up to version {VERSION}; upgrade sparsetc",
        path=str(path),
    )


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
            # The checksum comes first: a damaged header could ask for any amount of memory.
            with self.archive.open(name) as member:
                while member.read(CHECKSUM_BLOCK):
                    pass
            with self.archive.open(name) as member:
                self.arrays[name] = npy.read_array(member, allow_pickle=False)
        return self.arrays[name]


def _checked_csr(shape: list[int], data: Any, indices: Any, indptr: Any) -> Any:
    matrix = sp.csr_array((data, indices, indptr), shape=tuple(shape))
    matrix.check_format()  # compiled kernels trust the indices
    return matrix
