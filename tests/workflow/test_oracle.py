"""What an oracle returns for one row, as the class that it names."""

import numpy as np
import pytest

from sparsetc.workflow._oracle import ClassList


@pytest.mark.parametrize(
    ("value", "answer"),
    [
        (" Cat ", {"label": "cat"}),
        (["cat"], {"label": "cat"}),
        (np.array([["cat"]]), {"label": "cat"}),
        (np.array("cat"), {"label": "cat"}),
        ((np.int64(7),), {"label": "7"}),
        ([], {"label": ""}),
        (np.nan, {"label": ""}),
        ("wombat", {"label": "", "raw_answer": "wombat"}),
        (["cat", 7], {"label": "", "raw_answer": "['cat', 7]"}),
    ],
)
def test_an_answer_is_unwrapped_and_matched(value, answer):
    assert ClassList(["cat", 7], is_closed=True, marker=None).answer(value) == answer
