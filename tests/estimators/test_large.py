"""An X that does not fit. Only the data counts here, so that small arrays stand for large ones."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from hypothesis import given, settings
from hypothesis import strategies as st

import sparsetc
from sparsetc import AutoClassifier, TransductiveClassifier
from sparsetc._runtime import memory
from sparsetc.model._plan import Plan
from tests.clusters import two_workers
from tests.labeling.models import blobs

pytestmark = pytest.mark.slow

X, Y, TRUTH = blobs((6000, 6000, 6000), 12)
FRAME = pd.DataFrame(X, columns=list("abcdef"))
LAZY = {
    "array": lambda: da.from_array(X, (2500, 4)),
    "frame": lambda: dd.from_pandas(FRAME, npartitions=5),
    "filtered": lambda: da.from_array(X, 4000)[da.from_array(TRUTH, 4000) >= 0],
}


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(memory, "PROCESS_BYTES", 0)
    monkeypatch.setattr(memory, "COMPILER_BYTES", 0)
    monkeypatch.setattr(memory, "memory_limit", lambda: 19e6)


def on_a_core(rows, y=Y, kind=AutoClassifier):
    with pytest.warns(UserWarning, match="all 18,000 rows do not fit .* a core of"):
        return kind(random_state=0).fit(rows, y)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.booleans(), min_size=1, max_size=60), st.floats(0, 1), st.integers(0, 9))
def test_a_core_has_its_size_every_label_and_no_long_gap(is_labelled, share, seed):
    labelled, free = np.flatnonzero(is_labelled), np.flatnonzero(~np.array(is_labelled))
    n_sampled = round(share * len(free))
    rows = Plan(len(is_labelled), len(labelled) + n_sampled).core(labelled, seed).rows
    assert len(rows) == len(labelled) + n_sampled and set(labelled) <= set(rows)
    gaps = np.diff(np.r_[-1, np.flatnonzero(np.isin(free, rows)), len(free)])
    assert n_sampled == 0 or gaps.max() <= 2 * np.ceil(len(free) / n_sampled)


@pytest.mark.parametrize("kind", [AutoClassifier, TransductiveClassifier])
def test_every_row_gets_its_results(small, kind):
    model = on_a_core(X, kind=kind)
    assert np.mean(model.transduction_ != TRUTH) < 0.01 and model.reached_.all()
    assert model.scores_.shape == model.label_distributions_.shape == (len(X), 3)
    np.testing.assert_array_equal(model.label_distributions_.argmax(axis=1), model.transduction_)
    assert sparsetc.novelty_scores(model).shape == (len(X),)


@pytest.mark.parametrize("name", LAZY)
def test_a_dask_collection_gives_what_its_array_does(small, name):
    lazy, plain = on_a_core(LAZY[name](), da.from_array(Y, 7000)), on_a_core(X)
    np.testing.assert_array_equal(lazy.transduction_, plain.transduction_)
    np.testing.assert_array_equal(lazy.predict(LAZY[name]()), plain.predict(X))
    assert lazy.score(LAZY[name](), TRUTH) == plain.score(X, TRUTH)


def test_a_dask_frame_that_fits_is_solved_whole_and_keeps_its_names():
    table = dd.from_pandas(FRAME.assign(kind=Y)[::4].reset_index(drop=True), npartitions=3)
    lazy = AutoClassifier(random_state=0).fit(table.drop(columns="kind"), table["kind"])
    plain = AutoClassifier(random_state=0).fit(FRAME[::4], Y[::4])
    np.testing.assert_array_equal(lazy.scores_, plain.scores_)
    assert lazy.feature_names_in_.tolist() == list("abcdef")


def test_an_active_cluster_gives_the_local_labels(small):
    local = on_a_core(LAZY["array"]())
    with two_workers() as cluster, Client(cluster):
        remote = on_a_core(LAZY["array"]())
        assert any("on_part" in name for name in cluster.scheduler.task_prefixes)
    np.testing.assert_array_equal(remote.transduction_, local.transduction_)


def test_the_tools_name_the_rows_of_x(small):
    y = Y.copy()
    y[12_003] = 0
    model = on_a_core(X, y)
    assert sparsetc.audit_labels(model).rows[0] == 12_003
    np.testing.assert_array_equal(sparsetc.leave_one_out(model).rows, np.flatnonzero(y >= 0))
    asked = sparsetc.suggest_queries(model, 30)
    assert (y[asked] < 0).all() and set(TRUTH[asked]) == {0, 1, 2}
    checked = np.arange(50, len(X), 60)
    assert sparsetc.certify(model, checked, TRUTH[checked]).accepted.shape == (len(X),)
    with pytest.raises(ValueError, match="fit it again"):
        model.add_labels(asked, TRUTH[asked])


def test_a_saved_model_keeps_the_results_of_all_rows(small, tmp_path):
    sparsetc.save(model := on_a_core(X), tmp_path / "model")
    loaded = sparsetc.load(tmp_path / "model")
    for name in ("transduction_", "scores_", "reached_", "label_distributions_"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(model, name))


def test_a_faulty_value_is_placed(small):
    spoilt = X.copy()
    spoilt[10_007, 2] = np.nan
    with pytest.raises(ValueError, match=r"begins at row 10,000.*row 7"):
        AutoClassifier().fit(da.from_array(spoilt, 5000), Y)
