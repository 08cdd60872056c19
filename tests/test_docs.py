"""The Python in the README and the manual runs and is right, and the manual is complete."""

import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sparsetc.model.auto._candidates import NUMBER_ON_ROWS, ON_EDGES, ON_ROWS, REAL_ON_EDGES
from sparsetc.persistence._archive import VERSION

ROOT = Path(__file__).parent.parent
PAGES = [
    "README.md",
    "CONTRIBUTING.md",
    "examples/README.md",
    *sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "docs").rglob("*.md")),
]
SUBMODULES = ("regularizers", "kernel_check", "report", "results", "exceptions")


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def code_of(page):
    """The page with all but its Python blanked, so that a traceback has the page's own lines."""
    parts = re.split(r"(?<=```python\n)(.*?)(?=```)", text_of(page), flags=re.DOTALL)
    return "".join(part if i % 2 else "\n" * part.count("\n") for i, part in enumerate(parts))


def check_model(model, truth, **_):
    assert np.mean(model.transduction_ == truth) > 0.9


def check_results(results, truth, **_):
    assert (results["label"] == truth).mean() > 0.9


def check_readme(results, truth, **_):
    check_results(results, truth)
    assert pd.read_csv("labels.csv")["label"].tolist() == results["label"].tolist()


def check_tutorial(results, truth, suspects, ticket, new, **_):
    assert suspects.index[0] == ticket
    assert suspects.loc[ticket, ["suggested", "flagged"]].tolist() == ["invoice", True]
    assert set(results["label"]) == {"billing", "delivery", "login"}
    assert results["accepted"].mean() > 0.8
    assert (results["label"] == truth)[results["accepted"]].mean() >= 0.98
    assert pd.read_csv("labels.csv", index_col="ticket")["given"].count() == 61
    assert new["label"].tolist() == ["delivery"]


def check_labeler(job, later, results, truth, cure, **_):
    check_results(results, truth)
    pd.testing.assert_frame_equal(later.results(), job.results(), check_names=False)
    assert cure == "text"


def check_algorithm(model, truth, **_):
    check_model(model, truth)
    assert sum(model.weights_.values()) == pytest.approx(1)


def check_models(model, pooled, truth, **_):
    check_model(model, truth)
    check_model(pooled, truth)


def check_labeling(model, truth, **_):
    check_model(model, truth)
    assert "Digits" in Path("report.html").read_text("utf-8")


def check_trust(model, truth, estimate, certificate, y, **_):
    wrong = model.transduction_ != truth
    assert estimate.low <= wrong[y < 0].mean() <= estimate.high
    assert wrong[certificate.accepted].mean() <= 0.05


def check_single_cells(model, adata, truth, **_):
    check_model(model, truth)
    assert (adata.obs["predicted"] == truth).mean() > 0.9


def check_numbers_and_tags(prices, price, tags, lists, low, high, chances, features, **_):
    assert 0.85 < price.between(prices["low"], prices["high"])[200:].mean() < 0.95
    assert 0.85 < price.between(low, high)[200:].mean() < 0.95
    assert (tags["label"] == lists.map(lambda own: ";".join(own) or "[]")).mean() > 0.9
    assert np.mean((chances > 0.5) == pd.DataFrame(features)) > 0.95


def check_solver(solution, truth, **_):
    assert solution.converged and np.abs(solution.values - truth).mean() < 0.1


def check_asking(results, truth, outcome, **_):
    assert outcome.reached and outcome.n_asked < 700 and (results["label"] == truth).mean() >= 0.95


def check_verdict(check, **_):
    assert check.verdict == "kernel"


# Each gets the names that its page has defined.
CHECKS = {
    "README.md": check_readme,
    "docs/algorithm.md": check_algorithm,
    "docs/asking.md": check_asking,
    "docs/encoders.md": check_results,
    "docs/graphs.md": check_model,
    "docs/labeler.md": check_labeler,
    "docs/labeling.md": check_labeling,
    "docs/large-data.md": check_model,
    "docs/linear-or-kernel.md": check_verdict,
    "docs/models.md": check_models,
    "docs/numbers-and-tags.md": check_numbers_and_tags,
    "docs/solver.md": check_solver,
    "docs/python.md": check_model,
    "docs/single-cells.md": check_single_cells,
    "docs/text.md": check_model,
    "docs/trust.md": check_trust,
    "docs/tutorial.md": check_tutorial,
}


def test_every_page_with_python_has_a_check():
    assert {page for page in PAGES if "```python" in text_of(page)} == set(CHECKS)


@pytest.mark.slow
@pytest.mark.parametrize("page", CHECKS)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(compile(code_of(page), ROOT / page, "exec"), names)
    CHECKS[page](**names)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text_of(page))
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []


@pytest.mark.parametrize("module", ["sparsetc", *(f"sparsetc.{name}" for name in SUBMODULES)])
def test_the_reference_has_every_public_name(module):
    page = text_of(f"docs/api/{module.removeprefix('sparsetc.')}.md")
    listed = re.findall(r"^::: (\S+)$", page, re.MULTILINE)
    assert sorted(listed) == sorted(f"{module}.{name}" for name in import_module(module).__all__)


def test_the_manual_names_every_candidate():
    text = text_of("docs/algorithm.md") + text_of("docs/graphs.md")
    assert [spec.name for spec in (*ON_ROWS, *ON_EDGES) if f"`{spec.name}`" not in text] == []


def test_the_manual_names_every_candidate_of_a_number():
    names = {re.sub(r"-[\d.]+$", "-…", spec.name) for spec in (*NUMBER_ON_ROWS, *REAL_ON_EDGES)}
    assert [name for name in names if f"`{name}`" not in text_of("docs/numbers-and-tags.md")] == []


def test_the_file_format_is_the_present_version():
    assert f'"version": {VERSION},' in text_of("docs/file-format.md")
