import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before any test imports onnxruntime
os.environ["SPARSETC_VECTORS"] = ""  # so that no test finds the vectors of another
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    """Test processes run side by side, and BLAS threads that wait for a core are very slow."""
    import scipy.linalg  # noqa: F401

    with threadpool_limits(1, user_api="blas"):
        yield
