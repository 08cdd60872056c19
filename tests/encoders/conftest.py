import pytest

from sparsetc.encoders._choosing import encoder_named
from tests.cli.conftest import run  # noqa: F401


@pytest.fixture(autouse=True)
def _no_encoder_is_loaded():
    encoder_named.cache_clear()
