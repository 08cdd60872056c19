import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from sparsetc.selection._logistic import fit_logistic


@given(st.integers(0, 1000), st.integers(0, 60))
def test_no_optimiser_finds_likelier_weights(seed, n_cells):
    generator = np.random.default_rng(seed)
    terms, usual = generator.normal(size=(4, n_cells)), generator.random(4)
    is_true = generator.normal(size=4) @ terms > generator.normal(size=n_cells)

    def loss(weights):
        misses = np.logaddexp(0, np.where(is_true, -1, 1) * (weights @ terms))
        return misses.sum() + 0.05 * np.square(weights - usual).sum()

    found = fit_logistic(terms, is_true, usual, 0.1, 1)
    best = minimize(loss, usual, bounds=[(None, None), *[(0, None)] * 3])
    assert found[1:].min() >= 0 and loss(found) <= best.fun + 1e-3
