import numpy as np
from scipy.optimize import lsq_linear

from sparsetc.selection._stacking import FOLDS, RIDGE, stack


def reference_weights(withheld, targets, rows):
    """Non-negative ridge regression on unit columns, all measured from the other rows' mean."""
    means = np.array([np.delete(targets, row, axis=0).mean(axis=0) for row in range(len(targets))])
    design = np.column_stack([(scores - means)[rows].ravel() for scores in withheld])
    lengths = np.linalg.norm(design, axis=0)
    tall = np.vstack([design / lengths, RIDGE**0.5 * np.eye(len(withheld))])
    wanted = np.append((targets - means)[rows].ravel(), np.zeros(len(withheld)))
    return lsq_linear(tall, wanted, (0, np.inf), method="bvls").x / lengths, means


def test_weights_and_scores_equal_a_literal_regression():
    generator = np.random.default_rng(0)
    targets = 2 * np.eye(4)[generator.integers(4, size=70)] - 1
    withheld = [sign * targets + generator.normal(size=targets.shape) for sign in (1, 0.5, -1)]
    usable = np.arange(70) >= 5
    result = stack(
        withheld, targets, usable, np.random.default_rng(3).permutation(len(targets)) % 10
    )

    weights, means = reference_weights(withheld, targets, usable)
    assert weights[0] > weights[1] > weights[2] == 0
    np.testing.assert_allclose(result.weights, weights, atol=1e-10)
    folds = np.random.default_rng(3).permutation(70) % FOLDS
    for fold in range(FOLDS):
        others = reference_weights(withheld, targets, usable & (folds != fold))[0]
        blend = means + sum(
            w * (scores - means) for w, scores in zip(others, withheld, strict=True)
        )
        np.testing.assert_allclose(result.scores[folds == fold], blend[folds == fold], atol=1e-10)
