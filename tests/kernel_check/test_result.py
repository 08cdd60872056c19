import numpy as np
import pytest

from sparsetc.kernel_check import KernelCheck
from sparsetc.kernel_check._result import Probe, compare


def result_with(skipped=None, **gaps_and_errors):
    probes = {name: Probe(0.8 + gap, gap, error) for name, (gap, error) in gaps_and_errors.items()}
    return KernelCheck(0.8, probes, skipped or {}, 400, 400)


def test_the_standard_error_is_paired_and_never_zero():
    linear = np.array([1, 1, 0, 0, 0], bool)
    probe = compare(np.array([1, 0, 1, 1, 0], bool), linear)
    assert (probe.accuracy, probe.gap) == pytest.approx((0.6, 0.2))
    assert probe.standard_error == pytest.approx(np.sqrt(2 * 0.2**2 + 1.2**2 + 2 * 0.8**2 + 1) / 5)
    assert compare(linear, linear).standard_error == 1 / 5


@pytest.mark.parametrize(
    ("multilinear", "degree2", "verdict", "advice"),
    [
        ((0.02, 0.012), (-0.1, 0.01), "kernel", "the multilinear probe beat a linear SVM by 2.0"),
        ((0.09, 0.06), (0.03, 0.01), "kernel", "the degree2 probe beat a linear SVM by 3.0"),
        ((0.02, 0.0122), (-0.1, 0.01), "undecided", "Label more rows"),
        ((0.019, 0.001), (0.0, 0.001), "undecided", "Label more rows"),
        ((0.0, 0.001), (0.0, 0.0122), "undecided", "Label more rows"),
        ((0.0, 0.012), (0.018, 0.001), "linear", "Use a linear model"),
    ],
)
def test_the_three_way_rule(multilinear, degree2, verdict, advice):
    result = result_with(multilinear=multilinear, degree2=degree2)
    assert result.verdict == verdict
    assert advice in result.advice


def test_multilinear_alone_never_grounds_linear():
    result = result_with({"degree2": "too large"}, multilinear=(-0.05, 0.001))
    assert result.verdict == "undecided"
    assert repr(result).splitlines() == [
        "verdict: undecided (400 labelled rows, 400 validated)",
        "model        accuracy    gap  standard error",
        "linear          80.0%",
        "multilinear     75.0%   -5.0             0.1",
        "degree2      skipped: too large",
        result.advice,
    ]
    assert "sample of the rows" in result.advice
