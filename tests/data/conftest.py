import pytest

from sparsetc.data._dataset import read_dataset
from sparsetc.data._settings import Settings


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def read(write):
    """Reads a table whose labels are in the column "label", unless the settings say otherwise."""

    def read(content, **settings):
        if "labels" not in settings:
            settings.setdefault("label_column", "label")
        return read_dataset(write(content), Settings(**settings))

    return read
