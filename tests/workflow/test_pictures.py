"""Folders and columns of pictures, from the files to the results."""

import io
import os
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

from sparsetc import Labeler
from sparsetc.encoders._onnx import PictureNetwork
from sparsetc.exceptions import InputError
from tests.encoders.tiny import (
    COLOURS,
    mean_colours,
    needs_torch,
    onnx_image_model,
    photos,
    picture,
)

KINDS = list(COLOURS)


@pytest.fixture
def encoder(tmp_path):
    return f"--image-encoder {onnx_image_model(tmp_path / 'encoder')}"


def labels_in(path):
    return pd.read_csv(path, index_col="file")["label"].dropna().to_dict()


def test_a_folder_is_labelled_reported_and_predicted(run, encoder):
    truth = photos("photos")
    for stray in (".DS_Store", "red/._2.png", "red/Thumbs.db", "__MACOSX/1.png", ".trash/1.png"):
        Path("photos", stray).parent.mkdir(exist_ok=True)
        Path("photos", stray).write_bytes(b"\0\0")
    summary = run(
        f"fit photos/ {encoder} -o photos/labels.csv --save model --report report.html --json"
    ).summary
    assert labels_in("photos/labels.csv") == truth
    assert summary["labels"] == 9 and summary["unreadable"] == summary["warnings"] == []
    assert Path("report.html").read_text().count("data:image/jpeg") >= 10
    new = photos("new", 6, 0, seed=100)
    run("predict model new -o new.csv")
    assert labels_in("new.csv") == new
    assert Labeler.load("model").predict("new/2.png")["label"].to_dict() == {"2.png": "red"}


def test_a_broken_picture_is_listed_flagged_and_left_out_of_every_step(run, encoder):
    truth = photos("photos")
    for name in ("red/cut.png", "copy.jpg"):
        Path("photos", name).write_bytes(Path("photos/red/2.png").read_bytes()[:200])
    summary = run(f"fit photos {encoder} -o labels.csv --save model --cache kept --json").summary
    assert labels_in("labels.csv") == truth and sum(summary["rows_per_class"].values()) == 60
    assert pd.read_csv("labels.csv").query("unreadable")["file"].tolist() == [
        "copy.jpg",
        "red/cut.png",
    ]
    assert len(summary["unreadable"]) == 2 and all(
        "cannot be read" in each for each in summary["unreadable"]
    )
    assert "cut.png" in summary["warnings"][0] and summary["labels"] == 9
    run("predict model photos -o again.csv")
    assert labels_in("again.csv") == truth
    run(f"suggest photos {encoder} --random -n 99 -o check.csv")
    check = pd.read_csv("check.csv")
    check.assign(label=check["file"].map(truth)).to_csv("check.csv", index=False)
    summary = run("certify labels.csv check.csv --precision 0.8 --json -o safe.csv").summary
    assert summary["accepted"] == summary["checked"] == 51


def test_each_picture_is_encoded_once_by_default_and_a_changed_one_anew(
    encoder, monkeypatch, tmp_path
):
    monkeypatch.setenv("SPARSETC_VECTORS", str(tmp_path / "vectors"))
    photos("photos", 150)
    seen, vectors = [], PictureNetwork.vectors

    def counted(self, items):
        if len(seen) == 64 and not Path("killed").exists():
            Path("killed").touch()
            raise KeyboardInterrupt
        seen.extend(each.source.name for each in items)
        return vectors(self, items)

    monkeypatch.setattr(PictureNetwork, "vectors", counted)
    options = {"image_encoder": encoder.split()[1]}
    with pytest.raises(KeyboardInterrupt):
        Labeler("photos", **options).results()
    Labeler("photos", **options).results()
    assert len(seen) == len(set(seen)) == 150
    picture("red", 999).save("photos/12.png")
    os.rename("photos/10.png", "photos/moved.png")
    assert Labeler("photos", **options).results()["label"]["12.png"] == "red"
    assert seen[150:] == ["12.png"]


def as_png(image):
    image.save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


@pytest.mark.parametrize("form", ["paths", "bytes", "records", "images"])
def test_a_column_of_pictures_is_a_view_beside_the_others(form):
    truth = photos("data/photos")
    table = pd.DataFrame(
        {"photo": [f"photos\\{name}" for name in truth], "kind": list(truth.values())}
    )
    table["noise"] = np.random.default_rng(0).normal(size=60)
    table.loc[12:, "kind"] = None
    contents = [Path("data/photos", name).read_bytes() for name in truth]
    if form == "paths":
        table.to_csv(data := "data/table.csv", index=False)
    elif form == "images":
        data = table.assign(photo=[Image.open(io.BytesIO(each)) for each in contents])
    else:
        cells = (
            contents if form == "bytes" else [{"bytes": each, "path": None} for each in contents]
        )
        table.assign(photo=cells).to_parquet(data := "table.parquet", row_group_size=25)
    job = Labeler(data, label_column="kind", image="Photo", image_encoder=mean_colours)
    assert job.results()["label"].tolist() == list(truth.values())
    assert job.summary().facts["views"]["photo (pictures)"] > 0.5
    assert job.predict(data)["label"].tolist() == list(truth.values())
    job.write_report("report.html")
    assert "data:image/jpeg" in Path("report.html").read_text()


