import subprocess
import sys
import warnings

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from tests.labeling.models import blobs

FIT = "fit cells.h5ad --label-column cell_type --method laplacian --json"
TYPES = np.array(["B", "NK", "T"])


@pytest.fixture
def cells(tmp_path):
    X, y, truth = blobs()
    generator = np.random.default_rng(0)
    obs = pd.DataFrame(
        {
            "cell_type": pd.Categorical.from_codes(y, TYPES),
            "truth": pd.Categorical.from_codes(truth, TYPES, ordered=True),
            "label": pd.array(np.where(y < 0, None, y), "Int64"),
        },
        [f"AAAC{row}-1" for row in range(len(X))],
    )
    counts = sp.csr_matrix(generator.poisson(1 + 20 * np.eye(6)[truth]).astype(np.float32))
    data = anndata.AnnData(counts, obs, pd.DataFrame(index=list("abcdef")), {"run": {"seed": 3}})
    data.obsm["X_pca"] = (X - X.mean(axis=0)).astype(np.float32)
    data.obsm["X_noise"] = generator.normal(size=(len(X), 4))
    data.layers["twice"], data.raw = 2 * counts, data.copy()
    save(data, tmp_path / "cells.h5ad")
    return data


def save(data, path):
    """pandas 3 makes strings of a type that anndata writes only when told to."""
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(path, compression="gzip")


def agreement(path, cells):
    return np.mean(pd.read_csv(path)["label"] == cells.obs["truth"].to_numpy())


def test_the_components_are_used_and_the_counts_never_read(run, cells):
    with h5py.File("cells.h5ad", "r+") as file:
        del file["X/indptr"], file["raw/X/indptr"], file["layers/twice/indptr"]
    summary = run(f"{FIT} -o out.csv").summary
    assert (summary["columns"], summary["standardized"], summary["warnings"]) == (6, False, [])
    assert pd.read_csv("out.csv")["cell"].tolist() == cells.obs_names.tolist()
    assert agreement("out.csv", cells) > 0.97


def test_another_matrix_is_named(run, cells):
    assert run(f"{FIT} --obsm X_noise -o out.csv").summary["columns"] == 4
    assert "of 'X_noise', 'X_pca', 'X'" in run(f"{FIT} --obsm X_umap -o out.csv").err


def test_without_components_the_genes_serve_with_a_warning_and_are_matched_by_name(run, cells):
    del cells.obsm["X_pca"]
    save(cells, "cells.h5ad")
    assert "raw counts" in run(f"{FIT} -o out.csv --save model").summary["warnings"][0]
    save(cells[:, ::-1].copy(), "reordered.h5ad")
    save(cells[:, 1:].copy(), "fewer.h5ad")
    assert run("predict model reordered.h5ad -o new.csv").code == 0
    assert agreement("new.csv", cells) > 0.97
    assert "lacks columns of the model: 'a'" in run("predict model fewer.h5ad -o new.csv").err


def test_results_are_added_to_obs_and_nothing_else_changes(run, cells):
    def contents(path):
        found = {}
        with h5py.File(path) as file:
            file.visititems(lambda name, node: found.update({name: describe(node)}))
        return found

    def describe(node):
        values = np.asarray(node[()]).tolist() if isinstance(node, h5py.Dataset) else None
        return values, {key: str(v) for key, v in node.attrs.items() if key != "column-order"}

    assert run(f"{FIT} -o out.h5ad").code == run(f"{FIT} -o out.csv").code == 0
    after, table = contents("out.h5ad"), pd.read_csv("out.csv", index_col="cell")
    assert {k: v for k, v in after.items() if "sparsetc_" not in k} == contents("cells.h5ad")
    obs = anndata.read_h5ad("out.h5ad").obs
    assert list(obs) == [*cells.obs, *(f"sparsetc_{name}" for name in table)]
    assert obs["sparsetc_label"].cat.categories.tolist() == TYPES.tolist()
    for name in table:
        assert obs[f"sparsetc_{name}"].dropna().to_dict() == table[name].dropna().to_dict()
    again = run(f"{FIT.replace('cells', 'out')} -o again.h5ad").summary
    assert "are replaced" in again["warnings"][0]
    pd.testing.assert_frame_equal(anndata.read_h5ad("again.h5ad").obs, obs)


def test_labels_are_matched_by_the_cells_names(run, cells):
    cells.obs[["cell_type"]].dropna()[::-1].to_csv("first.csv")
    given = "cells.h5ad --method laplacian --labels first.csv"
    assert run(f"suggest {given} --show truth -n 5 -o next.csv").code == 0
    asked = pd.read_csv("next.csv")
    assert asked["truth"].tolist() == cells.obs["truth"][asked["cell"]].tolist()
    asked.assign(label=asked["truth"]).drop(columns="row").to_csv("next.csv", index=False)
    assert run(f"fit {given} --labels next.csv --json -o out.csv").summary["labels"] == 41
    assert agreement("out.csv", cells) > 0.97


