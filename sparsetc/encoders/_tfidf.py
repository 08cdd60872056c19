"""TF-IDF of the pieces of words, reduced to its leading axes (latent semantic analysis).

Pieces survive typos and endings, and serve scripts that have no spaces. A block's pieces are found
once for each different word, which makes them as quick as whole words.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.encoders._names import TFIDF
from sparsetc.encoders._scripts import unreadable

PIECE_LENGTHS, N_HASHES = (2, 5), 1 << 20
SAMPLED_TEXTS, MOST_PIECES, MOST_AXES = 20_000, 20_000, 255  # the axes then take 10 MB
NO_PIECES = 1e-4  # the last column; a text with no known piece has this direction to itself


class Tfidf:
    """Version 1 ends a word at each combining mark, and so at most of the vowels of Hindi."""

    name, revision, texts_per_block = TFIDF, None, 16_384
    most_characters = 50_000  # a long article
    limit = f"{most_characters:,} characters"

    def __init__(self, version: int) -> None:
        self.version = version

    def depends_on(self, texts: Sequence[str]) -> list[str]:
        return _sample(texts)

    def learn(self, texts: Sequence[str]) -> dict[str, Array]:
        counts = _piece_counts(_sample(texts), self.version)
        holders = np.bincount(counts.indices, minlength=N_HASHES)
        pieces = np.argsort(-holders, kind="stable")[:MOST_PIECES]
        pieces = np.sort(pieces[: max(1, np.count_nonzero(holders))])
        rarities = (1 + np.log((1 + counts.shape[0]) / (1 + holders[pieces]))).astype(np.float32)
        weights = _weighted(counts, pieces, rarities)
        axes = randomized_svd(weights, min(MOST_AXES, *weights.shape), n_iter=3, random_state=0)[2]
        return {"pieces": pieces, "rarities": rarities, "axes": axes.T.astype(np.float16, "C")}

    def width(self, state: dict[str, Array]) -> int:
        return int(state["axes"].shape[1]) + 1

    def is_cut(self, texts: Sequence[str]) -> Array:
        return np.zeros(len(texts), bool)

    def is_unreadable(self, texts: Sequence[str], state: dict[str, Array]) -> Array:
        def reads(script: str, sample: list[str]) -> bool:
            return bool(_piece_counts(sample, self.version)[:, state["pieces"]].nnz)

        return unreadable(texts, reads)

    def encode(self, texts: Sequence[str], state: dict[str, Array]) -> Array:
        weights = _weighted(_piece_counts(texts, self.version), state["pieces"], state["rarities"])
        vectors = weights @ state["axes"].astype(np.float32)
        return normalize(np.column_stack([vectors, np.full(len(texts), NO_PIECES, np.float32)]))


def _sample(texts: Sequence[str]) -> list[str]:
    return [texts[row] for row in sample_rows(len(texts), SAMPLED_TEXTS)]


@cache
def _marks() -> str:
    """The combining marks and the two joiners, which Python's \\w leaves out of words."""
    characters = map(chr, range(0x20000))  # later planes have none that spell
    marks = "".join(each for each in characters if unicodedata.category(each)[0] == "M")
    return marks + "\u200c\u200d"


def _piece_counts(texts: Sequence[str], version: int) -> Any:
    word = r"\w+"
    if version > 1 and not all(map(str.isascii, texts)):
        word, texts = rf"\w[\w{_marks()}]*", [unicodedata.normalize("NFC", text) for text in texts]
    words = CountVectorizer(token_pattern=rf"{word}|[^\w\s]", dtype=np.float32)
    counts = words.fit_transform([*texts, "x"])[:-1]  # it refuses a block of blanks alone
    pieces = HashingVectorizer(
        analyzer="char_wb",
        ngram_range=PIECE_LENGTHS,
        n_features=N_HASHES,
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    return sp.csr_array(counts @ pieces.transform(words.get_feature_names_out()))


def _weighted(counts: Any, pieces: Array, rarities: Array) -> Any:
    weights = counts[:, pieces]
    weights.data = (1 + np.log(weights.data)) * rarities[weights.indices]
    return normalize(weights)
