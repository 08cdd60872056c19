"""AnnData on disk, an element at a time. Its layout varies, so anndata says what is where."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from sparsetc._runtime.errors import DAMAGE, InputError, shortened
from sparsetc._runtime.extras import optional
from sparsetc._runtime.memory import require_memory
from sparsetc.data._place import Place

ZARR_FILES = ("zarr.json", ".zgroup", ".zarray")
BYTES_PER_STRING = 100  # as a Python object, and then as a cell
BYTES_PER_COLUMN_BYTE = 3  # as it is read, in a frame, and as cells
OLD_OBS = "sparsetc-old-obs"


def is_zarr(path: str) -> bool:
    return any(os.path.isfile(os.path.join(path, name)) for name in ZARR_FILES)


class Store:
    """`root` is the top group of an HDF5 file or a Zarr store."""

    def __init__(self, anndata: Any, root: Any, path: str) -> None:
        self._anndata, self.root, self._path = anndata, root, path

    def embeddings(self) -> dict[str, str]:
        """Where each matrix of `obsm` is."""
        if "obsm" not in self.root:
            return {}
        return {name: place[0] for name, place in sorted(self._places("obsm").items())}

    def read(self, place: str) -> Any:
        self._require_room([place], 1)
        return self._anndata.io.read_elem(self.root[place])

    def column_names(self, frame: str) -> list[str]:
        return list(self.read(frame) if self._is_one_piece(frame) else self._places(frame))

    def frame(self, frame: str, names: Sequence[str]) -> pd.DataFrame:
        """The index and these columns of `obs` or `var`."""
        if self._is_one_piece(frame):
            return self.read(frame)[list(names)]
        places = self._places(frame)
        own = [places[name].iloc[0] for name in names]
        self._require_room([places.index[0], *own], BYTES_PER_COLUMN_BYTE)
        index = pd.Index(self.read(places.index[0]), name=places.index.name)
        return pd.DataFrame(dict(zip(names, map(self.read, own), strict=True)), index)

    def add_to_obs(self, columns: Mapping[str, Any]) -> None:
        """anndata lays the frame out anew, and the other columns move into it as they are."""
        root = self.root
        if self._is_one_piece("obs"):
            obs = self.read("obs").assign(**columns)
            with self._anndata.settings.override(allow_write_nullable_strings=True):
                return self._anndata.io.write_elem(root, "obs", obs)
        old = self._places("obs")
        n_rows = len(next(iter(columns.values())))
        stand_ins = dict.fromkeys(old, np.zeros(n_rows, bool))
        index = pd.Index(np.arange(n_rows), name=old.index.name)
        if index.name in stand_ins:  # anndata lets a column repeat the index
            stand_ins[index.name] = index.to_numpy()
        # From 0.14, anndata can keep the columns' names in an array, which allows any name.
        profile = {} if "column-order" in root["obs"].attrs else {"compat": "0.14"}
        kept = {name: root[old[name].iloc[0]] for name in old if name not in columns}
        names, attributes = root[old.index[0]], dict(root["obs"].attrs)
        root.move("obs", OLD_OBS)
        obs = pd.DataFrame(stand_ins | dict(columns), index)
        self._anndata.io.write_elem(root, "obs", obs, **profile)
        root["obs"].attrs.update(
            {k: v for k, v in attributes.items() if k not in root["obs"].attrs}
        )
        new = self._places("obs")
        for place, element in [(new.index[0], names), *((new[n].iloc[0], kept[n]) for n in kept)]:
            del root[place]
            root[place] = element
        del root[OLD_OBS]

    def _places(self, name: str) -> Any:
        """A frame or a mapping as anndata reads it, but with each element's path for its values."""
        group = self.root[name]

        def path_of(read: Any, _: str, element: Any, *, iospec: Any) -> Any:
            return read(element) if element.name == group.name else np.array([element.name], object)

        return self._anndata.experimental.read_dispatched(group, path_of)

    def _is_one_piece(self, frame: str) -> bool:
        """Whether anndata 0.7 wrote it, whose columns cannot be read one by one."""
        return self.root[frame].attrs.get("encoding-version") in ("0.1.0", b"0.1.0")

    def _require_room(self, places: Sequence[str], copies: int) -> None:
        sizes = {place: _n_bytes(self.root[place]) for place in places}
        largest = max(sizes, key=sizes.__getitem__).lstrip("/")
        advice = f"its {shortened(largest)} is the largest part"
        require_memory(copies * sum(sizes.values()), f"reading {self._path}", advice)


def _n_bytes(element: Any) -> float:
    if not hasattr(element, "dtype"):
        return sum(_n_bytes(element[key]) for key in element.keys())  # noqa: SIM118  (Zarr's groups)
    overhead = BYTES_PER_STRING * (element.dtype.kind in "OSUT")
    return (element.size or 0) * (element.dtype.itemsize + overhead)


@contextmanager
def opened_store(path: str, copy: str | None = None) -> Iterator[Store]:
    """The data at `path` for reading, or a `copy` of that file for writing."""
    anndata = optional("anndata", "anndata", f"reading {path}")
    with suppress(ImportError):
        import_module("hdf5plugin")  # gives HDF5 its further kinds of compression
    try:
        with warnings.catch_warnings(), _root(path, copy) as root:
            warnings.filterwarnings("ignore", module="anndata|zarr")  # of older, readable layouts
            if not hasattr(root, "keys") or not hasattr(root.get("obs"), "keys"):
                raise Place(path).error(
                    f"is {'a Zarr store' if is_zarr(path) else 'HDF5'}, but not AnnData as anndata "
                    "0.7 and later write it; read it with scanpy, and save it with write_h5ad, or "
                    "save a plain array as .npy"
                )
            yield Store(anndata, root, path)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if copy and isinstance(error, OSError):
            raise
        if type(error).__name__ == "IORegistryError":
            fault = "was written by a later anndata; run: pip install --upgrade anndata"
            raise Place(path).error(fault) from error
        if isinstance(error, OSError) and ("plugin" in str(error) or "registered" in str(error)):
            fault = "is compressed by a plugin of HDF5; run: pip install hdf5plugin"
            raise Place(path).error(fault) from error
        if isinstance(error, DAMAGE):
            raise Place(path).damaged(error) from error
        raise


def _root(path: str, copy: str | None) -> Any:
    if is_zarr(path):
        return nullcontext(optional("zarr", "anndata", f"reading {path}").open(path, mode="r"))
    return import_module("h5py").File(copy or path, "r+" if copy else "r")
