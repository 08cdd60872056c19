import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from sparsetc import load, novelty_scores, save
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
    assert np.mean(scores[strange] > 0.5) > 0.8 and np.mean(scores[~strange] > 0.5) < 0.1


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
    assert np.mean(scores > 0.5) < 0.1


def test_a_saved_model_gives_the_same_scores(tmp_path):
    X, y, _ = with_a_stranger(5)
    save(model := FITS["auto"](X, y), tmp_path / "model.stc")
    for rows in (None, X[:30] + 0.1):
        loaded = novelty_scores(load(tmp_path / "model.stc"), rows)
        assert loaded == pytest.approx(novelty_scores(model, rows), abs=1e-4)