def test_new_cells_with_axes_of_their_own_get_a_warning(run, cells):
    run(f"{FIT} -o out.csv --save model")
    some = cells[50:].copy()
    save(some, "projected.h5ad")
    some.obsm["X_pca"] = some.obsm["X_pca"] - some.obsm["X_pca"].mean(axis=0)
    save(some, "own.h5ad")
    assert run("predict model projected.h5ad -o new.h5ad --json").summary["warnings"] == []
    assert "axes are not the model's" in run("predict model own.h5ad -o new.csv").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit cells.h5ad -o out.csv", "has the columns 'cell', 'cell_type'"),
        ("fit wines.csv --label-column kind -o out.h5ad", "which is no .h5ad file"),
        ("fit wines.csv --label-column kind --obsm X -o out.csv", "which --obsm is for"),
        ("audit cells.h5ad --label-column cell_type -o out.h5ad", "CSV or Parquet"),
        ("fit other.h5 --label-column kind -o out.csv", "not AnnData"),
        (f"{FIT} -o cells.h5ad", "would overwrite"),
    ],
)
def test_a_mistake_is_named(run, cells, wines, line, message):
    h5py.File("other.h5", "w").close()
    outcome = run(line)
    assert outcome.code == 2 and message in outcome.err


def check_copy(run, cells, data="cells.h5ad"):
    assert run(f"{FIT.replace('cells.h5ad', data)} -o out.h5ad").summary["warnings"] == []
    obs = anndata.read_h5ad("out.h5ad").obs
    pd.testing.assert_frame_equal(obs.iloc[:, :-5], anndata.read_h5ad(data).obs)
    assert np.mean(obs["sparsetc_label"].to_numpy() == cells.obs["truth"].to_numpy()) > 0.97


def test_names_of_a_fixed_length_as_julia_writes_them(run, cells):
    with h5py.File("cells.h5ad", "r+") as file:
        file["obs"].attrs["column-order"] = np.array(list(cells.obs), "S")
    check_copy(run, cells)


@pytest.mark.parametrize("is_repeated", [True, False])
def test_a_named_index_keeps_its_name(run, cells, is_repeated):
    cells.obs.index.name = "barcode"
    cells.obs = cells.obs.assign(barcode=cells.obs_names) if is_repeated else cells.obs
    save(cells, "cells.h5ad")
    check_copy(run, cells)


def test_the_layout_of_anndata_0_7(run, cells):
    with h5py.File("cells.h5ad", "r+") as file:
        del file["obs"]
        obs, column = file.create_group("obs"), cells.obs["cell_type"].array
        obs["_index"], obs["cell_type"] = cells.obs_names.tolist(), column.codes
        obs["__categories/cell_type"] = TYPES.tolist()
        obs["cell_type"].attrs["categories"] = obs["__categories/cell_type"].ref
        obs.attrs.update({"_index": "_index", "column-order": ["cell_type"]})
        obs.attrs.update({"encoding-type": "dataframe", "encoding-version": "0.1.0"})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", anndata.OldFormatWarning)
        check_copy(run, cells)


@pytest.mark.skipif(not hasattr(anndata, "WriteCompat"), reason="needs anndata 0.14")
def test_the_layout_of_anndata_0_14(run, cells):
    cells.obs["CD4/CD8"] = 0.5
    cells.write_h5ad("cells.h5ad", compat="0.14")
    check_copy(run, cells)


def test_a_later_layout_is_named(run, cells):
    with h5py.File("cells.h5ad", "r+") as file:
        file["obs"].attrs["encoding-version"] = "9.0.0"
    assert "upgrade anndata" in run(f"{FIT} -o out.csv").err


def test_a_zarr_store_reads_as_the_file_does(run, cells):
    zarr = pytest.importorskip("zarr")
    with anndata.settings.override(allow_write_nullable_strings=True), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cells.write_zarr("cells.zarr")
    assert run(f"{FIT.replace('h5ad', 'zarr')} --obsm X_pca -o out.csv").summary["warnings"] == []
    assert agreement("out.csv", cells) > 0.97
    zarr.save("plain.zarr", np.eye(3))
    assert "Zarr store, but not AnnData" in run("fit plain.zarr --label-column a -o out.csv").err


@pytest.mark.slow
@pytest.mark.parametrize("is_installed", [True, False])
def test_compression_by_a_plugin(run, cells, is_installed):
    hdf5plugin = pytest.importorskip("hdf5plugin")
    cells.obsm["X_pca"] = np.tile(cells.obsm["X_pca"], 5)  # or it would be stored as it is
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad("cells.h5ad", compression=hdf5plugin.FILTERS["zstd"])
    hide = "" if is_installed else "sys.modules['hdf5plugin'] = None"
    code = f"import sys\n{hide}\nfrom sparsetc.cli._main import main\nsys.exit(main(sys.argv[1:]))"
    line = [sys.executable, "-c", code, *f"{FIT} -o out.csv".split()]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == (0 if is_installed else 2)
    assert ("pip install hdf5plugin" in done.stderr) != is_installed
