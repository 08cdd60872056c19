"""Long texts, other languages, Sentence Transformers' models, and a user's own function."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sparsetc import Labeler
from sparsetc.encoders._choosing import encoder_named
from sparsetc.encoders._names import DEFAULT_ENCODER
from sparsetc.exceptions import InputError
from tests.encoders import mocks
from tests.encoders.tiny import needs_torch, sentence_model

LONG = "card lost " * 5 + "rain snow " * 5 + "the a"
PARTS, SIZES = ["card lost " * 5, "rain snow " * 5, "the a"], [10, 10, 2]


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def encoded(name, texts, *earlier):
    encoder = encoder_named(name, None, *earlier)
    return encoder.encode(texts, encoder.learn([]))


def test_a_long_text_is_the_weighted_mean_of_its_chunks_but_not_for_an_earlier_model(tmp_path):
    folder = mocks.folder_of(tmp_path, {"sentence_bert_config.json": {"max_seq_length": 12}})
    parts = unit(np.array([mocks.states_of(each).mean(axis=0) for each in PARTS]))
    np.testing.assert_allclose(encoded(folder, [LONG, ""])[0], unit(SIZES @ parts), atol=1e-6)
    np.testing.assert_allclose(encoded(folder, [LONG], 2)[0], parts[0], atol=1e-6)


@pytest.mark.slow
@needs_torch
@pytest.mark.xdist_group("torch")
class TestWithSentenceTransformers:
    def test_it_gives_the_librarys_vectors_and_reads_a_long_text_whole(self, tmp_path):
        folder, model = sentence_model(tmp_path / "model")
        parts, found = unit(model.encode(PARTS)), encoded(folder, [*PARTS, LONG])
        np.testing.assert_allclose(found, [*parts, unit(SIZES @ parts)], atol=1e-5)

    def test_a_module_of_its_own_is_never_imported(self, tmp_path):
        folder = Path(sentence_model(tmp_path / "model")[0])
        (folder / "modules.json").write_text(json.dumps([{"type": "own.Module", "path": ""}]))
        with pytest.raises(InputError, match=r"code of its own, own\.Module"):
            encoder_named(str(folder))

    def test_a_model_of_the_hub_is_saved_with_its_revision(self, tmp_path):
        name = "sentence-transformers/all-MiniLM-L6-v2"
        texts = ["my card is lost", "it rains", "where is my credit card", "snow is falling"]
        job = Labeler(
            pd.DataFrame({"text": texts}),
            text="text",
            encoder=name,
            labels={0: "card", 1: "weather"},
        )
        job.save(tmp_path / "model")
        loaded = Labeler.load(tmp_path / "model")
        assert len(loaded._trained.steps.text_column.revision) == 40
        assert loaded.predict({"text": texts[2:]})["label"].tolist() == ["card", "weather"]


def test_a_model_without_onnx_weights_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(ModuleNotFoundError, match=r"no ONNX weights.*sparsetc\[torch\]"):
        encoder_named(str(tmp_path))


TRUTH = np.arange(90) % 3
TABLE = pd.DataFrame({"text": [f"item {row}" for row in range(90)]})
VECTORS = np.random.default_rng(0).normal(size=(90, 8)) + 9 * np.eye(3, 8)[TRUTH]


class Lookup:
    """It knows only the table's own texts."""

    def __init__(self, vectors=VECTORS):
        self.vectors, self.seen = dict(zip(TABLE["text"], vectors, strict=True)), []

    def __call__(self, texts):
        self.seen += texts
        return [self.vectors[each] for each in texts]


def job_with(function, **options):
    return Labeler(
        TABLE, text="text", encoder=function, labels=dict(enumerate(TRUTH[:12])), **options
    )


def test_a_function_encodes_each_text_once_and_is_named_in_the_saved_model(tmp_path):
    job = job_with(function := Lookup())
    assert job.results()["label"].tolist() == TRUTH.tolist()
    assert sorted(function.seen) == sorted(TABLE["text"])
    assert job.predict(TABLE)["label"].tolist() == TRUTH.tolist()
    job.save(tmp_path / "model")
    loaded = Labeler.load(tmp_path / "model")
    with pytest.raises(InputError, match=r"the function .*Lookup, which no file can hold"):
        loaded.predict(TABLE)
    assert loaded.predict(TABLE, encoder=function)["label"].tolist() == TRUTH.tolist()
    with pytest.raises(InputError, match="of 8 values, as before"):
        loaded.predict(TABLE, encoder=Lookup(VECTORS[:, :5]))


def test_a_cache_serves_a_function_again_unless_it_has_changed(tmp_path):
    job_with(Lookup(), cache=tmp_path).results()
    job_with(same := Lookup(), cache=tmp_path).results()
    job_with(other := Lookup(VECTORS[:, ::-1]), cache=tmp_path).results()
    assert (len(same.seen), len(other.seen)) == (1, 90)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda texts: np.ones((3, 4)), "returned the shape"),
        (lambda texts: [1.0] * len(texts), "returned the shape"),
        (lambda texts: texts, "must return vectors"),
        (lambda texts: np.full((len(texts), 4), np.nan), "NaN"),
    ],
)
def test_a_function_that_gives_no_vectors_is_named(function, cause):
    with pytest.raises(InputError, match=cause):
        job_with(function).results()


def reviews(alphabet, n=240):
    """No spaces, and the class is in which characters occur."""
    generator, truth = np.random.default_rng(0), np.arange(n) % 2
    own = (
        generator.choice(list(alphabet[4:] + 3 * alphabet[2 * each : 2 * each + 2]), 24)
        for each in truth
    )
    return pd.DataFrame({"text": list(map("".join, own))}), truth


@pytest.mark.slow
@pytest.mark.parametrize(
    "alphabet",
    ["好棒差糟的了酒店房间服务早餐位置价格设施环境", "กขคงจฉชซญดตถทธนบปผพฟภมยรลว"],
    ids=["Chinese", "Thai"],
)
def test_the_words_carry_a_script_that_the_default_cannot_read(alphabet):
    table, truth = reviews(alphabet)
    with pytest.warns(UserWarning, match="words alone.*paraphrase-multilingual-MiniLM"):
        results = Labeler(table, text="text", labels=dict(enumerate(truth[:30]))).results()
    assert np.mean(results["label"] == truth) > 0.95


@pytest.mark.slow
def test_another_language_in_latin_letters_is_told_from_english():
    encoder = encoder_named(DEFAULT_ENCODER)
    english = ["Where is the parcel that I ordered?", "Refund pending since Tuesday morning"]
    others = [
        "Meine Karte wurde gestern leider gesperrt",
        "Todavía no he recibido mi tarjeta nueva",
    ]
    assert encoder.is_unreadable(english + others, {}).tolist() == [False, False, True, True]
    assert not encoder.is_unreadable(english * 9 + others, {}).any()
