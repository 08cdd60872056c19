import pytest

from sparsetc._runtime.options import spelt_as_flags
from sparsetc.data._dataset import for_new_rows, new_rows_of, read_dataset
from sparsetc.data._settings import Settings
from sparsetc.data.formats._file import DataFile
from sparsetc.data.formats._registry import read_whole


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


@pytest.fixture(autouse=True)
def _messages_name_flags():
    with spelt_as_flags():
        yield


def read_new_rows(path, steps, settings):
    """A file's rows, as a model with these steps sees them."""
    steps, settings = for_new_rows(steps, settings)
    return new_rows_of(read_whole(DataFile(path, settings, steps.column_names)), steps, settings)
