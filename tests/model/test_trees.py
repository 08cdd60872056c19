import numpy as np
from sklearn.tree import DecisionTreeRegressor

from sparsetc.model.predictors._descending import leaves_of
from sparsetc.model.predictors._growing import RANKS_PER_BIN, Growth, grow_trees


def test_a_tree_fits_as_scikit_learns_does():
    generator = np.random.default_rng(0)
    ranks = (RANKS_PER_BIN * generator.integers(0, 60, (300, 4))).astype(np.int16)
    codes = (ranks[:, 0] + ranks[:, 1] + generator.normal(0, 60, 300) > 240) * 1
    shares = np.bincount(codes) / 300
    roots, nodes = grow_trees(ranks, codes, shares, Growth(1, 1.0, 3, 0.0, 4, 300), 0)
    expected = (
        DecisionTreeRegressor(max_depth=3, min_samples_leaf=2).fit(ranks, codes).predict(ranks)
    )
    # The first round's leaves are Newton steps from the shares, whose curvature is their product.
    steps = nodes[3][leaves_of(ranks, roots[0], *nodes[:3])[1]]
    np.testing.assert_allclose(steps * shares.prod() + shares[1], expected, atol=1e-6)
