import os
import shutil
from itertools import product

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import hf_hub_download

from sparsetc.encoders import _choosing, _tfidf
from sparsetc.encoders._names import DEFAULT_ENCODER

TOPICS = {
    "lost_card": ["my card is lost", "someone stole my credit card", "I cannot find my bank card"],
    "weather": ["will it rain", "how hot is the weather", "is snow in the weather forecast"],
    "cooking": ["how do I cook rice", "a recipe to cook soup", "what should I cook for dinner"],
}
OPENINGS, ENDINGS = ["", "Hi, ", "Sorry; ", 'A "quick" one: '], ["", " today", " now, please", "?"]
TICKETS = pd.DataFrame(
    [
        (opening + text + ending, topic)
        for opening, ending in product(OPENINGS, ENDINGS)
        for topic, texts in TOPICS.items()
        for text in texts
    ],
    columns=["text", "topic"],
)
# No word of these is in a ticket of their topic, so only a model of meaning can label them.
PARAPHRASES = {
    "a thief took our Visa": "lost_card",
    "sunny or cloudy tomorrow": "weather",
    "baking lasagne": "cooking",
}
TEXT = "tickets.csv --text-column text"
TFIDF = f"{TEXT} --encoder tfidf"


@pytest.fixture(autouse=True)
def tickets(run):
    TICKETS[["text"]].to_csv("tickets.csv", index=False)
    TICKETS.assign(topic=TICKETS["topic"][:27]).to_csv("some.csv", index=False)
    pd.DataFrame({"label": list(TOPICS)}).to_csv("intents.csv", index=False)
    _choosing.encoder_named.cache_clear()


