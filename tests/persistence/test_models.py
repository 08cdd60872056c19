from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone

from sparsetc import (
    AutoClassifier,
    Labeler,
    LeaveOneOutSearch,
    PoissonClassifier,
    TransductiveClassifier,
    leave_one_out,
    load,
    neighbor_graph,
    save,
)
from sparsetc.cli._main import main
from sparsetc.kernel_check import Degree2SVC, MultiLinearSVC
from sparsetc.persistence._archive import read_archive, write_archive
from sparsetc.regularizers import Laplacian, LocalLinear
from tests.samples import REGULARIZERS, clouds

VERSION_1 = Path(__file__).parents[1] / "io" / "version1"
VERSION_2, VERSION_3 = VERSION_1.with_name("version2"), VERSION_1.with_name("version3")
VERSION_4, VERSION_5 = VERSION_1.with_name("version4"), VERSION_1.with_name("version5")
VERSION_6 = VERSION_1.with_name("version6")
X, Y, TRUTH = clouds(60, 6)
MODELS = [
    *(TransductiveClassifier(kind()) for kind in REGULARIZERS),
    TransductiveClassifier(C=np.inf, solver="amg", metric="cosine", class_prior={0: 1, 1: 2, 2: 1}),
    PoissonClassifier(random_state=np.random.default_rng(0)),
    PoissonClassifier(random_state=np.random.RandomState(0)),
    AutoClassifier(),
    AutoClassifier({"one": LocalLinear(), "two": TransductiveClassifier(Laplacian(), C=1.0)}),
    LeaveOneOutSearch(TransductiveClassifier(), {"regularizer": (LocalLinear(), Laplacian())}),
    MultiLinearSVC(random_state=0),
    Degree2SVC(random_state=0),
]


def reloaded(model, folder):
    save(model, folder / "model")
    return load(folder / "model")


def public_state(model):
    return {name: value for name, value in vars(model).items() if name.endswith("_")}


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_every_estimator_comes_back_whole(model, layout, tmp_path):
    supervised = isinstance(model, MultiLinearSVC | Degree2SVC)
    model = clone(model).fit(layout(X), TRUTH if supervised else Y)
    copy = reloaded(model, tmp_path)
    assert type(copy) is type(model)
    assert vars(copy).keys() == vars(model).keys()
    if not isinstance(model, LeaveOneOutSearch):
        np.testing.assert_equal(public_state(copy), public_state(model))
    np.testing.assert_allclose(copy.decision_function(X), model.decision_function(X), atol=1e-9)
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(copy.label_distributions_, model.label_distributions_, atol=1e-9)
    if hasattr(model, "add_labels"):
        np.testing.assert_allclose(
            copy.add_labels([0], 1).scores_, model.add_labels([0], 1).scores_, atol=1e-9
        )


def test_parameters_names_and_text_labels_survive(tmp_path):
    blank = AutoClassifier([Laplacian(5)], class_prior="uniform", unlabeled="?")
    assert repr(reloaded(blank, tmp_path)) == repr(blank)
    frame = pd.DataFrame(X, columns=list("abcdef"))
    model = reloaded(blank.fit(frame, pd.Series(np.array(list("xyé?"))[Y])), tmp_path)
    assert model.classes_.tolist() == list("xyé")
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame.iloc[:, ::-1])


def test_a_graph_and_a_model_without_X(tmp_path):
    graph = reloaded(neighbor_graph(X, 12, metric="cosine"), tmp_path)
    np.testing.assert_array_equal(graph.distances, neighbor_graph(X, 12, metric="cosine").distances)
    assert graph.metric == "cosine"
    model = TransductiveClassifier(Laplacian()).fit(None, Y, graph)
    np.testing.assert_allclose(
        leave_one_out(reloaded(model, tmp_path)).scores, leave_one_out(model).scores
    )


def test_foreign_code_is_neither_saved_nor_run(tmp_path):
    class Own(LocalLinear):
        pass

    with pytest.raises(TypeError, match="cannot save a Own"):
        save(TransductiveClassifier(Own()), tmp_path / "model")
    assert not list(tmp_path.iterdir())
    write_archive(tmp_path / "model", {"object": {"estimator": {"new": ["Path", {}]}}})
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "model")


def test_a_graph_that_points_outside_itself_is_refused(tmp_path):
    save(neighbor_graph(X), tmp_path / "graph")
    tree = read_archive(tmp_path / "graph")
    tree["object"]["graph"]["indices"][0, 0] = len(X)
    write_archive(tmp_path / "graph", tree)
    with pytest.raises(ValueError, match="outside"):
        load(tmp_path / "graph")


@pytest.mark.parametrize(
    "name", ["transductive", "auto", "poisson", "search", "multilinear", "degree2"]
)
def test_version_1_models_open_for_ever(name):
    expected, model = np.load(VERSION_1 / "expected.npz"), load(VERSION_1 / f"{name}.stc")
    np.testing.assert_allclose(model.decision_function(expected["rows"]), expected[name], atol=1e-5)
    if f"{name}-proba" in expected:
        np.testing.assert_allclose(
            model.predict_proba(expected["rows"]), expected[f"{name}-proba"], atol=1e-4
        )
    if hasattr(model, "add_labels"):
        assert "new" in model.add_labels([0], ["new"]).classes_


