import numpy as np
import pytest

from sparsetc import PoissonClassifier, TransductiveClassifier
from sparsetc.regularizers import Laplacian
from tests import reference
from tests.samples import accuracy, clouds, digits, hide


@pytest.mark.parametrize(
    ("n", "tol", "error"), [(150, "auto", 1e-5), (2600, 1e-8, 1e-5), (2600, "auto", 0.02)]
)
def test_scores_solve_the_poisson_equation(n, tol, error):
    X, y, _ = clouds(n, 8, per_class=2)
    W = reference.eq5(X, 10, "auto", "directed")
    one_hot = (y[:, None] == np.arange(3)) * 1.0
    sources = one_hot - (y >= 0)[:, None] * one_hot[y >= 0].mean(axis=0)
    degrees = W.sum(axis=1)
    expected = np.linalg.solve(reference.eq4(W) + np.outer(degrees, degrees), sources)
    np.testing.assert_allclose(PoissonClassifier(tol=tol).fit(X, y).scores_, expected, atol=error)


def test_each_component_takes_only_its_own_classes():
    X, y, truth = clouds(100, n_classes=2, per_class=1, gap=4)
    X, y = np.vstack([X, X[:40] + 50]), np.append(y, [2] + [-1] * 39)
    model = PoissonClassifier().fit(X, y)
    assert model.transduction_[100:].tolist() == [2] * 40
    assert np.mean(model.transduction_[:100] == truth) > 0.9


def test_it_beats_the_laplacian_with_one_label_per_class():
    X, truth = digits(900)
    draws = [hide(truth, 1, seed) for seed in range(5)]
    poisson, laplace = (
        np.mean([accuracy(model.fit(X, y), truth) for y in draws])
        for model in (PoissonClassifier(20), TransductiveClassifier(Laplacian(20)))
    )
    assert poisson > laplace
