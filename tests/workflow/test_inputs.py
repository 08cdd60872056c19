"""Whatever holds the data, a `Labeler` gives the labels of the command line."""

import inspect
from pathlib import Path

import anndata
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp

import sparsetc
from sparsetc import Labeler, WeightedGraph
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.notices import PlaceholderWarning, UnequalUnitsWarning
from sparsetc.cli._main import build_parser
from tests.samples import clouds, communities
from tests.workflow.conftest import KINDS, TABLE, TEXT, flags, tickets

FRAME, TRUTH = tickets()
HOLDERS = {
    "pandas": lambda: FRAME,
    "nullable": lambda: FRAME.convert_dtypes(),
    "arrow-backed": lambda: FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "id as index": lambda: FRAME.set_index("ticket"),
    "another index": lambda: FRAME.set_axis(FRAME.index[::-1] % 7),
    "polars": lambda: pl.from_pandas(FRAME),
    "lazy polars": lambda: pl.from_pandas(FRAME).lazy(),
    "arrow": lambda: pa.Table.from_pandas(FRAME),
    "dask": lambda: dd.from_pandas(FRAME, npartitions=3),
    "parquet": lambda: FRAME.to_parquet("t.parquet") or Path("t.parquet"),
}


def written(path="out.csv", key="ticket"):
    return pd.read_csv(path, index_col=key)


def assert_same(results, expected):
    assert results.index.tolist() == expected.index.tolist()
    assert results.columns.tolist() == expected.columns.tolist()
    for name in results:
        assert results[name].dropna().tolist() == expected[name].dropna().tolist(), name


@pytest.mark.parametrize("options", [TABLE, TEXT], ids=["table", "text"])
@pytest.mark.parametrize("holder", HOLDERS)
def test_every_holder_gives_the_command_lines_results(run, holder, options):
    FRAME.to_csv("t.csv", index=False)
    assert run(f"fit t.csv {flags(options)} -o out.csv").code == 0
    job = Labeler(HOLDERS[holder](), **options)
    assert_same(job.results(), written())
    assert np.mean(job.results()["label"] == TRUTH) > 0.9
    job.write("own.csv")
    assert Path("own.csv").read_bytes() == Path("out.csv").read_bytes()
    batch = job.suggest(3)
    assert batch["body"].tolist() == FRAME.set_index("ticket").loc[batch.index, "body"].tolist()


def test_every_flag_that_reads_or_fits_is_a_keyword():
    given = vars(build_parser().parse_args(["fit", "data", "-o", "out"]))
    own = {"command", "given", "output", "json", "save", "report"}
    renamed = {"seed": "random_state", "jobs": "n_jobs"}
    keywords = inspect.signature(Labeler).parameters
    for flag in given.keys() - own - {"data"}:
        default = keywords[renamed.get(flag, flag)].default
        assert (default or None) == (given[flag] or None), flag


@pytest.mark.parametrize(
    "more",
    [
        {"method": "laplacian", "metric": "cosine"},
        {"scale": "none", "categorical": ["urgent"]},
        {"class_prior": "billing=5,delivery=1,refund=1", "cache": "kept"},
    ],
    ids=str,
)
def test_options_mean_what_their_flags_do(run, more):
    FRAME.to_csv("t.csv", index=False)
    run(f"fit t.csv {flags(TABLE | more)} --seed 3 -o out.csv")
    results = Labeler(FRAME, **TABLE, **more, random_state=3).results()
    assert_same(results, written())
    assert not results.equals(Labeler(FRAME, **TABLE, random_state=3).results())


def test_a_fault_is_named_in_pythons_own_words():
    options = {"label_column": "kind", "id_column": "ticket", "ignore": "body"}
    frame = FRAME.assign(amount=FRAME["amount"].astype(object).where(FRAME.index != 5, "oops"))
    with pytest.raises(InputError, match=r"row 5, column 'amount' .* in categorical=") as caught:
        Labeler(frame, **options).results()
    assert (caught.value.column, caught.value.option) == ("amount", "categorical")


