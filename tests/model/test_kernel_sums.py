import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from sparsetc.model.predictors._kernel_sums import KernelSums

KERNELS = {
    "gaussian": lambda d: np.exp(-(d**2) / 4),
    "exponential": lambda d: np.exp(-d),
    "matern": lambda d: (1 + d) * np.exp(-d),
}


@pytest.mark.parametrize("shape", KERNELS)
@given(sizes=st.tuples(*[st.integers(1, 40)] * 4), radius=st.sampled_from([1, 3, 1000]))
def test_the_sums_equal_the_dense_product(shape, sizes, radius):
    (n, m, d, n_classes), generator = sizes, np.random.default_rng(sizes)
    points, landmarks = (radius * generator.normal(size=(rows, d)) / d**0.5 for rows in (n, m))
    coefficients = generator.normal(size=(m, n_classes))
    expected = KERNELS[shape](cdist(points, landmarks)) @ coefficients
    found = KernelSums.of(landmarks, coefficients, shape)(points)
    np.testing.assert_allclose(found, expected, atol=2e-3)
