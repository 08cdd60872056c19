import base64
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import config_context
from sklearn.metrics import confusion_matrix
from sklearn.neighbors import NearestNeighbors

from sparsetc import (
    AutoClassifier,
    audit_labels,
    estimate_error,
    leave_one_out,
    load,
    save,
    suggest_queries,
)
from sparsetc.estimators._base import fit_of, using_fit
from sparsetc.kernel_check import check_kernel
from sparsetc.report import _embedding, plot_confusion, plot_coverage, plot_map, write_report
from sparsetc.report._page import render_report
from tests.labeling.models import FITS, blobs, transductive
from tests.samples import clouds


class Page(HTMLParser):
    """The tags, the texts, the tables' lines and the texts of the plots."""

    def __init__(self, model, title="trees", **options):
        super().__init__()
        self.tags, self.texts, self.lines, self.plots = set(), [], [], []
        with using_fit(model) as fit:
            self.markup = render_report(fit, title=title, **options)
        self.feed(self.markup.replace("<wbr>", ""))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "tr":
            self.lines.append([])
        if tag == "img":
            encoded = dict(attributes)["src"].removeprefix("data:image/svg+xml;base64,")
            self.plots.append(list(ElementTree.fromstring(base64.b64decode(encoded)).itertext()))

    def handle_data(self, data):
        if data.strip():
            self.texts.append(data)
            if self.lasttag in ("td", "th", "span"):
                self.lines[-1].append(data)

    def after(self, text):
        return self.texts[self.texts.index(text) + 1]


@pytest.fixture
def quick_map(monkeypatch):
    monkeypatch.setattr(_embedding, "FEWEST_ROWS", np.inf)


@pytest.fixture(scope="module")
def model():
    X, y, _ = blobs((40, 40, 40))
    y[3] = 2
    return transductive().fit(X, y)


def axes():
    return Figure().add_subplot()


def test_the_page_gives_the_figures_of_the_library(model, quick_map):
    page = Page(model, row_names=pd.Series([f"r{row}" for row in range(120)], range(120, 0, -1)))
    assert page.after("Expected error") == f"{estimate_error(model).error:.1%}"
    assert ["r3", "2", "0", f"{audit_labels(model).score[0]:.3f}", "yes"] in page.lines
    first = page.lines.index(["Row", "Predicted", "Confidence"]) + 1
    listed = [line[0] for line in page.lines[first : first + 10]]
    assert listed == [f"r{row}" for row in suggest_queries(model, 10)]
    assert len(page.plots) == 3 and not re.search(r"https?:|href|url\(", page.markup)


@pytest.mark.parametrize("kind", ["sparse-cosine", "no-graph", "no-X", "prior", "pipeline"])
def test_every_kind_of_model_has_a_full_page(kind, quick_map):
    page = Page(FITS[kind](*blobs((40, 40, 40))[:2]))
    assert len(page.plots) == 3 and float(page.after("Expected error")[:-1]) < 10


def test_a_loaded_blend_reports_its_own_error(tmp_path, quick_map):
    fitted = AutoClassifier(random_state=0).fit(*clouds(per_class=15)[:2])
    save(fitted, tmp_path / "model")
    assert (
        Page(load(tmp_path / "model")).after("Expected error")
        == f"{estimate_error(fitted).error:.1%}"
    )


@pytest.mark.parametrize(
    ("kind", "labeled", "reason"),
    [("poisson", 9, "no leave-one-out"), ("auto", 2, "too few"), ("local", 1, "single label")],
)
@pytest.mark.filterwarnings("ignore:.*cannot be checked")
def test_figures_by_class_that_cannot_be_estimated_are_not_made_up(
    kind, labeled, reason, quick_map
):
    fitted = FITS[kind](*blobs((40, 40, 40), labeled)[:2])
    page = Page(fitted)
    assert reason in page.after("Accuracy") and estimate_error(fitted).high > 0.05
    assert len(page.plots) == 1
    for plot in (plot_confusion, plot_coverage):
        with pytest.raises(ValueError, match=reason):
            plot(fitted, ax=axes())


def test_users_text_is_shown_as_typed_and_never_as_markup(quick_map):
    names = ["<b>&amp;</b>", r"$\nonsense{$", "_under", "日本語", "bell\a"]
    X, _, truth = blobs([25] * 5)
    y = np.array(names, object)[truth]
    y[3] = names[1]
    title = '</title><script>"'
    page = Page(transductive().fit(X, y), title, row_names=["<i>row"] * len(y))
    assert not page.tags & {"script", "i"} and page.texts.count(title) == 2
    assert ["<i>row", names[1], names[0]] in [line[:3] for line in page.lines]
    assert page.after("Rows to label next") == "Every row has a label."
    for plot in (page.plots[0], page.plots[2]):
        assert {*names[:4], "bell "} <= set(plot)


@pytest.mark.filterwarnings("ignore:.*(not reached|cannot be checked)")
@pytest.mark.parametrize("X", [np.zeros((30, 2)), np.arange(2.0)[:, None], np.eye(4)])
def test_degenerate_data_still_has_a_map(X):
    page = Page(transductive().fit(X, np.arange(len(X)) % 2))
    assert "labelled" in page.plots[-1]


def test_unreached_rows_are_counted_and_offered_first(quick_map):
    X, y, _ = blobs((40, 40, 40))
    X[80:] += 100
    y[80:] = -1
    with pytest.warns(UserWarning, match="not reached"):
        page = Page(transductive().fit(X, y))
    assert "40 not reached by any label" in page.texts and "(not reached)" in page.plots[2]
    assert page.lines[-10][2] == "not reached"


