from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsetc._runtime import memory
from sparsetc.model._plan import FEWEST_PIECE_ROWS, FEWEST_SAMPLED, MOST_SAMPLED, Plan, piece_rows


def with_room(n_bytes):
    return patch.object(memory, "room", lambda: n_bytes)


def core_bytes(size):
    return 1000 + 8 * size


@given(st.integers(0, 9000), st.integers(0, 50_000), st.integers(0, 7))
def test_the_core_is_the_largest_that_fits(n_labels, more, spare_bytes):
    size = n_labels + FEWEST_SAMPLED + more
    with with_room(core_bytes(size) + spare_bytes):
        assert Plan.largest(10**6, n_labels, core_bytes) == Plan(10**6, size)


@pytest.mark.parametrize(
    ("n_rows", "n_core"), [(300, 300), (70_000, 70_000), (10**8, MOST_SAMPLED + 100)]
)
def test_ample_room_takes_all_rows_up_to_a_limit(n_rows, n_core):
    with with_room(np.inf):
        assert Plan.largest(n_rows, 100, core_bytes) == Plan(n_rows, n_core)


def test_one_byte_less_than_the_smallest_core_is_refused_with_a_cure():
    message = "1,000,000 rows from even a core of 5,100 needs .*; allow more memory"
    with with_room(core_bytes(5100) - 1), pytest.raises(MemoryError, match=message):
        Plan.largest(10**6, 100, core_bytes)


@given(st.sets(st.integers(0, 99), min_size=1, max_size=60), st.integers(0, 40), st.integers(0, 9))
def test_a_core_has_every_label_and_a_row_from_each_stretch_of_the_rest(rows, n_sampled, seed):
    labelled = np.array(sorted(rows))
    core = Plan(100, len(rows) + n_sampled).core(labelled, seed)
    assert core.n_rows == 100 and len(core.rows) == len(rows) + n_sampled
    assert rows <= set(core.rows) and (np.diff(core.rows) > 0).all()
    places = np.flatnonzero(np.isin(np.delete(np.arange(100), labelled), core.rows))
    edges = np.arange(n_sampled + 1) * (100 - len(rows)) // max(n_sampled, 1)
    assert ((edges[:-1] <= places) & (places < edges[1:])).all()


def test_the_seed_alone_decides_the_core():
    first, again, other = (Plan(1000, 50).core(np.arange(5), seed).rows for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize(
    ("room", "n_rows"), [(1e8, 10_000), (1e12, 128_000), (-1, FEWEST_PIECE_ROWS)]
)
def test_a_piece_takes_a_tenth_of_the_room_within_limits(room, n_rows):
    with with_room(room):
        assert piece_rows(1000) == n_rows
