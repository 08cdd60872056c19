import io
import json
import tracemalloc
import zipfile

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from sparsetc._runtime.errors import InputError
from sparsetc.persistence._archive import MANIFEST, VERSION, read_archive, write_archive

KEYS = st.text() | st.sampled_from(["$array", "$dict", "$float"])
SHAPES = arrays.array_shapes(min_dims=0, min_side=0, max_side=3)
LEAVES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(),
    arrays.arrays(st.sampled_from(["?", "u1", ">i4", "f4", "f8", "U3"]), SHAPES),
    st.lists(st.text() | st.none()).map(lambda items: np.array(items, dtype=object)),
)
TREES = st.recursive(
    LEAVES, lambda tree: st.lists(tree) | st.dictionaries(KEYS, tree), max_leaves=8
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(TREES)
def test_any_tree_comes_back(tmp_path_factory, tree):
    path = tmp_path_factory.getbasetemp() / "tree"
    write_archive(path, tree)
    assert repr(read_archive(path)) == repr(tree)


def test_sparse_arrays_stay_sparse_and_shared_arrays_shared(tmp_path):
    matrix, shared = sp.random_array((9, 7), density=0.3, format="csr", rng=0), np.arange(5)
    write_archive(tmp_path / "a", {"matrix": matrix, "twice": (shared, shared)})
    tree = read_archive(tmp_path / "a")
    assert isinstance(tree["matrix"], sp.csr_array)
    assert (tree["matrix"] != matrix).nnz == 0
    assert tree["twice"][0] is tree["twice"][1]


def test_a_mapped_array_is_streamed(tmp_path):
    mapped = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float64, (1 << 20, 12))
    tracemalloc.start()
    write_archive(tmp_path / "a", mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 2


def test_damage_is_refused_or_harmless(tmp_path):
    tree = {"x": np.arange(4.0), "name": "rose"}
    write_archive(tmp_path / "a", tree)
    whole = (tmp_path / "a").read_bytes()
    flipped = [whole[:i] + bytes([whole[i] ^ 0x55]) + whole[i + 1 :] for i in range(len(whole))]
    for content in flipped + [whole[:i] for i in range(0, len(whole), 7)]:
        (tmp_path / "b").write_bytes(content)
        try:
            assert repr(read_archive(tmp_path / "b")) == repr(tree)
        except InputError as error:
            assert "damaged" in str(error)


def npy_claiming(n_values, content=b"", dtype="<f8"):
    stream = io.BytesIO()
    header = {"descr": dtype, "fortran_order": False, "shape": (n_values,)}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue() + content


def pack(path, array, method=zipfile.ZIP_STORED, padding=0, claimed=None):
    manifest = json.dumps({"format": "sparsetc", "version": 1, "tree": {"$array": "a.npy"}})
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr(MANIFEST, manifest + " " * padding)
        archive.writestr("a.npy", array)
        for name, size in (claimed or {}).items():
            archive.getinfo(name).file_size = size


LARGE = 1 << 24
DEFLATED = zipfile.ZIP_DEFLATED
BOASTS = {
    "array header": lambda path: pack(path, npy_claiming(1 << 30)),
    "values of no size": lambda path: pack(path, npy_claiming(1 << 40, dtype="|V0")),
    "header and directory": lambda path: pack(
        path, npy_claiming(1 << 27), claimed={"a.npy": 128 + (1 << 30)}
    ),
    "inflating array": lambda path: pack(path, npy_claiming(LARGE // 8, bytes(LARGE)), DEFLATED),
    "inflating manifest": lambda path: pack(path, npy_claiming(0), DEFLATED, LARGE),
    "hidden inflation": lambda path: pack(path, npy_claiming(0), DEFLATED, LARGE, {MANIFEST: 99}),
    "bzip2": lambda path: pack(path, npy_claiming(0), zipfile.ZIP_BZIP2, LARGE, {MANIFEST: 99}),
}


@pytest.mark.parametrize("name", BOASTS)
def test_a_false_or_inflating_size_is_refused_before_it_is_allocated(tmp_path, name):
    BOASTS[name](tmp_path / "a")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="damaged"):
            read_archive(tmp_path / "a")
        assert tracemalloc.get_traced_memory()[1] < LARGE / 10
    finally:
        tracemalloc.stop()


def test_a_file_that_was_packed_anew_is_read(tmp_path):
    pack(tmp_path / "a", npy_claiming(3, np.arange(3.0).tobytes()), DEFLATED)
    assert read_archive(tmp_path / "a").tolist() == [0, 1, 2]


def test_a_newer_file_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a", "w") as archive:
        archive.writestr(MANIFEST, json.dumps({"format": "sparsetc", "version": VERSION + 1}))
    with pytest.raises(ValueError, match="newer sparsetc"):
        read_archive(tmp_path / "a")


def test_what_would_need_pickle_is_refused_and_the_old_file_kept(tmp_path):
    write_archive(tmp_path / "a", "old")
    with pytest.raises(TypeError, match="type set"):
        write_archive(tmp_path / "a", np.array([{1}], dtype=object))
    assert read_archive(tmp_path / "a") == "old"
