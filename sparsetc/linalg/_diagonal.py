"""A stochastic estimate of every anchored row's stiffness, and so of m_ii, from a few probes.

Each row belongs to one probe, with a random sign. Its force under that probe is its stiffness, plus
its couplings to the probe's other rows. Colouring keeps those rows far away, and the signs make
what remains of them average out.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import progress
from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc.linalg._system import System

TWO_HOP_WORK = 3e8
HALF_NORMAL_QUANTILE = 0.32  # the lower quartile of |x| for a standard normal x


@dataclass(frozen=True)
class Estimate:
    stiffness: Array
    error: Array
    converged: bool


def probe(
    system: System, links: Any, chosen: Array, n_probes: int, generator: np.random.Generator
) -> Estimate:
    """For the positions `chosen` in the anchored rows. `links` weighs how close those rows are."""
    if len(chosen) <= n_probes:
        stiffness, converged = system.stiffness(chosen)
        return Estimate(stiffness, np.zeros(len(chosen)), converged)
    progress.report("leave-one-out", f"probing {len(chosen):,} rows")
    n_anchors = len(system.anchors.rows)
    colours = colour(links, n_anchors, generator.permutation(chosen), n_probes)[chosen]
    signs = generator.choice([-1.0, 1.0], len(chosen))
    targets = np.zeros((n_anchors, n_probes))
    targets[chosen, colours] = signs
    forces, converged = system.forces(targets)
    forces = forces[chosen]
    own = np.arange(len(chosen)), colours
    stiffness = signs * forces[own]
    # A row's forces under the other probes are samples of the same noise, but for the probes that
    # hold its close neighbours, which a low quantile passes over.
    forces[own] = np.inf
    others = np.sort(np.abs(forces), axis=1)[:, :-1]
    error = np.quantile(others, 0.25, axis=1) / HALF_NORMAL_QUANTILE
    error[np.bincount(colours)[colours] == 1] = 0
    return Estimate(stiffness, error, converged)


def colour(links: Any, n_rows: int, order: Array, n_colours: int) -> Array:
    """Give the rows in `order` the colour that weighs least around them, and the others −1."""
    if links is None:
        links = sp.csr_array((n_rows, n_rows))
    walk = sp.csr_array(sp.diags_array(1 / links.sum(axis=1).astype(float).clip(1e-300)) @ links)
    two_hops = np.square(np.diff(walk.indptr), dtype=float).sum() <= TWO_HOP_WORK
    colours = np.full(n_rows, -1)
    counts, costs = np.zeros(n_colours), np.zeros(n_colours + 1)  # the last takes the uncoloured
    _colour_greedily(for_kernels(walk), order, bool(two_hops), counts, costs, colours)
    return colours


@inner_kernel
def _colour_greedily(
    walk: Any, order: Array, two_hops: bool, counts: Array, costs: Array, colours: Array
) -> None:
    indptr, indices, weights = walk
    for row in order:
        for colour in range(len(counts)):
            costs[colour] = 1e-9 * counts[colour] / len(order)
        for entry in range(indptr[row], indptr[row + 1]):
            near = indices[entry]
            costs[colours[near]] += weights[entry]
            if two_hops:
                for second in range(indptr[near], indptr[near + 1]):
                    costs[colours[indices[second]]] += weights[entry] * weights[second]
        best = 0
        for colour in range(len(counts)):
            best = colour if costs[colour] < costs[best] else best
        colours[row] = best
        counts[best] += 1
