import numpy as np
import pandas as pd
import pytest

from sparsetc._runtime import memory
from tests.cli.conftest import run  # noqa: F401

KINDS = np.array(["billing", "delivery", "refund"], object)
WORDS = [["invoice", "charge", "fee"], ["parcel", "courier", "late"], ["money", "back", "return"]]
TABLE = {
    "label_column": "kind",
    "id_column": "ticket",
    "ignore": ["body", "opened"],
    "impute": True,
}
TEXT = {"label_column": "kind", "id_column": "ticket", "text_column": "body", "encoder": "tfidf"}


def tickets(n=240, seed=0):
    """Text, categories, dates and gaps, with every seventh label; and the truth by id."""
    generator = np.random.default_rng(seed)
    codes = generator.permutation(n) % 3
    frame = pd.DataFrame(
        {
            "ticket": 1000 + generator.permutation(n),
            "body": [
                " ".join([*generator.choice(WORDS[c], 4), f"w{i % 9}"]) for i, c in enumerate(codes)
            ],
            "amount": (4 * (codes == 0) + generator.normal(size=n)).round(3),
            "days": (4 * (codes == 1) + generator.normal(size=n)).round(3),
            "desk": pd.Categorical(generator.choice(["north", "south"], n)),
            "urgent": generator.random(n) < 0.5,
            "opened": pd.date_range("2024-01-01", periods=n),
            "kind": np.where(np.arange(n) % 7 == 0, KINDS[codes], None),
        }
    )
    frame.loc[5::40, "amount"], frame.loc[9::50, "desk"] = np.nan, None
    return frame, pd.Series(KINDS[codes], frame["ticket"])


def flags(options):
    """The same options, as the command line takes them."""
    words = {name: value if isinstance(value, list) else [value] for name, value in options.items()}
    return " ".join(
        " ".join([f"--{name.replace('_', '-')}", *(str(each) for each in own if each is not True)])
        for name, own in words.items()
    )


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def only_data_counts(monkeypatch):
    """So that small data stands for large."""
    monkeypatch.setattr(memory, "PROCESS_BYTES", 0)
    monkeypatch.setattr(memory, "COMPILER_BYTES", 0)