@pytest.mark.filterwarnings("ignore:.*is left out")
def test_columns_of_any_type_and_name_are_read():
    n = len(FRAME)
    odd = FRAME[["amount", "days", "kind"]].set_axis([0, ("a", "b"), 2], axis=1)
    odd["bins"], odd["quarter"] = pd.cut(FRAME["days"], 3), FRAME["opened"].dt.to_period("Q")
    odd["mixed"], odd["none"] = [[1, "two", "three", None][row % 4] for row in range(n)], None
    odd["sparse"], odd["zone"] = (
        pd.arrays.SparseArray(np.arange(n) % 2),
        FRAME["opened"].dt.tz_localize("UTC"),
    )
    odd["wait"] = pd.to_timedelta(FRAME["days"], unit="D")
    job = Labeler(odd, label_column=2, impute=True)
    assert np.mean(job.results()["label"].to_numpy() == TRUTH) > 0.85
    facts = job.summary().facts
    assert facts["one_hot"] == {"bins": 3, "quarter": 3, "mixed": 4}
    assert set(facts["left_out"]) == {"none"} and facts["dates"] == ["zone"]


@pytest.mark.parametrize(
    "classes",
    [[3, 1, 2], [0.5, 1.5, 2.5], [True, False, False], ["007", "1.0", "x"], [2**62, 5, 6]],
    ids=str,
)
def test_classes_come_back_as_they_went_in(classes):
    names = dict(zip(KINDS, classes, strict=True))
    frame = FRAME.assign(kind=pd.Series([names.get(each) for each in FRAME["kind"]], dtype=object))
    results = Labeler(frame, **TABLE).results()
    assert results["given"].dropna().tolist() == frame["kind"].dropna().tolist()
    for column in ("label", "given"):
        found = results[column].dropna().tolist()
        assert set(found) == set(classes) and set(map(type, found)) == {type(classes[0])}


@pytest.mark.parametrize(
    "holder", [np.asarray, sp.csr_array, lambda X: da.from_array(X, 50), np.ndarray.tolist]
)
def test_an_array_is_labelled_as_its_file_is_and_never_changed(run, holder):
    X, y, _ = clouds()
    X[3, 1] = np.nan
    given = holder(X.copy())
    path = "X.npz" if sp.issparse(given) else "X.npy"
    sp.save_npz(path, given) if sp.issparse(given) else np.save(path, X)
    np.save("y.npy", y)
    run(f"fit {path} --labels y.npy --impute --scale standard -o out.csv")
    job = Labeler(given, labels=y, impute=True, scale="standard")
    assert_same(job.results(), written(key=None))
    np.testing.assert_array_equal(given.toarray() if sp.issparse(given) else given, X)
    batch = job.suggest(4)
    np.testing.assert_array_equal(batch.to_numpy(float), X[batch.index])
    assert job.predict(batch).index.equals(batch.index)


def test_an_anndata_is_labelled_as_its_file_is(run):
    X, y, _ = clouds()
    names = pd.Index([f"cell{row}" for row in range(len(y))], object)
    obs = pd.DataFrame({"kind": pd.Categorical.from_codes(y, list("abc"))}, names)
    (cells := anndata.AnnData(obs=obs, obsm={"X_pca": X})).write_h5ad("cells.h5ad")
    run("fit cells.h5ad --label-column kind -o out.csv")
    assert_same(Labeler(cells, label_column="kind").results(), written(key="cell"))
    job = Labeler("cells.h5ad", label_column="kind").add_labels({"cell0": "c"})
    job.write("out.h5ad")
    assert anndata.read_h5ad("out.h5ad").obs.loc["cell0", "sparsetc_given"] == "c"


def test_labels_may_come_beside_the_data_in_any_form():
    expected, known = Labeler(FRAME, **TABLE).results(), FRAME.set_index("ticket")["kind"]
    known.dropna().rename("label").to_csv("labels.csv")
    options = TABLE | {"label_column": None, "ignore": ["body", "opened", "kind"]}
    shuffled = known.sample(frac=1, random_state=0)
    forms = ["labels.csv", [Path("labels.csv")], shuffled, known.dropna().to_dict(), list(known)]
    for labels in [*forms, known.to_numpy(), pl.from_pandas(known)]:
        assert Labeler(FRAME, **options, labels=labels).results().equals(expected)


def test_hints_and_class_names_may_be_in_memory(run):
    FRAME.to_csv("t.csv", index=False)
    options = TEXT | {"label_column": None}
    votes = pd.get_dummies(TRUTH, dtype=float)[:60]
    votes.to_csv("hints.csv")
    run(f"fit t.csv {flags(TEXT)} --hints hints.csv -o out.csv")
    assert_same(Labeler(FRAME, **TEXT, hints=votes[::-1]).results(), written())
    by_index = Labeler(FRAME.set_index("ticket"), **TEXT | {"id_column": None}, hints="hints.csv")
    assert_same(by_index.results(), written())
    names = {"billing": "invoice fee", "delivery": "parcel courier", "refund": "money back"}
    job = Labeler(FRAME, **options, classes=names)
    assert np.mean(job.results()["label"] == TRUTH) > 0.95 and np.isnan(job.estimate_error().error)


