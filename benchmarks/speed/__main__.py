"""python -m benchmarks.speed [--quick] [WORKLOAD ...]"""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks.record import RESULTS, recorded, update
from benchmarks.speed import report
from benchmarks.speed.contenders import CONTENDERS
from benchmarks.speed.race import race
from benchmarks.speed.workloads import FULL, QUICK, WORKLOADS

COMPILING = ("pynndescent+pyamg", "pynndescent-30")  # they have kernels of their own
WARM_UP_SECONDS = 300


def _limit(contender: str, options: argparse.Namespace) -> float:
    patient = contender.startswith(("sparsetc", "graphlearning"))
    return options.limit if patient else options.short_limit or options.limit


def main() -> None:
    parser = argparse.ArgumentParser(description="Race sparsetc against its peers.")
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--quick", action="store_true", help="two small workloads")
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS)
    parser.add_argument("--limit", type=float, default=900, help="seconds for each run")
    parser.add_argument("--short-limit", type=float, help="for the peers but graphlearning")
    parser.add_argument("--draws", type=int, default=1, help="of labels, for each workload")
    parser.add_argument("--warm", action="store_true", help="the compile cache is already filled")
    parser.add_argument("--output", type=Path, help="a folder; quick runs go to build/")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"unknown workloads: {', '.join(unknown)}")
    folder = options.output or (Path("build/benchmarks") if options.quick else RESULTS)

    path = folder / "speed.json"
    results = recorded(path)
    names = options.workloads or (QUICK if options.quick else FULL)
    races = {name: options.contenders or WORKLOADS[name].contenders for name in names}
    compiling = [run for run in COMPILING if any(run in entered for entered in races.values())]
    if not options.warm:
        subprocess.run([sys.executable, "-m", "sparsetc", "compile"], check=True)
    if compiling and not options.warm:
        list(race(QUICK["mixture-20k"], [(run, WARM_UP_SECONDS) for run in compiling]))
    for name, contenders in races.items():
        workload = WORKLOADS[name]
        # Ratios hold only within a run, so a workload's old records all go.
        records = {}
        runs = [(run, _limit(run, options)) for run in contenders]
        for contender, record in race(workload, runs, options.draws):
            print(name, contender, record, flush=True)
            records[contender] = record
            results = update(path, {name: records})

    (folder / "speed.md").write_text(report.table(results), "utf-8")
    report.plot_times(results, folder / "speed.png")
    report.plot_scaling(results, folder / "scaling.png")
    print(report.table(results))


if __name__ == "__main__":
    main()
