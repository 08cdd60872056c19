import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from sparsetc import AutoClassifier, load, save, suggest_queries
from sparsetc.labeling import _batch, _pool
from sparsetc.labeling._field import LABEL_VARIANCE, Field
from sparsetc.labeling._regions import regions_around
from sparsetc.regularizers import GlobalLinear
from tests.labeling.models import FITS, blobs, transductive
from tests.samples import accuracy, digits, hide

pytestmark = pytest.mark.filterwarnings("ignore:.*not reached by any label")


@pytest.mark.parametrize("kind", FITS)
def test_a_class_with_no_label_is_asked_about(kind):
    X, y, truth = blobs()
    y[truth == 2] = -1
    rows = suggest_queries(FITS[kind](X, y), 4)
    assert len(set(rows)) == 4 and (y[rows] == -1).all()
    assert 2 in truth[rows]


@pytest.mark.slow
@pytest.mark.parametrize("make", [transductive, lambda: AutoClassifier(random_state=0)])
def test_queries_teach_more_than_random_rows(make):
    X, truth = digits(700)
    gains = []
    for seed in range(3):
        y = hide(truth, 1, seed)
        model = make().fit(X, y)
        for _ in range(3):
            rows = suggest_queries(model, 10)
            model.add_labels(rows, truth[rows])
        rows = np.random.default_rng(seed).choice(np.flatnonzero(y < 0), 30, replace=False)
        by_chance = make().fit(X, y).add_labels(rows, truth[rows])
        gains.append(accuracy(model, truth) - accuracy(by_chance, truth))
    assert np.mean(gains) > 0.02


@pytest.mark.parametrize("regularizer", [None, GlobalLinear()])
def test_unreached_clusters_are_visited_largest_first(regularizer):
    X, y, truth = blobs((80, 80, 20, 60, 40))
    X[truth > 1] += 50 * np.eye(6)[truth[truth > 1]]
    y[truth > 1] = -1
    assert truth[suggest_queries(transductive(regularizer).fit(X, y), 3)].tolist() == [3, 4, 2]


def test_a_batch_is_spread_along_a_boundary():
    X = np.random.default_rng(0).uniform(size=(1500, 2)) * [1, 4]
    y = np.full(len(X), -1)
    y[:100] = X[:100, 0] > 0.5  # enough for the boundary of the model to be near the true one
    asked = X[suggest_queries(transductive().fit(X, y), 10)]
    assert np.median(np.abs(asked[:, 0] - 0.5)) < 0.15
    assert len(np.unique(asked[:, 1].astype(int))) >= 3


def test_outliers_come_after_every_ordinary_row():
    X, y, _ = blobs()
    X[-6:] = 40 * np.eye(6) - 20
    rows = suggest_queries(transductive().fit(X, y), np.count_nonzero(y < 0))
    assert sorted(rows[-6:]) == list(range(234, 240))


@pytest.mark.parametrize("copies", [3, 14])
@pytest.mark.parametrize("shift", [0, 1e6])
def test_copies_of_labelled_and_of_chosen_rows_are_passed_over(copies, shift):
    X, y, _ = blobs((30, 30), labeled=4)
    repeated = np.append(y, np.full((copies - 1) * len(y), -1))
    rows = suggest_queries(transductive().fit(np.tile(X, (copies, 1)) + shift, repeated), 52)
    assert sorted(rows % len(y)) == np.flatnonzero(y < 0).tolist()


def test_empty_rows_come_last_under_cosine():
    X, y, _ = blobs()
    X[-5:] = 0
    rows = suggest_queries(transductive(metric="cosine").fit(sp.csr_array(X), y), 150)
    assert rows.max() < 235


def test_a_large_batch_from_few_regions_is_distinct_and_spread(monkeypatch):
    monkeypatch.setattr(_batch, "N_REGIONS", 12)
    monkeypatch.setattr(_batch, "STEPWISE_CHOICES", 5)
    X, truth = digits(900)
    y = hide(truth, 1)
    rows = suggest_queries(transductive().fit(X, y), 500)
    assert len(set(rows)) == 500 and (y[rows] == -1).all() and len(set(truth[rows])) == 10


def test_a_model_with_no_graph_answers_in_the_rows_of_all_its_data(monkeypatch):
    monkeypatch.setattr(_pool, "SEARCHED_ROWS", 100)
    X, y, truth = blobs((200, 200, 100))
    X[truth == 2] += 30
    y[truth == 2] = -1
    rows = suggest_queries(transductive(GlobalLinear()).fit(X, y), 20)
    assert truth[rows[0]] == 2 and (y[rows] == -1).all()


def test_the_same_model_gives_the_same_rows_after_saving_and_in_other_units(tmp_path):
    X, y, _ = blobs(labeled=2)
    model = transductive().fit(X, y)
    scores, rows = model.scores_.copy(), suggest_queries(model, 8).tolist()
    save(model, tmp_path / "model")
    assert suggest_queries(load(tmp_path / "model"), 8).tolist() == rows
    assert suggest_queries(transductive().fit(X * 1e-6, y), 8).tolist() == rows
    assert (model.scores_ == scores).all()


@pytest.mark.parametrize("n", [0, -1, 2.0, True, "3", None])
def test_n_must_be_a_positive_integer(n):
    with pytest.raises(ValueError, match="n must be a positive integer"):
        suggest_queries(transductive().fit(*blobs()[:2]), n)


def test_more_queries_than_unlabelled_rows_are_refused():
    X, y, truth = blobs()
    with pytest.raises(ValueError, match="n=205 is more than the number of unlabelled rows, 204"):
        suggest_queries(transductive().fit(X, y), 205)
    with pytest.raises(ValueError, match="every row has a label"):
        suggest_queries(transductive().fit(X, truth), 1)


@given(st.integers(3, 60), st.sampled_from([1, 2, 100]), st.integers(0, 1000))
def test_any_batch_holds_distinct_unlabelled_rows(n_rows, n_values, seed):
    generator = np.random.default_rng(seed)
    X, y = generator.integers(n_values, size=(n_rows, 2)), generator.choice([0, 2, -1, -1], n_rows)
    y[:3] = 0, 2, -1
    n = generator.integers(np.count_nonzero(y < 0)) + 1
    rows = suggest_queries(transductive().fit(X, y), n)
    assert rows.dtype.kind == "i" and len(set(rows)) == len(rows) == n and (y[rows] == -1).all()


def test_a_gain_is_the_fall_in_weighted_variance():
    generator = np.random.default_rng(0)
    links, weights = np.triu(generator.integers(5, size=(8, 8)), 1), generator.uniform(size=8)
    links, counts = links + links.T, np.array([2, 0, 0, 1, 0, 0, 0, 0])
    field, prior = Field(links, counts), Field(links, 0 * counts).covariance
    gain, before = field.gains(weights)[4], weights @ field.covariance.diagonal()
    field.observe(4)
    counts[4] += 1
    posterior = np.linalg.inv(np.linalg.inv(prior) + np.diag(counts / LABEL_VARIANCE))
    np.testing.assert_allclose(field.covariance, posterior, atol=1e-9)
    assert gain == pytest.approx(before - weights @ posterior.diagonal())


def test_regions_divide_a_path_and_leave_out_what_is_cut_off():
    edges = sp.csr_array(np.diag([1.0, 1, 1, 1, 1, 0, 1], 1))
    regions = regions_around(np.array([0, 5]), edges)
    assert regions.of_row.tolist() == [0, 0, 0, 1, 1, 1, -1, -1]
    assert regions.links.tolist() == [[0, 1], [1, 0]]
    assert regions.totals(np.arange(8)).tolist() == [3, 12]