def test_the_confusion_matrix_counts_the_leave_one_out_decisions():
    X, y, _ = clouds(per_class=20, gap=1.5)
    fitted = transductive().fit(X, y)
    loo, drawn = leave_one_out(fitted), np.zeros((3, 3))
    for text in plot_confusion(fitted, ax=axes()).texts:
        drawn[int(text.get_position()[1]), int(text.get_position()[0])] = int(text.get_text())
    assert (drawn == confusion_matrix(y[loo.rows], loo.scores.argmax(axis=1))).all()
    assert (drawn != drawn.T).any()


def test_many_classes_are_cut_down_to_the_most_confused():
    truth = np.arange(300) // 10
    X = (truth + np.random.default_rng(0).normal(0, 0.05, 300))[:, None]
    truth[295] = 0
    ax = plot_confusion(transductive().fit(X, truth), ax=axes())
    assert len(ax.get_yticklabels()) == 20 and ax.get_xticklabels()[-1].get_text() == "(others)"


def test_the_coverage_curve_foretells_the_accuracy_on_unlabelled_rows():
    X, y, truth = clouds(n=1200, per_class=150, gap=1.5)
    fitted = transductive().fit(X, y)
    shares, accuracies = plot_coverage(fitted, ax=axes()).lines[0].get_data()
    order = np.argsort(-fitted.label_distributions_[y < 0].max(axis=1))
    right = (fitted.transduction_ == truth)[y < 0][order]
    assert shares[0] == 1 and (np.diff(shares) <= 0).all()
    assert accuracies[0] == pytest.approx(1 - leave_one_out(fitted).error, abs=0.005)
    halfway = accuracies[np.abs(shares - 0.5).argmin()]
    assert halfway > accuracies[0] + 0.05
    assert halfway == pytest.approx(right[: len(right) // 2].mean(), abs=0.06)


@pytest.mark.parametrize("kind", ["local", "no-X"])
def test_the_map_keeps_each_class_together(kind):
    ax = plot_map(FITS[kind](*blobs((40, 40, 40))[:2]), ax=axes())
    groups = [marks.get_offsets() for marks in ax.collections[:3]]
    classes = np.repeat(range(3), [len(group) for group in groups])
    nearest = NearestNeighbors(n_neighbors=1).fit(np.vstack(groups)).kneighbors()[1][:, 0]
    assert len(classes) == 120 and np.mean(classes[nearest] == classes) > 0.95


def test_the_written_page_is_repeatable_and_a_failure_keeps_the_old_one(model, tmp_path):
    path = tmp_path / "page.html"
    write_report(model, path, title="Bäume")
    page = render_report(fit_of(model), title="Bäume").encode()
    assert path.read_bytes() == page
    with pytest.raises(ValueError, match="row_names has 2 names, but there are 120 rows"):
        write_report(model, path, row_names=["a", "b"])
    with pytest.raises(TypeError, match="row_names must be a sequence"):
        write_report(model, path, row_names="id")
    with pytest.raises(OSError, match="there is no folder"):
        write_report(model, tmp_path / "absent" / "page.html")
    assert path.read_bytes() == page and list(tmp_path.iterdir()) == [path]


def test_without_matplotlib_the_error_names_the_extra(model, tmp_path, monkeypatch):
    for module in ("matplotlib.figure", "matplotlib.pyplot"):
        monkeypatch.setitem(sys.modules, module, None)
    for call in (lambda: write_report(model, tmp_path / "page.html"), lambda: plot_map(model)):
        with pytest.raises(ModuleNotFoundError, match=r"sparsetc\[all\]"):
            call()


@pytest.mark.slow
def test_importing_the_report_does_not_load_matplotlib():
    code = "import sys, sparsetc.report; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.slow
def test_a_map_is_drawn_in_a_child_forked_after_one_was_drawn():
    code = """
import multiprocessing
from sparsetc import TransductiveClassifier
from sparsetc.report import plot_map
from tests.samples import clouds
model = TransductiveClassifier().fit(*clouds(120)[:2])
plot_map(model)
child = multiprocessing.get_context("fork").Process(target=plot_map, args=[model], daemon=True)
child.start()
child.join(60)
assert child.exitcode == 0
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])


def test_scikit_learn_may_be_set_to_return_frames(tmp_path):
    X, _, truth = clouds(120, 60, 2)
    with config_context(transform_output="pandas"):
        write_report(transductive().fit(*clouds(120, 60)[:2]), tmp_path / "page.html")
        framed = check_kernel(X, truth, scaling="row", random_state=0)
    assert "<img" in (tmp_path / "page.html").read_text("utf-8")
    assert framed.verdict == check_kernel(X, truth, scaling="row", random_state=0).verdict


def test_every_one_of_many_classes_has_a_line_and_the_confused_pair_leads(quick_map):
    names = np.array([f"a_rather_long_name_for_the_class_number_{code}" for code in range(77)])
    codes, generator = np.arange(77 * 12) % 77, np.random.default_rng(0)
    centres = 3 * generator.normal(size=(77, 12))
    centres[70] = centres[60]
    X = centres[codes] + generator.normal(size=(len(codes), 12))
    page = Page(transductive().fit(X, np.where(np.arange(len(X)) < 77 * 6, names[codes], None)))
    assert set(names) <= {line[0] for line in page.lines if len(line) == 5}
    pairs = page.lines.index(["Class", "Confused with", "Mistakes"])
    assert page.lines[pairs + 1][:2] == [names[60], names[70]]
    assert "Confusion matrix" not in page.texts