def test_edges_may_be_in_memory(run):
    adjacency, y, _ = communities()
    nodes = pd.DataFrame({"id": [f"n{row}" for row in range(len(y))], "kind": y})
    upper = sp.triu(adjacency).tocoo()
    links = (
        pd.DataFrame({"source": upper.row, "target": upper.col})
        .map("n{}".format)
        .assign(weight=upper.data)
    )
    nodes.to_csv("nodes.csv", index=False), links.to_csv("links.csv", index=False)
    run("fit nodes.csv --id-column id --label-column kind --edges links.csv -o out.csv")
    for edges in (links, pl.from_pandas(links), adjacency, WeightedGraph(adjacency)):
        job = Labeler(nodes.set_index("id"), label_column="kind", edges=edges)
        assert_same(job.results(), written(key="id"))
    with pytest.raises(InputError, match="edges alone"):
        job.predict(nodes)


def test_a_later_change_to_the_frame_changes_nothing():
    frame = FRAME.copy()
    job = Labeler(frame, **TABLE)
    frame.loc[:, "days"] = 0.0
    frame.sort_values("ticket", inplace=True)
    assert job.results().equals(Labeler(FRAME, **TABLE).results())
    assert job.suggest(3).equals(Labeler(FRAME, **TABLE).suggest(3))


def test_the_estimators_warnings_advise_what_a_job_can_do():
    frame = FRAME.assign(kind=FRAME["kind"].fillna("unknown"))
    with pytest.warns(PlaceholderWarning, match="name it with unlabeled= ") as caught:
        Labeler(frame, **TABLE).results()
    assert {each.filename for each in caught} == {__file__}
    with pytest.warns(UnequalUnitsWarning, match="'days' .* scale='standard'") as caught:
        Labeler(
            FRAME.assign(days=FRAME["days"] * 1e4), **TABLE, scale="none", method="laplacian"
        ).estimate_error()
    assert len([each for each in caught if each.category is UnequalUnitsWarning]) == 1


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        (
            {"label_colum": "kind"},
            TypeError,
            "no option 'label_colum'; did you mean 'label_column'",
        ),
        ({"seed": 1}, TypeError, "'seed'; did you mean 'random_state'"),
        ({"label_column": "kinds"}, InputError, "no column 'kinds', which label_column= names"),
        ({"ignore": ["colour"]}, InputError, "no column 'colour'"),
        ({"text_column": "bod"}, InputError, "did you mean 'body'"),
        ({"text_column": ["body"]}, InputError, "text_column takes a name"),
        ({"method": "best"}, InputError, "method must be one of"),
        ({"impute": "yes"}, InputError, "impute must be True or False"),
        ({"max_memory": "lots"}, InputError, "max_memory must be a size"),
        ({"n_jobs": 0}, InputError, "n_jobs"),
        ({"sheet": "first"}, InputError, "sheet= does not apply"),
        ({"encoder": "tfidf"}, InputError, "encoder= needs text_column="),
        ({"labels": ["a", "b"]}, InputError, "2 values for 240 rows"),
        ({"labels": {-5: "a"}}, InputError, "labels names the key -5"),
        ({"labels": ["absent.csv"]}, FileNotFoundError, "absent.csv"),
    ],
)
def test_a_bad_option_is_named_at_once(options, error, message):
    with pytest.raises(error, match=message):
        Labeler(FRAME, **options)


@pytest.mark.parametrize(
    "data", [None, 3, {"a": [1]}, FRAME["body"], FRAME[:0]], ids=lambda d: type(d).__name__
)
def test_what_is_no_data_is_refused(data):
    with pytest.raises(InputError, match=r"must be a path|has no rows"):
        Labeler(data)


def test_the_public_modules_hold_what_is_raised_and_returned():
    job = Labeler(FRAME, **TABLE)
    assert isinstance(job.estimate_error(), sparsetc.results.ErrorEstimate)
    assert isinstance(job.summary(), sparsetc.results.Summary)
    warnings = sparsetc.exceptions.SparsetcWarning.__subclasses__()
    assert {each.__name__ for each in warnings} < set(sparsetc.exceptions.__all__)


def test_a_masked_value_is_a_gap():
    X, y, _ = clouds()
    with pytest.raises(InputError, match=r"row 0, column 2 .* missing value"):
        Labeler(np.ma.masked_equal(X, X[0, 2]), labels=y).results()
