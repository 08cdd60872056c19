import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from sparsetc.cli._main import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def summary(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda line: Outcome(main(line.split()), *capsys.readouterr())


@pytest.fixture
def wines(tmp_path):
    """Writes wines.csv, with every sixth label, and returns the table with all of them."""
    table = (
        load_wine(as_frame=True).frame.drop(columns="proline").rename(columns={"target": "kind"})
    )
    table["kind"] = np.array(["barolo", "grignolino", "barbera"])[table["kind"]]
    table.insert(0, "bottle", [f"{row:04}" for row in range(len(table))])
    few = table.assign(kind=table["kind"].where(table.index % 6 == 0))
    few.to_csv(tmp_path / "wines.csv", index=False)
    return table


def read_output(path):
    return pd.read_csv(path, dtype={"bottle": str})
