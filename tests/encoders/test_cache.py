"""With a cache, a text is encoded once; and whatever happens to the cache, the job goes on."""

import shutil
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparsetc import Labeler
from sparsetc._runtime.notices import collecting_warnings
from sparsetc.encoders import _store
from sparsetc.encoders._choosing import encoder_named
from sparsetc.encoders._embedding import embedded, learnt_state
from sparsetc.encoders._onnx import Network
from sparsetc.persistence._cache import cached_graph
from tests.encoders.mocks import WORDS, folder_of

TEXTS = [" ".join(words) for words in islice(product(WORDS[3:], repeat=5), 14_000)]


@pytest.fixture
def encoded(monkeypatch):
    counts, encode = Counter(), Network.encode

    def counting(self, texts, state):
        counts.update(texts)
        return encode(self, texts, state)

    monkeypatch.setattr(Network, "encode", counting)
    return counts


def vectors(name, texts, cache):
    encoder, cache = encoder_named(name), cache and str(cache)
    return embedded(encoder, learnt_state(encoder, TEXTS[:20], cache), texts, cache)


def test_a_text_is_encoded_once_in_any_order_place_and_release(tmp_path, encoded, monkeypatch):
    folder, cache = folder_of(tmp_path / "encoder"), tmp_path / "cache"
    first = vectors(folder, TEXTS[:700], cache)
    monkeypatch.setattr("sparsetc.__version__", "9.0.0")
    moved = shutil.move(folder, str(tmp_path / "moved"))
    np.testing.assert_array_equal(vectors(moved, TEXTS[:900][::-1], cache)[:199:-1], first)
    assert encoded == Counter(TEXTS[:900])


def test_a_changed_encoder_has_its_own_vectors(tmp_path):
    folder, cache = folder_of(tmp_path / "encoder"), tmp_path / "cache"
    vectors(folder, TEXTS[:9], cache)
    folder_of(tmp_path / "encoder", {"1_Pooling/config.json": {"pooling_mode": "max"}})
    encoder_named.cache_clear()
    assert np.array_equal(vectors(folder, TEXTS[:9], cache), vectors(folder, TEXTS[:9], None))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sparsetc.exceptions.SparsetcWarning")
def test_streamed_texts_are_encoded_once(run, tmp_path, encoded, monkeypatch):
    monkeypatch.setattr("sparsetc.workflow._sizes.fits_whole", lambda *_: False)
    monkeypatch.setattr("sparsetc.model._plan.MOST_SAMPLED", 5000)
    monkeypatch.setattr("sparsetc.model._plan.MOST_PIECE_BYTES", 1e6)
    labels = [("rain" in text) if row % 199 == 0 else None for row, text in enumerate(TEXTS)]
    pd.DataFrame({"text": TEXTS, "label": labels}).to_parquet("texts.parquet")
    folder = folder_of(tmp_path / "encoder")
    line = f"fit texts.parquet --text-column text --label-column label --encoder {folder} --json"
    line += " --method laplacian --cache kept -o out.csv --save model"
    assert run(line).summary["streamed_rows"] > 0 and encoded == Counter(TEXTS)
    assert run(f"{line} --seed 1").code == 0
    options = {"text_column": "text", "label_column": "label", "encoder": folder, "cache": "kept"}
    Labeler("texts.parquet", method="laplacian", **options).predict("texts.parquet", cache="kept")
    assert encoded == Counter(TEXTS)


def flip(path, data):
    """Most of the bits that matter are near either end of a file or of a page."""
    content = bytearray(path.read_bytes())
    page = data.draw(st.sampled_from([*range(0, len(content), 16384)[:4], len(content)]))
    place = page + data.draw(st.integers(-250, 130) | st.integers(0, len(content)))
    content[place % len(content)] ^= 1 << data.draw(st.integers(0, 7))
    path.write_bytes(content)


@settings(max_examples=50)
@given(data=st.data())
def test_a_flipped_bit_changes_no_vector(tmp_path_factory, data):
    cache = tmp_path_factory.mktemp("cache")
    expected = vectors("tfidf", TEXTS[:20], cache)
    flip(data.draw(st.sampled_from(sorted(cache.iterdir()))), data)
    with collecting_warnings():
        np.testing.assert_array_equal(vectors("tfidf", TEXTS[:20], cache), expected)
        vectors("tfidf", TEXTS[:20], cache)
    np.testing.assert_array_equal(vectors("tfidf", TEXTS[:20], cache), expected)  # and no warning


@settings(max_examples=50)
@given(data=st.data())
def test_a_flipped_bit_changes_no_graph(tmp_path_factory, data):
    cache, X = tmp_path_factory.mktemp("cache"), np.random.default_rng(0).normal(size=(40, 3))
    expected, _ = cached_graph(str(cache), X, 5, "euclidean", 0)
    flip(next(cache.iterdir()), data)
    with collecting_warnings():
        graph, _ = cached_graph(str(cache), X, 5, "euclidean", 0)
    np.testing.assert_array_equal(graph.indices, expected.indices)
    np.testing.assert_array_equal(graph.distances, expected.distances)
    assert cached_graph(str(cache), X, 5, "euclidean", 0)[1]


def test_a_full_disk_costs_a_warning_and_none_of_the_cache(tmp_path, encoded, monkeypatch):
    folder, cache = folder_of(tmp_path / "encoder"), tmp_path / "cache"
    vectors(folder, TEXTS[:100], cache)
    monkeypatch.setattr(_store, "SCHEMA", "PRAGMA max_page_count = 1")
    with collecting_warnings() as notices:
        found = vectors(folder, TEXTS[:2000], cache)
    assert [str(each) for each in notices] == [
        f"the vectors are not cached in {cache}: database or disk is full"
    ]
    encoded.clear()
    assert np.array_equal(vectors(folder, TEXTS[:100], cache), found[:100]) and not encoded


def test_jobs_share_a_cache(tmp_path):
    folder, cache = folder_of(tmp_path / "encoder"), tmp_path / "cache"
    expected = vectors(folder, TEXTS[:2000], None)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: vectors(folder, TEXTS[:2000], cache), range(4)):
            np.testing.assert_allclose(found, expected, atol=1e-6)
    with sqlite3.connect(next(Path(cache).glob("vectors-*"))) as database:
        assert database.execute("SELECT count(*) FROM entries").fetchone() == (2000,)
