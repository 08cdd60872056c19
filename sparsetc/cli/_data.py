"""From the data options to a data set."""

import argparse

from sparsetc.tables._dataset import Dataset, read_dataset
from sparsetc.tables._settings import Settings


def load_data(arguments: argparse.Namespace) -> Dataset:
    """Read DATA and its labels: `.X`, and `.y` with None in the unlabelled rows.

    The markers have been dealt with, so pass `unlabeled=None` along with `.y`. A command without
    `--scale` gets the columns unscaled.
    """
    return read_dataset(arguments.data, settings_of(arguments))


def settings_of(arguments: argparse.Namespace) -> Settings:
    given = vars(arguments)
    return Settings(**{name: given[name] for name in Settings.__annotations__ if name in given})
