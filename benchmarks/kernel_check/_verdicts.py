"""The verdict on each fully labelled set, against a tuned RBF SVM's real lead."""

from dataclasses import asdict

from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

from benchmarks.kernel_check._data import FURTHER_SETS, MAIN_SETS, load
from benchmarks.kernel_check._peer import scale, search_linear, search_rbf
from benchmarks.kernel_check._results import Results, print_table
from sparsetc._runtime.matrix import Array
from sparsetc.kernel_check import check_kernel

CASES = (*MAIN_SETS, *FURTHER_SETS)
TUNING_ROWS = 2500  # the peers' parameters are chosen on so many, which keeps the run to minutes


def measure(case: str) -> Results:
    X, y = load(case)
    result = check_kernel(X, y, random_state=0)
    X = scale(X)
    linear, rbf = (
        _accuracy(search(X[:TUNING_ROWS], y[:TUNING_ROWS]), X, y)
        for search in (search_linear, search_rbf)
    )
    peers = {"linear_svc": linear, "rbf_svc": rbf, "real_gap": rbf - linear}
    return {"shape": X.shape, "verdict": result.verdict, **peers, **asdict(result)}


def _accuracy(search: GridSearchCV, X: Array, y: Array) -> float:
    best = clone(search.estimator).set_params(**search.best_params_)
    return float(cross_val_score(best, X, y, cv=4, n_jobs=-1).mean())


def report(results: Results) -> None:
    def gap(result: Results, name: str) -> str:
        if (probe := result["probes"].get(name)) is None:
            return "skipped" if name in result["skipped"] else ""
        return f"{100 * probe['gap']:+.1f} ± {100 * probe['standard_error']:.1f}"

    probes = ("multilinear", "degree2", "gaussian")
    print_table(
        ("set", "rows × columns", "real gap", *probes, "verdict"),
        (
            (
                case,
                "{:,} × {}".format(*result["shape"]),
                f"{100 * result['real_gap']:+.1f}",
                *(gap(result, name) for name in probes),
                result["verdict"],
            )
            for case, result in sorted(results.items(), key=lambda item: -item[1]["real_gap"])
        ),
    )
