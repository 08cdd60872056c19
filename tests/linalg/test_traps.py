import numpy as np
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

from sparsetc.linalg._traps import LARGEST_SHARE, PULL, trap_pulls


@given(st.integers(2, 200), st.integers(1, 3), st.integers(1, 6), st.integers(0, 1000))
def test_traps_are_the_small_closed_groups_that_other_rows_enter(n, k, spread, seed):
    offsets = np.random.default_rng(seed).integers(-spread, spread + 1, (n, k))
    linked = np.zeros((n, n), bool)
    np.put_along_axis(linked, (np.arange(n)[:, None] + offsets) % n, True, axis=1)
    edges = sp.csr_array(linked.astype(np.float32))
    reaches = np.isfinite(shortest_path(edges))
    closed = (reaches <= reaches.T).all(axis=1)
    entered = (reaches < reaches.T).any(axis=1)
    sizes = reaches.sum(axis=1)
    expected = np.flatnonzero(closed & entered & (sizes <= LARGEST_SHARE * n))

    rows, pulls = trap_pulls(edges)
    np.testing.assert_array_equal(rows, expected)
    np.testing.assert_allclose(pulls, PULL / sizes[expected])
