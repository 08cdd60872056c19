import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.preprocessing import MaxAbsScaler, Normalizer

from sparsetc.kernel_check._scaling import scaled
from tests.kernel_check.reference import noisy_halfspace


@pytest.mark.parametrize(("scaling", "scaler"), [("feature", MaxAbsScaler), ("row", Normalizer)])
def test_scaling_is_scikit_learns_and_keeps_sparsity(scaling, scaler):
    X = noisy_halfspace(50, 6, density=0.3)[0] * [1, 10, 1e-6, 0, 1e6, 1]
    expected, sparse = scaler().fit_transform(X), scaled(sp.csr_array(X), scaling)
    assert_allclose(scaled(X, scaling), expected)
    assert_allclose(sparse.toarray(), expected)
    assert sparse.nnz == np.count_nonzero(X)


def test_a_column_far_from_zero_is_centred():
    X = np.array([[1e8 + 1, 0, 7], [1e8 + 2, 2, 7], [1e8 + 5, 4, 7]])
    expected = [[-1, 0, 0], [-0.5, 0.5, 0], [1, 1, 0]]
    assert_allclose(scaled(X, "feature"), expected)
    assert_allclose(scaled(sp.csr_array(X), "feature").toarray(), expected)


def test_values_that_would_overflow_unscaled_are_refused():
    with pytest.raises(ValueError, match=r"1e\+30, too large to use unscaled"):
        scaled(np.array([[1.0], [-1e30]]), None)
