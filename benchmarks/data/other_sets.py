"""Sixteen more UCI sets, from KEEL's copies, prepared like Table 1's but with all their classes."""

import numpy as np

from benchmarks.data.table1 import Problem, keel_table, standardised

# AutoClassifier's candidates were compared on the first group, and never on the second.
SEEN = (
    "australian",
    "contraceptive",
    "magic",
    "optdigits",
    "phoneme",
    "spambase",
    "vehicle",
    "wdbc",
)
UNSEEN = ("chess", "letter", "mushroom", "penbased", "satimage", "texture", "tic-tac-toe", "vowel")


def other_sets() -> dict[str, Problem]:
    generator = np.random.default_rng(1)
    tables = {name: keel_table(name) for name in (*SEEN, *UNSEEN)}
    return {
        name: standardised(X, np.unique(labels, return_inverse=True)[1], generator)
        for name, (X, labels) in tables.items()
    }
