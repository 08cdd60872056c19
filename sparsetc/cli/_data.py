"""From the data options to a data set."""

import argparse

import joblib

from sparsetc._runtime import memory
from sparsetc.data._dataset import Dataset, read_dataset
from sparsetc.data._settings import Settings

BYTES_PER_THREAD = 500e6  # its buffers then stay within the margin of the estimates


def load_data(arguments: argparse.Namespace) -> Dataset:
    """Read DATA and its labels: `.X`, and `.y` with None in the unlabelled rows.

    The markers have been dealt with, so pass `unlabeled=None` along with `.y`. A command without
    `--scale` gets the columns unscaled.
    """
    return read_dataset(arguments.data, settings_of(arguments))


def threads_of(arguments: argparse.Namespace) -> int:
    """--jobs or, by default, as many as have room to work in."""
    if arguments.jobs > 0 or not memory.is_limited():
        return int(arguments.jobs)
    return min(joblib.cpu_count(), max(2, int(memory.room() / BYTES_PER_THREAD)))


def settings_of(arguments: argparse.Namespace) -> Settings:
    given = vars(arguments)
    return Settings(**{name: given[name] for name in Settings.__annotations__ if name in given})
