"""What an encoder cannot read, or reads only in part, is reported."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import hf_hub_download

from sparsetc import Labeler
from sparsetc.data.columns._text_column import TextColumn
from sparsetc.encoders._choosing import encoder_named
from sparsetc.encoders._names import DEFAULT_ENCODER
from sparsetc.encoders._scripts import unreadable
from sparsetc.encoders._tfidf import Tfidf
from sparsetc.encoders._tokenizer import Tokenizer

FOREIGN = {
    "Thai": ["บัตรของฉันหาย", "พรุ่งนี้ฝนจะตกไหม", "หุงข้าวอย่างไร"],
    "Chinese": ["我的银行卡丢了", "明天会下雨吗", "我的iPhone坏了"],
    "Japanese": ["カードをなくしました", "明日は雨が降りますか", "ご飯の炊き方を教えてください"],
    "Korean": ["카드를 잃어버렸어요", "내일 비가 올까요", "밥은 어떻게 짓나요"],
    "Russian": ["Я потерял свою карту", "Завтра будет дождь?", "Как приготовить рис"],
    "Hindi": ["मेरा कार्ड खो गया है", "क्या कल बारिश होगी", "चावल कैसे पकाएं"],
    "Arabic": ["لقد فقدت بطاقتي", "هل ستمطر غدا", "كيف أطبخ الأرز"],
    "emoji": ["👍", "😀😀", "❤️"],
}
ENGLISH = [
    "my card is lost 👍👍👍",
    "a naïve café",
    "X7 q9 Z",
    "the sign says 出口",
    "1848",
    "",
    "α=2",
]
TICKETS = [f"{text} {n}" for text in ("my card is lost", "will it rain") for n in range(60)]
FIT = "fit texts.csv --text-column text --label-column label --method laplacian --json -o out.csv"


def table_of(texts):
    return pd.DataFrame({"text": texts, "label": np.resize(["a", "b", None], len(texts))})


def unread(warnings):
    return [each for each in warnings if "cannot read" in each]


@pytest.mark.parametrize("language", FOREIGN)
def test_the_default_encoder_reads_only_the_english(language):
    mask = encoder_named(DEFAULT_ENCODER).is_unreadable(FOREIGN[language] + ENGLISH, {})
    assert mask.tolist() == [True] * 3 + [False] * len(ENGLISH)


def test_a_multilingual_tokenizer_reads_them_all():
    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    tokenizer = Tokenizer(Path(hf_hub_download(name, "tokenizer.json")))
    for texts in FOREIGN.values():
        assert not unreadable(texts + ENGLISH, tokenizer.reads).any()


@pytest.mark.parametrize("encoder", ["", "--encoder tfidf"])
def test_new_rows_in_another_script_get_a_warning(run, encoder):
    table_of(TICKETS).to_csv("texts.csv", index=False)
    assert not unread(run(f"{FIT} {encoder} --save model").summary["warnings"])
    table_of(TICKETS[:5] + FOREIGN["Thai"]).to_csv("new.csv", index=False)
    (warning,) = unread(run("predict model new.csv --json -o out.csv").summary["warnings"])
    assert "3 of 8 texts (the first is new.csv, line 7" in warning and "--encoder" in warning


def test_many_unread_rows_are_a_warning_and_a_few_a_note(run):
    table_of(TICKETS + FOREIGN["Thai"][:1]).to_csv("texts.csv", index=False)
    summary = run(FIT).summary
    assert not unread(summary["warnings"]) and unread(summary["notes"])[0].endswith(": 1")
    thai = table_of([f"{text} {n}" for text in FOREIGN["Thai"] for n in range(9)])
    thai.to_csv("texts.csv", index=False)
    assert "--encoder tfidf" in unread(run(FIT).summary["warnings"])[0]
    assert not unread(run(f"{FIT} --encoder tfidf").summary["warnings"])
    with pytest.warns(UserWarning, match="27 of 27 texts .* encoder='tfidf'"):
        Labeler(thai[["text"]], text_column="text").suggest(2)


def test_so_are_the_names_of_classes(run):
    table_of(TICKETS)[["text"]].to_csv("texts.csv", index=False)
    pd.DataFrame({"label": ["บัตรหาย", "weather"]}).to_csv("classes.csv", index=False)
    line = "fit texts.csv --text-column text --classes classes.csv --json -o out.csv"
    assert "the classes 'บัตรหาย';" in unread(run(line).summary["warnings"])[0]


def test_the_note_on_cut_texts_counts_rows(run):
    fits, cut = "international " * 3500, "international " * 3600
    table_of([*TICKETS, fits, cut, cut]).to_csv("texts.csv", index=False)
    assert "texts of over 50,000 characters, whose start counts: 2" in run(FIT).summary["notes"]


@pytest.mark.parametrize("words", [("पानी", "पीना"), ("กิน", "กัน"), ("கடை", "கொடை"), ("كَتَبَ", "كُتُب")])
def test_tfidf_keeps_marks_in_their_words(words):
    encoder = encoder_named("tfidf")
    one, other = encoder.encode(words, encoder.learn(words))
    assert one @ other < 0.5


def test_tfidf_reads_an_accent_alike_however_it_is_stored():
    encoder, words = encoder_named("tfidf"), ["caf\xe9", "cafe\u0301", "cafe"]
    composed, decomposed, plain = encoder.encode(words, encoder.learn(words))
    assert composed @ decomposed == pytest.approx(1) and composed @ plain < 0.9


def test_a_tfidf_model_of_the_first_version_keeps_its_words():
    state = Tfidf(1).learn(["पानी", "पीना", "घर"])
    one, other = TextColumn("text", 4, "tfidf", state).vectors(["पानी", "पीना"], None)
    assert one @ other == pytest.approx(1)
