"""The speed results as a Markdown table and two plots."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from benchmarks.record import markdown

Results = dict[str, dict[str, dict[str, Any]]]

HEADER = (
    "workload, contender, graph s, solve s, process s, × the first, peak GB, error %, "
    "in each draw, recall"
)


def table(results: Results) -> str:
    rows = []
    for workload, records in results.items():
        ours = next(iter(records.values())).get("process_s")
        for contender, record in records.items():
            seconds = record.get("process_s") or record.get("stopped_at_s")
            bound = "over " if "stopped_at_s" in record else ""
            total = f"{bound}{seconds:.1f}" if seconds else f"failed: {record['failed']}"
            ratio = f"{bound}{seconds / ours:.2f}" if seconds and ours else ""
            stages = (f"{record[k]:.1f}" if record.get(k) else "" for k in ("graph_s", "solve_s"))
            peak = record["peak_gb"] if "process_s" in record else ""
            errors = ", ".join(map(str, record.get("errors", ())))
            error = f"{record['error']:.2f}" if "error" in record else ""
            quality = error, errors, record.get("recall", "")
            rows.append([workload, contender, *stages, total, ratio, peak, *quality])
    return markdown(HEADER.split(", "), rows)


def plot_times(results: Results, path: Path) -> None:
    bars = [
        (f"{workload}: {contender}", record)
        for workload, records in results.items()
        for contender, record in records.items()
        if "failed" not in record
    ]
    figure = Figure(figsize=(8, 1 + 0.22 * len(bars)), layout="constrained")
    axes = figure.subplots()
    for name, record in bars:
        stopped = "stopped_at_s" in record
        seconds = record["stopped_at_s" if stopped else "process_s"]
        axes.barh(name, seconds, color="C0" if "sparsetc" in name else "0.7", hatch="//" * stopped)
    axes.set(xscale="log", xlabel="seconds for the whole process (hatched: stopped unfinished)")
    axes.set_ylim(len(bars) - 0.5, -0.5)
    figure.savefig(path, dpi=100)


def plot_scaling(results: Results, path: Path) -> None:
    runs = [records for name, records in results.items() if name.startswith("mixture")]
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    panels = figure.subplots(1, 2)
    for axes, key, label in zip(
        panels, ("process_s", "peak_gb"), ("seconds", "peak GB"), strict=True
    ):
        for contender in dict.fromkeys(name for records in runs for name in records):
            finished = [r[contender] for r in runs if "process_s" in r.get(contender, {})]
            points = sorted((record["rows"], record[key]) for record in finished)
            axes.plot([x for x, _ in points], [y for _, y in points], "o-", label=contender)
        axes.set(xscale="log", yscale="log", xlabel="rows", ylabel=label)
        axes.grid(alpha=0.3)
    if runs:
        panels[0].legend(fontsize="small")
        figure.savefig(path, dpi=110)
