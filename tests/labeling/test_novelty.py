import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from sparsetc import Labeler, load, novelty_scores, save
from tests.labeling.models import FITS, blobs


def with_a_stranger(n_columns, seed=0):
    """Two labelled clusters, and a third that is six standard deviations from the second."""
    truth = np.arange(900) % 3
    X = np.random.default_rng(seed).normal(size=(len(truth), n_columns))
    X[:, 0] += 6 * truth
    return X, np.where((np.arange(len(X)) < 60) & (truth < 2), truth, -1), truth == 2


@pytest.mark.parametrize("kind", ["local", "auto", "poisson"])
@pytest.mark.parametrize("n_columns", [2, 10, 50])
def test_a_cluster_six_deviations_away_is_novel(kind, n_columns):
    X, y, strange = with_a_stranger(n_columns)
    scores = novelty_scores(FITS[kind](X, y))
    assert roc_auc_score(strange, scores) > 0.97
    assert np.mean(scores[strange] > 0.5) > 0.8 and np.mean(scores[~strange] > 0.5) < 0.05


@pytest.mark.parametrize("kind", ["local", "auto"])
def test_scattered_rows_are_novel_whether_fitted_or_new(kind):
    X, y, _ = blobs((200, 200, 200))
    scattered = 8 * np.random.default_rng(1).normal(size=(40, 6))
    model = FITS[kind](np.vstack([X, scattered[:20]]), np.r_[y, [-1] * 20])
    assert roc_auc_score(np.arange(620) >= 600, novelty_scores(model)) > 0.97
    new = np.vstack([blobs(seed=2)[0], scattered[20:]])
    assert roc_auc_score(np.arange(260) >= 240, novelty_scores(model, new)) > 0.97


@pytest.mark.parametrize("kind", FITS)
def test_every_model_has_scores_and_finds_little_among_known_classes(kind):
    X, y, _ = blobs()
    scores = novelty_scores(FITS[kind](X, y))
    assert scores.shape == (len(X),) and scores.min() >= 0 and scores.max() <= 1
    assert np.mean(scores > 0.5) <= 0.01


def test_a_saved_model_gives_the_same_scores(tmp_path):
    X, y, _ = with_a_stranger(5)
    save(model := FITS["auto"](X, y), tmp_path / "model.stc")
    for rows in (None, X[:30] + 0.1):
        loaded = novelty_scores(load(tmp_path / "model.stc"), rows)
        assert loaded == pytest.approx(novelty_scores(model, rows), abs=1e-4)


def clusters(n_rows, n_columns, seed):
    """Three far-apart clusters, as a table."""
    truth = np.arange(n_rows) % 3
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    X[:, :2] += 10 * np.eye(3, 2)[truth]
    return pd.DataFrame(X).add_prefix("x"), truth


@given(st.integers(200, 300), st.integers(2, 8), st.integers(10, 15), st.integers(0, 999))
def test_clean_clusters_raise_no_alarm(n_rows, n_columns, n_labels, seed):
    table, truth = clusters(n_rows, n_columns, seed)
    job = Labeler(table, labels=dict(enumerate(truth[:n_labels])), scale="none")
    assert np.mean(job.results()["novelty"] > 0.5) <= 0.01
    assert np.mean(job.predict(clusters(900, n_columns, seed + 1)[0])["novelty"] > 0.5) < 0.02


@pytest.mark.filterwarnings("ignore:the labelled rows do not resemble")
@pytest.mark.parametrize("n_columns", [2, 8])
@pytest.mark.parametrize("few", [1, 3])
def test_a_class_with_far_fewer_labels_than_the_others_is_not_novel(n_columns, few):
    table, truth = clusters(900, n_columns, 0)
    labelled = np.arange(900) < np.where(truth == 2, 3 * few, 300)
    results = Labeler(table, labels=np.where(labelled, truth, -1), scale="none").results()
    assert np.mean(results["novelty"] > 0.5) <= 0.01


@pytest.mark.filterwarnings("ignore:.*not reached")
def test_islands_of_a_useless_category_are_not_novel_but_those_of_a_class_are():
    table, truth = clusters(1500, 4, 0)
    table["desk"] = np.random.default_rng(0).choice([f"desk {i}" for i in range(15)], 1500)
    labels = np.where(np.arange(1500) < 45, truth, -1)
    assert np.mean(Labeler(table, labels=labels).results()["novelty"] > 0.5) <= 0.01
    model = Labeler(table, labels=np.where(truth == 2, -1, labels)).model
    assert np.mean((novelty_scores(model) > 0.5) == (truth == 2)) > 0.95


def test_many_stray_rows_all_count():
    X, y, _ = blobs((200, 200, 200))
    strays = 30 * np.random.default_rng(1).normal(size=(20, 6))
    novel = novelty_scores(FITS["auto"](np.vstack([X, strays]), np.r_[y, [-1] * 20])) > 0.5
    assert novel[600:].mean() > 0.8 and novel[:600].mean() <= 0.01
