"""`--edges`, as graph tools and people write it."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from sparsetc.data._dataset import read_dataset
from sparsetc.data._settings import Settings
from tests.samples import communities

NODES = "nodes.csv --label-column kind --id-column name"
PATH = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0]]
WEIGHTED = [[0, 2, 0, 0], [2, 0, 0.5, 0], [0, 0.5, 0, 1], [0, 0, 1, 0]]


@pytest.fixture
def read(run):
    """The adjacency and the notes of an edge file, among the nodes ann, bo, 007 and 7."""
    Path("nodes.csv").write_text("name,kind\nann,a\nbo,\n007,\n7,b\n")

    def read(content, name="edges"):
        if content is not None:
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        data = read_dataset(
            "nodes.csv", Settings(label_column="kind", id_column="name", edges=name)
        )
        return data.edges.adjacency.toarray().tolist(), data.notes

    return read


@pytest.fixture
def truth(tmp_path):
    W, y, truth = communities()
    names, kinds = np.array([f"n{row}" for row in range(len(y))]), np.array(["a", "b", "c", ""])
    pd.DataFrame({"name": names, "kind": kinds[y]}).to_csv(tmp_path / "nodes.csv", index=False)
    sources, targets = sp.triu(W).nonzero()
    edges = pd.DataFrame({"source": names[sources], "target": names[targets]})
    edges.to_csv(tmp_path / "edges.csv", index=False)
    return kinds[truth]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("source,target\nann,bo\nbo,007\n007,7\n", PATH),
        ("ann bo\nbo 007\n007 7\n", PATH),
        ("ann bo {}\nbo 007 {}\n007 7 {}\n", PATH),
        ("# Nodes: 4\n# FromNodeId\tToNodeId\nann\tbo\nbo\t007\n007\t7\n", PATH),
        ("% sym unweighted\n% 3 4 4\nann bo\nbo 007\n007 7\n", PATH),
        ("Links, 2026\n\nid_1;id_2\r\nann;bo\r\n\r\nbo;007\r\n007;7\r\n", PATH),
        (",src,dst\n0,ann,bo\n1,bo,007\n2,007,7\n", PATH),
        ("ann bo 1700000000\nbo 007 1700000005\n007 7 1700000009\n", PATH),
        ("from,to,year\nann,bo,2001\nbo,007,2002\n007,7,2003\n", PATH),
        (gzip.compress(b"ann,bo\nbo,007\n007,7\n", mtime=0), PATH),
        ("ann bo 2\nbo 007 0.5\n007 7 1\n", WEIGHTED),
        ("a;b;calls\nann;bo;2\nbo;007;0,5\n007;7;1\n", WEIGHTED),
        ("Id,Target,Source,Type,Weight\n0,ann,bo,U,2\n1,bo,007,U,.5\n2,007,7,U,1\n", WEIGHTED),
        (
            '{"source":"ann","target":"bo"}\n{"source":"bo","target":"007"}\n'
            '{"source":"007","target":"7"}\n',
            PATH,
        ),
    ],
)
def test_each_spelling_gives_the_same_graph(read, content, expected):
    assert read(content)[0] == expected


def test_parquet_and_a_sparse_matrix_serve_too(read):
    edges = {"from": ["ann", "bo", "007"], "to": ["bo", "007", "7"], "weight": [2, 0.5, 1]}
    pd.DataFrame(edges).to_parquet("e.parquet")
    sp.save_npz("e.npz", sp.csr_array(WEIGHTED))
    assert read(None, "e.parquet")[0] == read(None, "e.npz")[0] == WEIGHTED


def test_what_is_merged_or_dropped_is_counted(read):
    found, notes = read("ann,bo,1\nann,bo,2\nbo,ann,1\nbo,bo,5\nbo,007,1\n007,7,0\n")
    assert found == [[0, 3, 0, 0], [3, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
    for kind in ("self-loops", "weight zero", "repeated", "both ways", "without an edge"):
        assert [note[-3:] for note in notes if kind in note] == [": 1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("source,target\nann,bo\nbo,cy\n", r"line 3.*'cy'.*a row for every node"),
        ("ann,bo,1\nbo,7,-1\n", r"line 2.*not negative"),
        ("source,target,weight\nann,bo,1\nbo,7,\n", r"line 3.*finite"),
        ("source,target,distance\nann,bo,1\n", "seems to hold distances"),
        ("ann bo {'weight': 2}\nbo 7 {'weight': 3}\n", "write_weighted_edgelist"),
        ("ann\nbo\n", "a source and a target"),
        ("ann,ann\nbo,bo\n", "no edge between"),
        ('Creator "igraph"\ngraph\n[\n  edge [ source 0 target 1 ]\n]\n', "is GML"),
        ("*Vertices 4\n1 ann\n*Edges\n1 2\n", "is a Pajek network"),
        ("digraph links {\nann -> bo;\n}\n", "DOT"),
        ("007,ann,bo\nbo,7,ann\nann,7,\n", "each node's neighbours"),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("layout", ["an adjacency matrix", "each node's neighbours"])
def test_a_row_for_each_numbered_node_is_not_taken_for_an_edge(run, layout, index, header):
    W, y, _ = communities()
    np.save("X.npy", np.random.default_rng(0).normal(size=(len(y), 3)))
    np.save("y.npy", y)
    matrix = W.toarray().astype(int)
    rows = matrix if "matrix" in layout else np.argsort(-matrix, axis=1)[:, :5]
    pd.DataFrame(rows).to_csv("graph.csv", index=index, header=header)
    outcome = run("fit X.npy --labels y.npy --edges graph.csv -o out.csv")
    assert outcome.code == 2 and layout in outcome.err


def test_a_tree_whose_weights_look_like_its_nodes_is_a_list_of_edges(run):
    Path("nodes.csv").write_text("name,kind\n1,a\n2,\n3,\n4,b\n")
    Path("tree").write_text("1 2 1\n2 3 2\n3 4 3\n")
    data = read_dataset("nodes.csv", Settings(label_column="kind", id_column="name", edges="tree"))
    assert data.edges.adjacency.diagonal(1).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "options", [{}, {"fmt": "%f"}, {"delimiter": ","}, {"header": "source target weight"}], ids=str
)
def test_numpy_writes_the_nodes_as_floats(run, options):
    Path("nodes.csv").write_text("name,kind\n0,a\n1,\n2,\n1234567,b\n")
    np.savetxt("e", [[0, 1, 2], [1, 2, 0.5], [2, 1234567, 1]], **options)
    data = read_dataset("nodes.csv", Settings(label_column="kind", id_column="name", edges="e"))
    assert data.edges.adjacency.toarray().tolist() == WEIGHTED


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ("", "add --no-header and --id-column 1"),
        ("--id-column 1", "add --no-header"),
        ("--id-column ann", "first line was read as its header"),
        ("--id-column name", "add a line with the columns' names"),
    ],
)
def test_a_list_of_nodes_without_a_header_is_told_so(run, options, cure):
    Path("nodes").write_text("ann\nbo\ncy\ndee\n")
    Path("edges").write_text("ann bo\nbo cy\ncy dee\n")
    Path("labels").write_text("row,label\n0,a\n2,b\n")
    line = "fit nodes --edges edges --labels labels --method laplacian -o out.csv"
    assert cure in run(f"{line} {options}").err
    assert run(f"{line} --no-header --id-column 1").code == 0
    assert pd.read_csv("out.csv").iloc[:, 0].tolist() == ["ann", "bo", "cy", "dee"]


def test_nodes_are_labelled_audited_and_suggested(run, truth):
    summary = run(f"fit {NODES} --edges edges.csv -o out.csv --report r.html --json").summary
    error = np.mean(pd.read_csv("out.csv")["label"] != truth)
    assert summary["edges"] == len(pd.read_csv("edges.csv")) and summary["columns"] == 0
    assert summary["expected_error_low"] <= error <= min(0.2, summary["expected_error_high"])
    assert run(f"audit {NODES} --edges edges.csv -o audit.csv").code == 0
    assert run(f"suggest {NODES} --edges edges.csv -n 7 -o next.csv").code == 0
    labelled = set(pd.read_csv("nodes.csv").dropna()["name"])
    assert set(pd.read_csv("audit.csv")["name"]) == labelled
    assert len(set(pd.read_csv("next.csv")["name"]) - labelled) == 7


def test_an_array_of_row_numbers_goes_with_an_array_of_features(run):
    W, y, truth = communities()
    np.save("X.npy", np.random.default_rng(0).normal(size=(len(y), 3)))
    np.save("y.npy", y)
    np.save("edges.npy", np.array(W.nonzero()))
    assert run("fit X.npy --labels y.npy --edges edges.npy -o out.csv").code == 0
    assert np.mean(pd.read_csv("out.csv")["label"] != truth) < 0.25