@pytest.mark.parametrize("task", ["number", "tags"])
def test_a_missing_file_has_no_result_for_any_task_and_a_blank_has_one_from_its_columns(task):
    truth = photos("photos")
    table = pd.DataFrame(
        {"photo": [f"photos/{name}" for name in truth], "size": np.arange(60) % 3 / 2}
    )
    table.loc[[40, 41, 42], "photo"] = ["photos/gone.png", "https://pictures.example/1.png", None]
    labels = {row: KINDS[row % 3] if task == "tags" else row % 3 for row in range(30)}
    job = Labeler(table, labels=labels, task=task, image="photo", image_encoder=mean_colours)
    with pytest.warns(UserWarning, match="gone.png is missing.*downloads no pictures"):
        results = job.results()
    assert (
        results.index[results["label"].isna()].tolist()
        == results.index[results["unreadable"]].tolist()
        == [40, 41]
    )


def test_the_bytes_in_parquet_are_never_all_held():
    contents = [as_png(picture(KINDS[row % 3], row, (100, 100))) for row in range(900)]
    kinds = [KINDS[row % 3] if row < 9 else None for row in range(900)]
    pq.write_table(
        pa.table({"photo": contents, "kind": kinds}),
        "table.parquet",
        use_dictionary=False,
        write_batch_size=16,
    )
    before, held = pa.total_allocated_bytes(), []

    def watching(images):
        held.append(tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes() - before)
        return mean_colours(images)

    tracemalloc.start()
    try:
        Labeler(
            "table.parquet", label_column="kind", image="photo", image_encoder=watching
        ).suggest(3, random=True, output="o.csv")
    finally:
        tracemalloc.stop()
    assert max(held) < 0.5 * sum(map(len, contents))


def test_pictures_beyond_a_core_are_streamed(only_data_counts):
    photos("photos", 3)
    shutil.copy("photos/red/2.png", "photos/red.png")
    names = np.array(["blue/0.png", "green/1.png", "red.png"])[np.arange(30_000) % 3]
    table = pd.DataFrame({"photo": names, "x": np.random.default_rng(0).normal(size=30_000)})
    table.loc[29_999, "photo"] = "gone.png"
    table.to_parquet("photos/table.parquet")
    options = {
        "image": "photo",
        "image_encoder": mean_colours,
        "cache": "kept",
        "max_memory": "690MB",
    }
    job = Labeler("photos/table.parquet", labels={row: row % 3 for row in range(30)}, **options)
    with pytest.warns(UserWarning, match="gone.png"):
        results = job.results()
    assert job.summary().facts["streamed_rows"] and results["unreadable"].sum() == 1
    assert np.mean(results["label"] == np.arange(30_000) % 3) > 0.99


def test_what_is_no_picture_is_refused_with_its_cause():
    table = pd.DataFrame({"photo": ["a.png", "b.png"], "size": [1.5, 2.5], "kind": ["a", "b"]})
    for options, cause in [
        ({"image": "photo"}, r"no picture that can be read.*a\.png is missing"),
        ({"image": "size"}, "takes paths or bytes"),
        ({"image": "picture"}, "has no column 'picture'"),
        ({"image_encoder": "any"}, "needs a folder of pictures"),
    ]:
        with pytest.raises(InputError, match=cause):
            Labeler(table, label_column="kind", **options).results()
    photos("photos/train", 6, 6)
    with pytest.warns(UserWarning, match="the labels are the top subfolders"):
        Labeler("photos")


@pytest.mark.slow
@needs_torch
@pytest.mark.xdist_group("torch")
def test_the_default_encoder_from_end_to_end(run):
    generator, truth = np.random.default_rng(0), {}
    for kind, whole in zip(("temple", "flower"), load_sample_images().images, strict=True):
        for number, (top, left) in enumerate(generator.integers(90, size=(7, 2))):
            name = f"{kind}/0.jpg" if number == 0 else f"{len(truth)}.jpg"
            Path("photos", name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(whole[top : top + 320, left : left + 480]).save(Path("photos", name))
            truth[name] = kind
    summary = run("fit photos -o labels.csv --save model --json").summary
    assert labels_in("labels.csv") == truth and summary["image_encoder"] == "facebook/dinov2-small"
    run("predict model photos -o again.csv")
    assert labels_in("again.csv") == truth
