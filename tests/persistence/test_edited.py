"""A manifest that was edited, with its checksums intact, gives a result or our own error."""

import copy
import warnings

import numpy as np
import pytest

from sparsetc import AutoClassifier, TransductiveClassifier, load, save
from sparsetc._runtime.errors import InputError
from sparsetc.persistence._archive import read_archive, write_archive
from tests.samples import clouds

WRONG = [None, -1, 10**12, "text", [], {}, np.zeros(3), np.zeros((2, 2), int)]


def places(tree, path=()):
    for key, value in tree.items() if isinstance(tree, dict) else ():
        yield (*path, key)
        yield from places(value, (*path, key))


@pytest.mark.parametrize("kind", [TransductiveClassifier, AutoClassifier])
def test_any_entry_may_be_wrong(kind, tmp_path):
    X, y, _ = clouds(40)
    save(kind(random_state=0).fit(X, y), path := tmp_path / "model")
    whole, generator = read_archive(path), np.random.default_rng(0)
    every = list(places(whole))
    failures = []
    for _ in range(120):
        *parents, key = place = every[generator.integers(len(every))]
        node = tree = copy.deepcopy(whole)
        for parent in parents:
            node = node[parent]
        node[key] = WRONG[generator.integers(len(WRONG))]
        write_archive(path, tree)
        try:
            with warnings.catch_warnings(action="ignore"):
                assert load(path).predict_proba(X[:3]).shape == (3, 3)
        except (InputError, MemoryError):
            pass
        except Exception as error:
            failures.append((place, node[key], error))
    assert not failures, "\n".join(map(repr, failures))
