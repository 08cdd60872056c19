"""Run one experiment, add its results to benchmarks/results/, and print its table."""

import argparse
from importlib import import_module

from benchmarks.kernel_check import _results

EXPERIMENTS = {
    "verdicts": "the verdict on each fully labelled set, against the real gap",
    "few-labels": "the verdicts from 300 labels; run 'verdicts' first",
    "speed": "the check's time against an RBF search",
    "million": "MultiLinear's time against a linear fit, on a million rows",
    "scaling": "accuracy against C under three scalings (the appendix's figure I)",
    "clusters": "MultiLinear by number of clusters and method (figures II and III)",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.kernel_check", description=__doc__)
    parser.add_argument(
        "experiment",
        choices=EXPERIMENTS,
        help="; ".join(f"{name}: {summary}" for name, summary in EXPERIMENTS.items()),
    )
    parser.add_argument("cases", nargs="*", help="only these; the others keep their saved results")
    parser.add_argument("--report", action="store_true", help="show the saved results, and stop")
    arguments = parser.parse_args()
    name = arguments.experiment
    experiment = import_module(f"benchmarks.kernel_check._{name.replace('-', '_')}")
    if unknown := set(arguments.cases) - set(experiment.CASES):
        parser.error(f"{min(unknown)!r} is none of {', '.join(experiment.CASES)}")
    if not arguments.report:
        for case in arguments.cases or experiment.CASES:
            _results.save(name, case, experiment.measure(case))
    experiment.report(_results.load(name))


if __name__ == "__main__":
    main()
