"""Eq. 24, in terms of the forces g and stiffness s of `linalg._system`:

f_i⁽ⁱ⁾ = y_i − (g_i + C_u C m_ii y_i) / (s_i + C_u C m_ii),    C m_ii = 1 − s_i / C.
"""

from dataclasses import dataclass

import numpy as np

from sparsetc._runtime.checks import check_choice, check_count
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import NotConvergedWarning, UntrustedLeaveOneOutWarning, warn
from sparsetc.linalg._diagonal import Estimate, probe
from sparsetc.linalg._form import Form
from sparsetc.linalg._system import System

CHEAP_EXACT_WORK = 2e6  # rows × labels: about a second of CG
DOUBT = 3.0  # standard errors between a row's denominator and one that changes its label
UNTRUSTED_ERROR = 0.25  # a denominator's standard error, as a share of it
SPARE_SHARE = 0.005  # the hardest rows can cost more than all others together
NEGLIGIBLE_PULL = 1e-5  # of all unlabelled rows together, against one label
REFINING_ROUNDS = 3  # each costs one block solve


@dataclass(frozen=True, repr=False, eq=False)
class LeaveOneOut:
    """What the model would say of each labelled row, had that one label been withheld.

    Attributes
    ----------
    rows : array of shape (n_labels,)
        The labelled rows, ascending.
    scores : array of shape (n_labels, n_classes)
        Eq. 24. Zero for a row that no other label reaches.
    error : float
        The share of `rows` that are misclassified. A row with zero scores counts as wrong.
    diagonal, standard_error : arrays of shape (n_labels,)
        m_ii, and its uncertainty, which is 0 where it is exact. A pool has no m_ii, and gives NaN.
    doubtful : boolean array of shape (n_labels,)
        The rows whose class could still change with an exact m_ii.
    """

    rows: Array
    scores: Array
    error: float
    diagonal: Array
    standard_error: Array
    doubtful: Array

    def __repr__(self) -> str:
        counts = f"n_labels={len(self.rows)}, n_doubtful={self.doubtful.sum()}"
        return f"LeaveOneOut(error={self.error:.4f}, {counts})"


@dataclass(frozen=True)
class Request:
    """Without `decisions`, the scores are only to be learnt from.

    Then only denominators that cannot be trusted are refined, and a few of those may be dropped.
    """

    method: str = "auto"
    n_probes: int = 16
    seed: int = 0
    decisions: bool = True


def error_of(scores: Array, codes: Array, offsets: Array | float = 0.0) -> float:
    return float(np.mean(((scores + offsets).argmax(axis=1) != codes) | ~scores.any(axis=1)))


def check_request(method: str, n_probes: int) -> None:
    check_choice("method", method, ("auto", "exact", "stochastic"))
    if check_count("n_probes", n_probes) < 2:
        raise InputError("n_probes must be at least 2, for the probes to give a standard error")


def from_forces(
    system: System, form: Form, targets: Array, forces: Array, request: Request
) -> LeaveOneOut:
    anchors = system.anchors
    components = form.components()[anchors.rows]
    shared = np.flatnonzero(np.bincount(components)[components] > 1)
    stiffness, errors = np.zeros(len(targets)), np.zeros(len(targets))
    codes, C_u = targets.argmax(axis=1), form.unanchored(anchors)[anchors.rows]

    def withheld() -> tuple[Array, Array]:
        """The fraction's two terms."""
        leak = C_u * (1 - stiffness / anchors.C)
        return forces + leak[:, None] * targets, stiffness + leak

    def take(chosen: Array, estimate: Estimate) -> bool:
        stiffness[chosen], errors[chosen] = estimate.stiffness, estimate.error
        return estimate.converged

    generator = np.random.default_rng(request.seed)
    spare = 0 if request.decisions else int(SPARE_SHARE * len(targets))
    cheap = system.exact_is_cheap()
    cheap_enough = cheap or form.n_rows * len(targets) <= CHEAP_EXACT_WORK
    exact = request.method == "exact" or (request.method == "auto" and cheap_enough)
    links = None if exact else form.links(anchors.rows)
    if exact or (cheap and links is None):
        converged = take(shared, probe(system, None, shared, len(shared), generator))
    else:
        converged = take(shared, probe(system, links, shared, request.n_probes, generator))
        # Rows that do not fit into the exact columns left are probed again, far more sparsely.
        for rounds_left in range(REFINING_ROUNDS, 0, -1):
            chosen = _in_doubt(*withheld(), errors, codes, request.decisions)
            if len(chosen) <= spare:
                break
            fits = len(chosen) <= rounds_left * system.block_width
            width = len(chosen) if fits else max(request.n_probes, system.block_width)
            converged &= take(chosen, probe(system, links, chosen, width, generator))

    # Withdrawing a component's only label leaves its scores at zero, unless C_u is raised.
    if cheap or np.max(anchors.C_u) * form.n_rows > NEGLIGIBLE_PULL * np.min(anchors.C):
        alone = np.setdiff1d(np.arange(len(targets)), shared)
        take(alone, probe(system, None, alone, len(alone), generator))

    numerators, denominators = withheld()
    trusted = np.zeros(len(targets), bool)
    trusted[shared] = (UNTRUSTED_ERROR * denominators > errors)[shared]
    scores = np.zeros(targets.shape)
    scores[trusted] = targets[trusted] - numerators[trusted] / denominators[trusted, None]
    doubtful = np.zeros(len(targets), bool)
    doubtful[_in_doubt(numerators, denominators, errors, codes, decisions=True)] = True
    doubtful[shared] |= ~trusted[shared]
    n_untrusted = len(shared) - int(trusted.sum())
    _report(converged, n_untrusted if n_untrusted > spare else 0)
    diagonal = (1 - stiffness / anchors.C) / anchors.C
    error = error_of(scores, codes)
    return LeaveOneOut(anchors.rows, scores, error, diagonal, errors / anchors.C**2, doubtful)


def _in_doubt(
    numerators: Array, denominators: Array, errors: Array, codes: Array, decisions: bool
) -> Array:
    doubt = UNTRUSTED_ERROR * denominators <= errors
    if decisions:
        # The runner-up does not depend on the denominator, so one value of it is critical.
        own = np.take_along_axis(numerators, codes[:, None], axis=1)[:, 0]
        others = np.where(np.arange(numerators.shape[1]) == codes[:, None], np.inf, numerators)
        doubt |= np.abs(denominators - (own - others.min(axis=1)) / 2) < DOUBT * errors
    return np.flatnonzero(doubt & (errors > 0))


def _report(converged: bool, n_untrusted: int) -> None:
    if not converged:
        problem = "the solves for leave-one-out did not converge"
        warn(NotConvergedWarning(problem, "raise max_iter, or use solver='direct'"))
    if n_untrusted:
        problem = (
            f"the leave-one-out denominators of {n_untrusted:,} rows could not be trusted, so "
            "they have zero scores and are marked doubtful"
        )
        cure = "try method='exact' or solver='direct'"
        warn(UntrustedLeaveOneOutWarning(problem, cure, n_rows=n_untrusted))