@pytest.mark.parametrize("name", ["auto", "hints", "float16"])
def test_version_2_models_open_for_ever(name):
    expected, model = np.load(VERSION_2 / "expected.npz"), load(VERSION_2 / f"{name}.stc")
    rows = expected["rows"]
    np.testing.assert_allclose(model.decision_function(rows), expected[name], atol=1e-3)
    np.testing.assert_allclose(model.predict_proba(rows), expected[f"{name}-proba"], atol=1e-3)
    assert "new" in model.add_labels([0], ["new"]).classes_


@pytest.mark.parametrize("name", ["edges", "edges-and-features", "core"])
def test_version_3_models_open_for_ever(name):
    expected, model = np.load(VERSION_3 / "expected.npz"), load(VERSION_3 / f"{name}.stc")
    np.testing.assert_allclose(model.label_distributions_, expected[name], atol=1e-3)
    if name == "core":
        found = model.predict_proba(expected["rows"])
        np.testing.assert_allclose(found, expected["core-proba"], atol=1e-3)
    else:
        assert 7 in model.add_labels([0], [7]).classes_


def test_a_version_3_graph_opens_for_ever():
    found, expected = load(VERSION_3 / "graph.stc"), np.load(VERSION_3 / "expected.npz")
    np.testing.assert_array_equal(found.adjacency.toarray(), expected["adjacency"])


def test_a_version_2_model_of_text_opens_for_ever(tmp_path):
    files = [str(VERSION_2 / name) for name in ("text.stc", "text.csv")]
    assert main(["predict", *files, "-o", str(tmp_path / "out.csv")]) == 0
    found, expected = pd.read_csv(tmp_path / "out.csv"), pd.read_csv(VERSION_2 / "text-labels.csv")
    names = ["label", "confidence"]
    pd.testing.assert_frame_equal(found[names], expected[names], atol=1e-3)
    with pytest.warns(UserWarning, match="takes its text"):
        load(VERSION_2 / "text.stc")


def test_version_1_graph_and_command_line_model_open_for_ever(tmp_path):
    np.testing.assert_array_equal(
        load(VERSION_1 / "graph.stc").indices, np.load(VERSION_1 / "expected.npz")["indices"]
    )
    assert (
        main(
            [
                "predict",
                *(str(VERSION_1 / n) for n in ("table.stc", "table.csv")),
                "-o",
                str(tmp_path / "out.csv"),
            ]
        )
        == 0
    )
    found, expected = pd.read_csv(tmp_path / "out.csv"), pd.read_csv(VERSION_1 / "table-labels.csv")
    pd.testing.assert_frame_equal(found[expected.columns], expected, atol=1e-3)
    with pytest.warns(UserWarning, match="scaled the columns"):
        load(VERSION_1 / "table.stc")


def check_sample(folder, name):
    expected, model = np.load(folder / "expected.npz"), load(folder / f"{name}.stc")
    rows = expected["rows"]
    np.testing.assert_allclose(model.decision_function(rows), expected[name], atol=1e-3)
    np.testing.assert_allclose(model.predict_proba(rows), expected[f"{name}-proba"], atol=1e-3)
    assert 7 in model.add_labels([0], [7]).classes_


@pytest.mark.parametrize("name", ["auto", "stack", "transductive", "poisson", "hints"])
def test_version_4_models_open_for_ever(name):
    check_sample(VERSION_4, name)


@pytest.mark.parametrize("name", ["auto", "views"])
def test_version_5_models_open_for_ever(name):
    check_sample(VERSION_5, name)


@pytest.mark.parametrize("name", ["auto", "smooth", "transductive"])
def test_version_6_regressors_open_for_ever(name):
    expected, model = np.load(VERSION_6 / "expected.npz"), load(VERSION_6 / f"{name}.stc")
    rows = expected["rows"]
    np.testing.assert_allclose(model.predict(rows), expected[name], rtol=1e-3)
    np.testing.assert_allclose(model.predict_interval(rows), expected[f"{name}-intervals"], 1e-3)
    assert np.isfinite(model.add_labels([100], [7.0]).transduction_).all()


def test_version_6_tags_open_for_ever():
    expected, model = np.load(VERSION_6 / "expected.npz"), load(VERSION_6 / "tags.stc")
    np.testing.assert_array_equal(model.predict(expected["rows"]), expected["tags"])
    np.testing.assert_allclose(
        model.predict_proba(expected["rows"]), expected["tags-proba"], atol=1e-3
    )


def test_a_core_of_version_5_opens_for_ever():
    expected = np.load(VERSION_5 / "expected.npz")
    with pytest.warns(UserWarning, match="holds a core"):
        model = load(VERSION_5 / "core.stc")
    assert model.weights_["self-trained"] > 0
    np.testing.assert_allclose(model.predict_proba(expected["rows"]), expected["core"], atol=1e-3)


@pytest.mark.parametrize(
    "path",
    [
        VERSION_1 / "table",
        VERSION_2 / "text",
        VERSION_4 / "table",
        VERSION_5 / "table",
        VERSION_6 / "table",
    ],
    ids=lambda path: path.parent.name,
)
def test_a_model_of_a_table_opens_as_a_job_for_ever(path):
    found = Labeler.load(f"{path}.stc").predict(f"{path}.csv")
    expected, names = pd.read_csv(f"{path}-labels.csv"), ["label", "confidence"]
    pd.testing.assert_frame_equal(found.reset_index()[names], expected[names], atol=1e-3)
