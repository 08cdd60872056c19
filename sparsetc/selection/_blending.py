"""Weigh models by non-negative least squares on their withheld scores, drawn towards a prior."""

import numpy as np
from scipy.special import softmax

from sparsetc._runtime.matrix import Array

PRIOR_PULL = 8.0  # labels' worth of the best model's squared error, on the weights' squared change


def fit_blend(withheld: Array, wanted: Array, priors: Array) -> Array:
    """`withheld` has the shape (n_models, n_labels, n_columns). `wanted` is NaN where unknown."""
    from scipy.optimize import nnls

    known = ~np.isnan(wanted)
    design, y = withheld[:, known].astype(float), wanted[known]
    if not y.any():
        return priors / priors.sum()
    errors = np.square(design - y).mean(axis=1) + 1e-12 * np.square(y).mean()
    # Each model's own error has its say first, as it is known far better than the best weights.
    usual = softmax(np.log(priors) - np.sqrt(len(wanted)) * np.log(errors))
    pull = PRIOR_PULL * errors.min() * np.sqrt(wanted.shape[1])
    gram = design @ design.T
    factor = np.linalg.cholesky(gram + np.diag(pull + 1e-12 * gram.diagonal()))
    return np.asarray(nnls(factor.T, np.linalg.solve(factor, design @ y + pull * usual))[0])
