"""Choose a batch of rows by variance reduction, weighted by the model's doubt."""

import numpy as np

from sparsetc._runtime.grouping import ranks_within
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.labeling._field import Field
from sparsetc.labeling._pool import QueryPool
from sparsetc.labeling._regions import regions_around

N_REGIONS = 800  # the field then takes about 0.1 s, and each choice a few milliseconds
# Powers from 2 to 4 did equally well; ignoring doubt lost up to two points.
REGION_DOUBT_POWER, ROW_DOUBT_POWER = 3, 2
# A row's own doubt gains weight steeply, up to this share of labelled rows. Weighing it from the
# start cost two points after three rounds; ignoring it left twice the errors after ten.
DENSE_LABELS, OWN_GAIN, OWN_GAIN_POWER = 0.055, 3.5, 4
NEIGHBOR_DISCOUNT = 0.5  # on the gain of a chosen row's neighbours
STEPWISE_CHOICES = 300  # the rest of a larger batch is shared out among the regions at once
SHORTLIST_PER_REGION = 25
SMALLEST_CLUSTER = 3
# An unreached cluster is minor below this share of the rows that a label stands for, on average.
MINOR_CLUSTER, MINOR_SHARE_OF_BATCH = 0.1, 0.2


def choose_batch(pool: QueryPool, doubts: Array, n: int, seed: int) -> Array:
    """`n` unlabelled positions in the pool, best first."""
    eligible = ~(pool.labeled | pool.outlying | pool.redundant)
    doubts = np.where(pool.unreached_clusters >= 0, 1.0, doubts)
    doubts[pool.labeled | pool.outlying] = 0
    chosen = _visits(pool, eligible, n)
    eligible[chosen] = False
    if n_informative := min(n - len(chosen), int(eligible.sum())):
        chosen = np.append(
            chosen, _informative(pool, doubts, eligible, chosen, n_informative, seed)
        )
    if len(chosen) < n:
        spare = np.setdiff1d(np.flatnonzero(~pool.labeled), chosen)
        chosen = np.append(chosen, spare[np.lexsort((-doubts[spare], pool.redundant[spare]))])
    return chosen[:n]


def _visits(pool: QueryPool, eligible: Array, n: int) -> Array:
    """The most popular row of each unreached cluster, largest cluster first."""
    clusters = pool.unreached_clusters
    rows = np.flatnonzero(eligible & (clusters >= 0))
    rows = rows[ranks_within(clusters[rows], pool.popularity[rows]) == 0]
    sizes = np.bincount(clusters + 1)[clusters[rows] + 1]
    rows, sizes = rows[sizes >= SMALLEST_CLUSTER], sizes[sizes >= SMALLEST_CLUSTER]
    n_major = np.count_nonzero(sizes >= MINOR_CLUSTER * len(clusters) / (pool.labeled.sum() + n))
    n_visits = min(n, n_major + int(np.ceil(MINOR_SHARE_OF_BATCH * n)))
    return rows[np.argsort(-sizes, kind="stable")[:n_visits]]


def _informative(
    pool: QueryPool, doubts: Array, eligible: Array, visits: Array, n: int, seed: int
) -> Array:
    regions = regions_around(sample_rows(len(doubts), N_REGIONS, seed), pool.edges)
    known = pool.labeled.copy()
    known[visits] = True
    field = Field(regions.links, regions.totals(known))
    stakes = doubts**REGION_DOUBT_POWER
    weights = regions.totals(stakes)
    own_gain = OWN_GAIN * min(1.0, known.mean() / DENSE_LABELS) ** OWN_GAIN_POWER

    appeal = doubts**ROW_DOUBT_POWER
    typicality = _typicality(pool.popularity, regions.of_row)
    rows = _shortlist(np.flatnonzero(eligible), regions.of_row, appeal * typicality, n)
    homes, appeal = regions.of_row[rows], appeal[rows]
    typicality, own_gains = typicality[rows], own_gain * stakes[rows]

    def gains() -> Array:
        regional = np.append(field.gains(weights), 0)  # the last is for rows in no region
        return appeal * (typicality * regional[homes] + own_gains)

    chosen, free = [], np.ones(len(rows), bool)
    for _ in range(min(n, STEPWISE_CHOICES)):
        best = np.where(free, gains(), -1).argmax()
        chosen.append(best)
        free[best] = False
        appeal[np.isin(rows, pool.graph.indices[rows[best]])] *= NEIGHBOR_DISCOUNT
        if homes[best] >= 0:
            field.observe(homes[best])
    rest = np.flatnonzero(free)
    rest = rest[_shared_out(gains()[rest], homes[rest])[: n - len(chosen)]]
    return rows[np.append(chosen, rest)]


def _typicality(popularity: Array, homes: Array) -> Array:
    """How well each row stands for its region; 1 for the one that does so best."""
    highest = np.ones(homes.max() + 2)
    np.maximum.at(highest, homes, popularity)
    return np.sqrt(popularity / highest[homes])


def _shortlist(rows: Array, homes: Array, merits: Array, n: int) -> Array:
    """The best of `rows` in each region, and at least twice `n` of them if there are as many."""
    ranks = ranks_within(homes[rows], merits[rows])
    needed = np.searchsorted(np.cumsum(np.bincount(ranks)), 2 * n)
    return rows[ranks <= max(SHORTLIST_PER_REGION, needed)]


def _shared_out(gains: Array, homes: Array) -> Array:
    """An order in which each region's turns are in proportion to its gains."""
    return np.argsort(-gains / (1 + ranks_within(homes, gains)), kind="stable")
