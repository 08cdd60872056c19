"""Σ kernel(row, landmark) × coefficients, for dense rows in float32, with no matrix of kernels.

Scoring a million rows takes a billion kernel values. Here each is used while it is in the cache.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from llvmlite import ir

from sparsetc._runtime.dense import LANES, put, value_at, values_at
from sparsetc._runtime.jit import inlined_kernel, inner_kernel, intrinsic
from sparsetc._runtime.lanes import larger, square_root
from sparsetc._runtime.matrix import Array, aligned_zeros, rounded_up, squared_norms
from sparsetc._runtime.strips import ROWS_AT_ONCE, strip_products
from sparsetc.model.predictors._landmarks import GAUSSIAN_BANDWIDTH

LOG2_E = math.log2(math.e)
ROUNDER = 1.5 * 2**23 + 127  # leaves a whole number, as a float32's exponent, in the lowest bits
LOWEST_POWER = -30.0
_FITTED = np.linspace(-0.5, 0.5, 99)
SERIES = tuple(np.polyfit(_FITTED, np.exp2(_FITTED), 5)[::-1])  # 2ˣ on that range, to 2e-7


@dataclass(frozen=True, eq=False)
class KernelSums:
    """A row of `landmarks` is (−2l, 1, |l|²). `coefficients` has a row for each class."""

    landmarks: Array
    coefficients: Array
    shape: str
    n_classes: int

    @classmethod
    def of(cls, points: Array, coefficients: Array, shape: str) -> Self:
        (m, d), n_classes = points.shape, coefficients.shape[1]
        landmarks = np.zeros((rounded_up(m, ROWS_AT_ONCE), d + 2), np.float32)
        landmarks[:m] = np.column_stack([-2 * points, np.ones(m), squared_norms(points)])
        by_class = np.zeros((rounded_up(n_classes, ROWS_AT_ONCE), len(landmarks)), np.float32)
        by_class[:n_classes, :m] = coefficients.T
        return cls(landmarks, by_class, shape, n_classes)

    def __call__(self, points: Array) -> Array:
        sizes = self.landmarks.shape[1], len(self.landmarks), len(self.coefficients)
        strips = (aligned_zeros((size, LANES), np.float32) for size in sizes)
        out = np.empty((len(points), self.n_classes), np.float32)
        terms = self.landmarks, self.coefficients, self.shape != "gaussian", self.shape == "matern"
        _sum_kernels(np.require(points, np.float32, ["C", "W"]), *terms, *strips, out)
        return out


@inner_kernel
def _sum_kernels(
    points: Array,
    landmarks: Array,
    coefficients: Array,
    is_exponential: bool,
    is_matern: bool,
    strip: Array,
    kernels: Array,
    sums: Array,
    out: Array,
) -> None:
    d = points.shape[1]
    rate = -LOG2_E if is_exponential else -LOG2_E / GAUSSIAN_BANDWIDTH
    for first in range(0, len(points), LANES):
        width = np.uint64(min(LANES, len(points) - first))
        for lane in range(width):
            for column in range(np.uint64(d)):
                strip[column, lane] = value_at(points, first + np.intp(lane), column)
        lengths = values_at(strip, 0, 0) * 0.0
        for inner in range(d):
            lengths = lengths + values_at(strip, inner, 0) * values_at(strip, inner, 0)
        put(strip, d, 0, lengths)
        put(strip, d + 1, 0, lengths * 0.0 + 1.0)
        strip_products(landmarks, len(landmarks), strip, kernels)
        for landmark in range(len(landmarks)):
            size = values_at(kernels, landmark, 0)
            if is_exponential:  # rounding can take a square below zero
                size = square_root(larger(size, 0.0))
            power = larger(size * rate, LOWEST_POWER)
            value = _two_to(power)
            put(kernels, landmark, 0, value + power * value * (-1 / LOG2_E) if is_matern else value)
        strip_products(coefficients, len(coefficients), kernels, sums)
        for lane in range(width):
            for label in range(np.uint64(out.shape[1])):
                out[np.uint64(first) + lane, label] = sums[label, lane]


@inlined_kernel
def _two_to(power: Any) -> Any:
    rounded = power + ROUNDER
    x = power - (rounded - ROUNDER)
    tail = SERIES[3] + x * (SERIES[4] + x * SERIES[5])
    return (SERIES[0] + x * (SERIES[1] + x * (SERIES[2] + x * tail))) * _as_exponent(rounded)


@intrinsic
def _as_exponent(_: Any, rounded: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = ir.VectorType(ir.IntType(32), LANES)
        bits = builder.shl(builder.bitcast(arguments[0], words), words([23] * LANES))
        return builder.bitcast(bits, arguments[0].type)

    return rounded(rounded), generate