def answer(path, skipped=0):
    """As a spreadsheet saves it."""
    rows = pd.read_csv(path)
    assert rows["text"].tolist() == TICKETS["text"][rows["row"]].tolist()
    rows["label"] = TICKETS["topic"][rows["row"]].to_numpy()
    rows.loc[: skipped - 1, "label"] = None
    rows.to_csv(path, sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    return set(rows["row"])


def accuracy(path="labels.csv"):
    return np.mean(pd.read_csv(path)["label"] == TICKETS["topic"])


@pytest.mark.parametrize("data", [TEXT, TFIDF])
def test_from_raw_text_and_no_labels_to_a_model_that_takes_text(run, data):
    data += " --cache kept"
    first = run(f"suggest {data} -n 20 -o round1.csv --json").summary
    assert first["classes"] == [] and first["expected_error"] is None
    asked = answer("round1.csv", skipped=2)
    second = run(f"suggest {data} --labels round1.csv -n 15 -o round2.csv")
    assert "Expected error" in second.out and "Classes         3" in second.out
    assert not asked & answer("round2.csv")
    line = f"fit {data} --labels round1.csv --labels round2.csv -o labels.csv --save model --json"
    assert run(line).summary["labels"] == 33 and accuracy() == 1

    new = {"rain or snow?": "weather", "cook a soup": "cooking", "a stolen card": "lost_card"}
    new |= {} if "tfidf" in data else PARAPHRASES
    pd.DataFrame({"body": [*new, "1848"]}).to_csv("new.csv", index=False)
    assert run("predict model new.csv --text-column body -o new-labels.csv").code == 0
    predicted = pd.read_csv("new-labels.csv")
    assert predicted["label"][:-1].tolist() == list(new.values())
    assert predicted["confidence"].idxmin() == predicted["novelty"].idxmax() == len(new)


@pytest.mark.slow
@pytest.mark.parametrize(
    "content",
    [
        "label\nlost_card\nweather\ncooking\n",
        "lost_card\r\nweather\r\n\r\ncooking",
        'Our intents\nLabel;Description\nlost_card;gone, or stolen\nweather;\ncooking;"a; b"\n',
        "label,description\nlost_card,gone\nweather\ncooking\n",
    ],
)
def test_class_names_alone_label_the_file_and_claim_no_error(run, tmp_path, content):
    (tmp_path / "intents.csv").write_text(content)
    summary = run(f"fit {TEXT} --classes intents.csv -o labels.csv --json").summary
    assert summary["expected_error"] is None and summary["classes"] == sorted(TOPICS)
    assert accuracy() == 1


def test_a_description_gives_a_class_its_meaning(run):
    described = dict(zip(PARAPHRASES.values(), ["B7", "C2", "A4"], strict=True))
    classes = {"label": described.values(), "description": list(PARAPHRASES)}
    pd.DataFrame(classes).to_csv("intents.csv", index=False)
    assert run(f"fit {TEXT} --classes intents.csv -o labels.csv").code == 0
    assert pd.read_csv("labels.csv")["label"].equals(TICKETS["topic"].map(described))


def test_one_class_is_enough_to_go_on_suggesting(run):
    pd.DataFrame({"row": [0], "label": ["lost_card"]}).to_csv("one.csv", index=False)
    rows = run(f"suggest {TFIDF} --labels one.csv -n 9 -o next.csv --json").summary["suggested"]
    assert 0 not in rows and set(TICKETS["topic"][rows]) == set(TOPICS)


def next_topic(topics):
    return topics.map({"lost_card": "weather", "weather": "cooking", "cooking": "lost_card"})


@pytest.mark.parametrize("form", ["scores", "some rows", "votes"])
def test_hints_come_from_a_file_and_their_mistakes_are_mended(run, form):
    hinted = TICKETS["topic"].where(TICKETS.index % 10 > 0, next_topic)
    scores = pd.get_dummies(hinted, dtype=float).iloc[:, ::-1]
    table = {
        "scores": scores,
        "some rows": scores[45:].replace(0, np.nan).rename_axis("row").reset_index()[::-1],
        "votes": pd.DataFrame({"label": hinted}),
    }[form]
    table.to_csv("hints.csv", index=False, sep=";", decimal=",")
    assert run(f"fit {TFIDF} --hints hints.csv -o labels.csv").code == 0
    assert accuracy() == 1


def test_a_few_sure_votes_outweigh_many_unsure_ones(run):
    is_sure = TICKETS.index // 9 % 3 == 0
    votes = {
        "label": TICKETS["topic"].where(is_sure, next_topic),
        "confidence": np.where(is_sure, 0.95, 0.05),
    }
    pd.DataFrame(votes).to_csv("hints.csv", index=False, sep=";", decimal=",")
    assert run(f"fit {TFIDF} --hints hints.csv -o labels.csv").code == 0
    assert accuracy() == 1


@pytest.mark.parametrize("data", [TEXT, TFIDF])
def test_empty_and_very_long_texts_keep_their_rows(run, data):
    texts = [*TICKETS["text"], "", "how hot is the weather " * 10_000, "Total"]
    pd.DataFrame({"text": texts}).to_csv("tickets.csv", index=False)
    summary = run(f"fit {data} --classes intents.csv -o labels.csv --json").summary
    empty, long, _ = pd.read_csv("labels.csv")[len(TICKETS) :].itertuples()
    assert (empty.confidence, empty.novelty) == (pytest.approx(1 / 3, abs=1e-5), 1)
    assert (
        "1 rows have no text" in summary["warnings"][0] and "texts of over" in summary["notes"][0]
    )
    assert long.label == "weather"


def test_only_the_columns_that_are_asked_for_join_the_text(run):
    size = np.random.default_rng(0).integers(2, size=len(TICKETS))
    queue = TICKETS["topic"] + np.where(size, " large", " small")
    table = TICKETS[["text"]].assign(size=size, desk="a", queue=queue[:72])
    table.to_csv("more.csv", index=False)
    line = "fit more.csv --text-column text --encoder tfidf --label-column queue --json"
    alone = run(f"{line} -o alone.csv").summary
    joined = run(f"{line} --numeric size -o joined.csv").summary
    assert set(alone["left_out"]) == {"size", "desk"} and joined["columns"] == alone["columns"] + 1
    assert np.mean(pd.read_csv("alone.csv")["label"][72:] == queue[72:]) < 0.7
    assert np.mean(pd.read_csv("joined.csv")["label"][72:] == queue[72:]) > 0.95


def test_a_killed_job_encodes_only_what_it_had_not(run, monkeypatch):
    encode, blocks = _tfidf.Tfidf.encode, []

    def dying(self, texts, state):
        blocks.append(len(texts))
        if len(blocks) == 3:
            raise KeyboardInterrupt
        return encode(self, texts, state)

    run(f"fit {TFIDF} --classes intents.csv -o plain.csv")
    monkeypatch.setattr(_tfidf.Tfidf, "items_per_block", 50)
    monkeypatch.setattr(_tfidf.Tfidf, "encode", dying)
    line = f"fit {TFIDF} --classes intents.csv --cache kept -o labels.csv"
    assert [run(line).code for _ in range(3)] == [130, 0, 0]
    assert blocks == [50, 50, 44, 44, 3]
    pd.testing.assert_frame_equal(pd.read_csv("labels.csv"), pd.read_csv("plain.csv"), atol=1e-4)


def test_an_encoder_in_a_folder_may_move_but_not_change(run, tmp_path):
    os.makedirs("encoder/1_Pooling")
    for name in ("tokenizer.json", "onnx/model.onnx"):
        os.symlink(hf_hub_download(DEFAULT_ENCODER, name), f"encoder/{os.path.basename(name)}")
    assert run(f"fit {TEXT} --encoder encoder --classes intents.csv -o l.csv --save m").code == 0
    shutil.move("encoder", "moved")
    _choosing.encoder_named.cache_clear()
    assert "is not a folder" in run("predict m tickets.csv -o labels.csv").err
    assert run("predict m tickets.csv --encoder moved -o labels.csv").code == 0 and accuracy() == 1
    (tmp_path / "moved/1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    _choosing.encoder_named.cache_clear()
    assert "is not the encoder that" in run("predict m tickets.csv --encoder moved -o l.csv").err


def test_answers_follow_their_texts_to_the_rows_where_they_have_moved(run):
    run(f"suggest {TFIDF} -n 20 -o round1.csv")
    answer("round1.csv")
    moved = TICKETS.sort_values("text", ignore_index=True)
    moved[["text"]].to_csv("tickets.csv", index=False)
    assert run(f"fit {TFIDF} --labels round1.csv -o labels.csv").code == 0
    given = pd.read_csv("labels.csv")["given"].dropna()
    assert set(moved["text"][given.index]) == set(pd.read_csv("round1.csv", sep=";")["text"])
    assert given.tolist() == moved["topic"][given.index].tolist()


def test_a_failed_download_and_a_missing_extra_name_their_cure(run, monkeypatch):
    def offline(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    outcome = run(f"suggest {TEXT} -o next.csv")
    assert outcome.code == 2 and "no route" in outcome.err and "or tfidf" in outcome.err
    monkeypatch.setattr(_choosing, "PACKAGES", ("no_such_package",))
    outcome = run(f"suggest {TEXT} -o next.csv")
    assert outcome.code == 2 and "sparsetc[text]" in outcome.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit some.csv --label-column topic", "name any free text in --text"),
        ("fit some.csv --label-column topic --classes intents.csv", "add --text-column"),
        ("fit some.csv --label-column topic --encoder tfidf", "needs --text-column"),
        ("fit some.csv --label-column topic --text-column topic", "another option names too"),
        (f"fit {TFIDF} --classes intents.csv --method laplacian", "need --method auto"),
        (f"fit {TFIDF} --classes some.csv", "no column 'label'"),
        (f"fit {TFIDF} --hints some.csv", "is no score"),
        (f"fit {TFIDF} --hints intents.csv", "3 rows of hints for 144"),
        (f"audit {TFIDF} --classes intents.csv", "no labels to audit"),
        (f"suggest {TEXT} --encoder .", "has no tokenizer.json"),
    ],
)
def test_mistakes_name_their_cause(run, line, message):
    outcome = run(f"{line} -o out.csv")
    assert outcome.code == 2 and message in outcome.err
