"""An encoder is run as its files say, or refused by the name of what we cannot do."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import constants
from onnx import TensorProto

from sparsetc import Labeler
from sparsetc._runtime.errors import InputError
from sparsetc.data.columns._text_column import TextColumn
from sparsetc.encoders._choosing import encoder_named
from sparsetc.encoders._embedding import embedded
from sparsetc.encoders._names import DEFAULT_ENCODER, DEFAULT_REVISION
from sparsetc.persistence._archive import read_archive
from tests.encoders.mocks import POSITIONS, files, folder_of, serving_hub, states_of

TEXT, POOLING = "the card is lost", "1_Pooling/config.json"
STATES = states_of(TEXT)
FIRST, SECOND = "1" * 40, "2" * 40


def modules(*names):
    paths = ["", *(f"{place}_{name}" for place, name in enumerate(names, 1))]
    pairs = zip(("Transformer", *names), paths, strict=True)
    return [{"type": f"sentence_transformers.models.{name}", "path": path} for name, path in pairs]


def assert_encodes(name, expected, text=TEXT):
    encoder = encoder_named(name)
    vector = embedded(encoder, encoder.learn([]), [text, "rain"], None)[0]
    np.testing.assert_allclose(vector, expected / np.linalg.norm(expected), atol=1e-6)


@pytest.mark.parametrize(
    ("mode", "flag", "expected"),
    [
        ("cls", "cls_token", STATES[0]),
        ("max", "max_tokens", STATES.max(axis=0)),
        ("mean", "mean_tokens", STATES.mean(axis=0)),
        ("mean_sqrt_len_tokens", "mean_sqrt_len_tokens", STATES.sum(axis=0)),
        ("weightedmean", "weightedmean_tokens", np.arange(1, 7) @ STATES),
        ("lasttoken", "lasttoken", STATES[-1]),
    ],
)
def test_each_pooling_in_either_spelling(tmp_path, mode, flag, expected):
    assert_encodes(folder_of(tmp_path / "new", {POOLING: {"pooling_mode": mode}}), expected)
    flags = {
        "pooling_mode_mean_tokens": False,
        f"pooling_mode_{flag}": True,
        "include_prompt": True,
    }
    assert_encodes(folder_of(tmp_path / "old", {POOLING: flags}), expected)


@pytest.mark.parametrize(
    ("settings", "options", "expected"),
    [
        ({POOLING: {"pooling_mode": ["cls", "max"]}}, {}, np.hstack([STATES[0], STATES.max(0)])),
        (
            {"modules.json": modules("Normalize", "Pooling")}
            | {"2_Pooling/config.json": {"pooling_mode": "cls"}},
            {},
            STATES[0],
        ),
        (
            {"modules.json": modules("Pooling", "Dense"), POOLING: {}},
            {"pooled": True},
            STATES.min(0),
        ),
        ({}, {"inputs": ["position_ids"]}, (STATES + POSITIONS[:6]).mean(0)),
        (
            {"config.json": {"model_type": "xlm-roberta", "pad_token_id": 1}},
            {"inputs": ["position_ids"]},
            (STATES + POSITIONS[2:8]).mean(0),
        ),
        ({}, {"inputs": ["token_type_ids"], "kind": TensorProto.INT32}, STATES.mean(0)),
    ],
)
def test_other_layouts(tmp_path, settings, options, expected):
    assert_encodes(folder_of(tmp_path, settings, **options), expected)


def test_an_encoder_has_its_own_length_and_case(tmp_path):
    own = {"sentence_bert_config.json": {"max_seq_length": 10, "do_lower_case": True}}
    first, rest = (states_of(each).mean(axis=0) for each in (f"{TEXT} {TEXT}", "rain"))
    expected = 8 * first / np.linalg.norm(first) + rest / np.linalg.norm(rest)
    assert_encodes(folder_of(tmp_path, own), expected, f"{TEXT} {TEXT.upper()} rain")


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({POOLING: {"pooling_mode": "median"}}, {}, "pooling mode 'median'"),
        ({POOLING: {"pooling_mode_median": True}}, {}, "pooling mode 'median'"),
        ({"modules.json": modules("Pooling", "Dense"), POOLING: {}}, {}, "a Dense module"),
        ({"2_Dense/config.json": {}}, {}, "a Dense module"),
        ({"modules.json": modules("Pooling")}, {}, f"has no {POOLING}"),
        ({}, {"inputs": ["task_id"]}, "the input 'task_id'"),
        ({}, {"output": "logits"}, "the output 'logits'"),
        ({POOLING: ["cls"]}, {}, "is damaged"),
        ({"modules.json": [3]}, {}, "is damaged"),
        ({"tokenizer.json": {}}, {}, "is damaged"),
    ],
)
def test_what_cannot_be_run_is_refused_by_name(tmp_path, settings, options, message):
    with pytest.raises(InputError, match=message):
        assert_encodes(folder_of(tmp_path, settings, **options), STATES[0])


def test_a_model_of_the_first_version_keeps_its_mean_and_its_zeros(tmp_path):
    settings = {POOLING: {"pooling_mode": "max"}, "modules.json": modules("Pooling", "Dense")}
    folder = folder_of(tmp_path, settings, inputs=["position_ids"], pooled=True)
    column = TextColumn("text", 6, folder, encoder_named(folder, None, 1).learn([]))
    expected = STATES.mean(axis=0) + POSITIONS[0]
    assert column.vectors([TEXT], None)[0] == pytest.approx(
        expected / np.linalg.norm(expected), 1e-5
    )


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with serving_hub() as server:
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server


@pytest.mark.parametrize("status", [429, 503, 403])
@pytest.mark.parametrize("file", [POOLING, "modules.json", "onnx/model.onnx"])
def test_a_failed_download_stops_the_job_and_is_tried_again(hub, monkeypatch, file, status):
    monkeypatch.setattr("time.sleep", lambda _: None)  # between the library's retries
    whole = files({POOLING: {"pooling_mode": "cls"}})
    hub.commits[FIRST] = whole | {file: status}
    with pytest.raises(InputError, match=f"cannot download {file} .*{status}"):
        assert_encodes("mock/model", STATES[0])
    hub.commits[FIRST] = whole
    assert_encodes("mock/model", STATES[0])


@pytest.mark.parametrize("name", ["mock/model", DEFAULT_ENCODER])
def test_an_encoder_that_was_downloaded_needs_no_network(hub, name):
    hub.commits[DEFAULT_REVISION] = files()
    assert_encodes(name, STATES.mean(axis=0))
    hub.requests.clear()
    encoder_named.cache_clear()
    assert_encodes(name, STATES.mean(axis=0))
    assert hub.requests == []


def test_the_default_is_pinned(hub):
    hub.commits |= {DEFAULT_REVISION: files(), SECOND: files(pooled=True)}
    assert_encodes(DEFAULT_ENCODER, STATES.mean(axis=0))


@pytest.mark.filterwarnings("ignore::sparsetc.exceptions.SparsetcWarning")
def test_a_saved_model_gets_its_own_revision_on_another_machine(hub, tmp_path, monkeypatch):
    texts = [f"{word} " * count for word in ("card", "rain") for count in range(3, 15)]
    table = pd.DataFrame({"text": texts, "label": ["card"] * 12 + ["rain"] * 12})
    hub.commits[FIRST] = files()
    options = {"text_column": "text", "encoder": "mock/model", "method": "laplacian"}
    labeler = Labeler(table, label_column="label", **options)
    labeler.save(tmp_path / "model")
    expected = labeler.predict(table)
    assert read_archive(tmp_path / "model")["preprocessing"]["columns"][0]["revision"] == FIRST
    hub.commits[SECOND] = files(pooled=True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "elsewhere"))
    encoder_named.cache_clear()
    pd.testing.assert_frame_equal(Labeler.load(tmp_path / "model").predict(table), expected)


@pytest.mark.slow
def test_telemetry_is_off_before_onnxruntime_is_imported(tmp_path):
    code = f"""
import os, sys
def check(event, arguments):
    if event == "import" and arguments[0].startswith("onnxruntime"):
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(check)
from sparsetc.encoders._choosing import encoder_named
encoder_named({folder_of(tmp_path)!r}).learn([])
"""
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"1"
