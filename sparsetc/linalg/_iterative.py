"""Eq. 3 by block CG: in float32 while that is enough, then in float64, and always verified."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc._runtime.threads import blas_threads, map_ranges, thread_count
from sparsetc.linalg._blocks import WIDTHS
from sparsetc.linalg._cg import ConjugateGradients, Prepared
from sparsetc.linalg._layout import Layout
from sparsetc.linalg._multigrid import Multigrid, NoCoarseSpace
from sparsetc.linalg._stopping import (
    BALANCED,
    WATCHED_ANCHORS,
    WATCHED_ROWS,
    Forces,
    Stop,
    Watch,
)
from sparsetc.linalg._system import Anchors, Settings, Solution, System

FLOAT32_TOLERANCE = 1e-4  # a tighter tol starts in float64
FLOAT32_FLOOR = 3e-6  # about the least true residual that float32 reaches
FLOAT64_FLOOR = 1e-11
NEGLIGIBLE_IMBALANCE = 1e-4
MOST_ITERATIONS = {"auto": 3000, "amg": 3000, "cg": 20_000}
ITERATIONS_BEFORE_RESCUE = 600
MOST_RESTARTS = 5
BLOCKS_PER_THREAD = 4


class IterativeSystem(System):
    """`weights` is the diagonal of C. `rescue` makes a direct system, for a solve that stalls."""

    block_width = 16  # one cache line for each row

    def __init__(
        self,
        layout: Layout,
        anchors: Anchors,
        weights: Array,
        reached: Array,
        settings: Settings,
        rescue: Callable[[], System] | None = None,
    ) -> None:
        super().__init__(anchors)
        self.layout, self.tol, self.rescue = layout, settings.tol, rescue
        self.rescuer: System | None = None
        usual = ITERATIONS_BEFORE_RESCUE if rescue else MOST_ITERATIONS[settings.solver]
        self.max_iter = settings.max_iter or usual

        anchored, shift = layout.position[anchors.rows], weights[layout.order]
        diagonal = layout.diagonal[anchored]
        free_weight = reached[layout.order].astype(np.float64)
        jacobi = free_weight / np.maximum(layout.diagonal + shift, 1e-30)
        free_weight[anchored] = anchors.free_weight(diagonal)
        if anchors.clamped:
            jacobi[anchored] = 0
        coarse = (
            NoCoarseSpace(len(shift))
            if settings.solver == "cg"
            else Multigrid(layout, free_weight, shift)
        )
        self.prepared = Prepared(anchored, shift, jacobi, free_weight[anchored], diagonal, coarse)
        reached_rows = np.flatnonzero(jacobi)
        self.watched_rows = reached_rows[sample_rows(len(reached_rows), WATCHED_ROWS)]

    def solve(
        self, targets: Array, start: Array | None = None, stop: Stop | None = None
    ) -> Solution:
        n_blocks = -(-targets.shape[1] // WIDTHS[-1])
        tight = self.tol is not None and self.tol < FLOAT32_TOLERANCE
        scores = np.empty(
            (len(self.layout.order), targets.shape[1]), float if tight else np.float32
        )
        blocks = np.array_split(np.arange(targets.shape[1]), n_blocks)

        def solve(place: int, _: int) -> Solution:
            block = slice(blocks[place][0], blocks[place][-1] + 1)
            begin = None if start is None else start[:, block]
            part = self._solve_block(targets[:, block], begin, stop and stop(n_blocks > 1), True)
            scores[:, block] = part.scores
            return replace(part, scores=scores)

        # A block for each thread keeps them all busy, but needs room beside the scores.
        if n_blocks >= BLOCKS_PER_THREAD * thread_count() and self.rescue is None:
            parts = map_ranges(solve, n_blocks, step=1, stage="solving")
        else:
            parts = [solve(place, 0) for place in range(n_blocks)]
        return Solution(
            scores,
            np.hstack([part.forces for part in parts]),
            all(part.converged for part in parts),
            max(part.n_iter for part in parts),
            any(part.rough for part in parts),
        )

    def forces(self, targets: Array, start: Array | None = None) -> tuple[Array, bool]:
        forces, converged = np.empty(targets.shape), True
        for first in range(0, targets.shape[1], WIDTHS[-1]):
            block = slice(first, first + WIDTHS[-1])
            begin = None if start is None else start[:, block]
            part = self._solve_block(targets[:, block], begin, None, False)
            forces[:, block], converged = part.forces, converged and part.converged
        return forces, converged

    def exact_is_cheap(self) -> bool:
        if self.rescuer is not None:
            return self.rescuer.exact_is_cheap()
        return len(self.anchors.rows) <= 2 * self.block_width

    def _solve_block(
        self, targets: Array, start: Array | None, watch: Watch | None, wants_scores: bool
    ) -> Solution:
        """With no `watch`, it stops once the forces have settled."""
        if self.rescuer is None:
            with blas_threads(1):  # idle BLAS threads spin, and slow the kernels down
                solution = _Run(self, targets, watch, wants_scores).finish(start)
            if solution.converged or self.rescue is None:
                return solution
            self.rescuer = self.rescue()
        return self.rescuer.solve(targets)


class _Run:
    """One block's solve, from its start to its verified end."""

    def __init__(
        self, system: IterativeSystem, targets: Array, watch: Watch | None, wants_scores: bool
    ) -> None:
        self.system, self.layout, self.tol = system, system.layout, system.tol
        self.wants_scores = wants_scores
        self.targets = targets
        loaded = np.asarray(targets.any(axis=1))
        if loaded.sum() > targets.shape[1]:
            self.watched = sample_rows(len(targets), WATCHED_ANCHORS)
            self.watched_share = len(self.watched) / len(targets)
        else:
            self.watched, self.watched_share = np.flatnonzero(loaded), 1.0
        self.watch = watch or Forces(loaded[self.watched], loaded.sum() <= targets.shape[1])
        self.n_iter = 0

    def finish(self, start: Array | None) -> Solution:
        tight = self.tol is not None and self.tol < FLOAT32_TOLERANCE
        scores: Any = None if start is None else np.take(start, self.layout.order, axis=0)
        for dtype in [np.float64] if tight else [np.float32, np.float64]:
            scores, forces, residual, converged = self._in_precision(dtype, scores)
            if converged or self.n_iter >= self.system.max_iter:
                break
        rough = self.tol is None and residual > BALANCED * np.linalg.norm(forces)
        scores = np.take(scores, self.layout.position, axis=0) if self.wants_scores else None
        return Solution(scores, forces, converged, max(self.n_iter, 1), bool(rough))

    def _in_precision(self, dtype: Any, start: Array | None) -> tuple[Array, Array, float, bool]:
        system, operator = self.system, self.layout.operator(dtype)
        cg = ConjugateGradients(system.prepared, operator, self.targets, dtype)
        if start is not None:
            cg.move_to(start)
        force_rows = operator.rows(system.prepared.anchored[self.watched])
        floor = FLOAT32_FLOOR if dtype == np.float32 else FLOAT64_FLOOR
        goal = floor * cg.first_norms
        if self.tol is not None:
            loads = np.linalg.norm(np.c_[np.minimum(system.anchors.C, 1e40)] * self.targets, axis=0)
            goal = self.tol * cg.first_norms
            goal[: len(loads)] = np.minimum(goal[: len(loads)], self.tol * loads)

        for _ in range(1 if dtype == np.float32 else MOST_RESTARTS):
            settled = self._iterate(cg, 0.8 * goal, force_rows)
            claimed = np.linalg.norm(cg.norms)
            forces = cg.check()
            residual = float(np.linalg.norm(cg.norms))
            converged = bool((cg.norms <= goal).all())
            if self.tol is None:
                balanced = residual <= NEGLIGIBLE_IMBALANCE * np.linalg.norm(forces)
                honest = residual <= max(2 * claimed, BALANCED * np.linalg.norm(forces))
                final = converged and (dtype == np.float64 or residual == 0)
                converged = bool(balanced or final or (settled and (honest or self.wants_scores)))
            if converged or self.n_iter >= system.max_iter:
                break
        return cg.scores(), forces, residual, converged and bool(np.isfinite(residual))

    def _iterate(self, cg: ConjugateGradients, goal: Array, force_rows: Any) -> bool:
        """Step until the goal, a breakdown or the limit. True if the watch stopped it earlier."""
        while self.n_iter < self.system.max_iter:
            cg.active = cg.norms > goal
            if not cg.active.any() or not cg.step():
                break
            self.n_iter += 1
            relative = np.linalg.norm(cg.norms) / np.linalg.norm(cg.first_norms)
            progress.report("solving", f"iteration {self.n_iter}, residual {relative:.0e}")
            if self.tol is None and self.n_iter >= self.watch.next_check:
                width = cg.n_columns
                forces = (cg.guess_forces[self.watched] + force_rows @ cg.x)[:, :width]
                scale = np.linalg.norm(forces) / np.sqrt(self.watched_share)
                imbalance = float(np.linalg.norm(cg.norms) / max(scale, 1e-300))
                scores = cg.x[self.system.watched_rows, :width]
                if imbalance <= NEGLIGIBLE_IMBALANCE / 2:
                    return True
                if self.watch.settled(self.n_iter, scores, forces, imbalance):
                    return True
        return False
