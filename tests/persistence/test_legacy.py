"""A file of an earlier version can be saved in the present one, and then gives the same answers."""

from pathlib import Path

import numpy as np
import pytest

from sparsetc import NeighborGraph, WeightedGraph
from sparsetc.estimators._base import final_classifier, fit_of
from sparsetc.estimators._classifier import Classifier
from sparsetc.persistence._archive import VERSION, read_versioned
from sparsetc.persistence._models import read_model, write_model

SAMPLES = sorted((Path(__file__).parents[1] / "io").glob("version[123456]/*.stc"))


def answers(model):
    if isinstance(model, NeighborGraph):
        return {"indices": model.indices, "distances": model.distances}
    if isinstance(model, WeightedGraph):
        return {"adjacency": model.adjacency.toarray()}
    final = final_classifier(model)[0]
    found = {name: value for name, value in vars(final).items() if name.endswith("_")}
    if not isinstance(final, Classifier):
        rows = np.random.default_rng(0).normal(size=(20, model.n_features_in_))
        return found | {"decisions": getattr(model, "decision_function", model.predict)(rows)}
    found["distributions"], X = final.label_distributions_, fit_of(final).space.X
    if fit_of(final).space.views:  # X is only the leading view's columns
        X = np.resize(X, (8, model.n_features_in_))
    if X is not None:
        rows = 0.9 * X[:7] + 0.1 * X[1:8]
        found |= {"decisions": model.decision_function(rows), "chances": model.predict_proba(rows)}
    return found


def test_no_sample_is_missed():
    assert len(SAMPLES) == 31


@pytest.mark.filterwarnings("ignore:new rows have no edges", "ignore:.* of 20 new rows .* are far")
@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_an_old_file_is_saved_anew_and_answers_the_same(path, tmp_path):
    model, preprocessing = read_model(path)
    write_model(tmp_path / "new", model, preprocessing)
    assert read_versioned(path)[0] < read_versioned(tmp_path / "new")[0] == VERSION
    again, kept = read_model(tmp_path / "new")
    assert type(again) is type(model)
    np.testing.assert_equal(kept, preprocessing)
    np.testing.assert_equal(answers(again), answers(model))
