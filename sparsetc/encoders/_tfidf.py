"""TF-IDF of the pieces of words, reduced to its leading axes (latent semantic analysis).

Pieces survive typos and endings, and serve scripts that have no spaces. A block's pieces are found
once for each different word, which makes them as quick as whole words.
"""

import re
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
from sparsetc.encoders._encoder import TextEncoder
from sparsetc.encoders._names import TFIDF, WORDS
from sparsetc.encoders._scripts import unreadable

PIECE_LENGTHS, N_HASHES = (2, 5), 1 << 20
SAMPLED_TEXTS, MOST_PIECES, MOST_AXES = 20_000, 20_000, 255  # the axes then take 10 MB
# Beside a meaning of unit length; and the pieces beside the words.
WORDS_LENGTH, PIECES_WEIGHT = 0.7, 0.7
# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese.
UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)
NO_PIECES = 1e-4  # the last column; a text with no known piece has this direction to itself


class Tfidf(TextEncoder):
    """Version 1 ends a word at each combining mark, and so at most of the vowels of Hindi.

    From version 3, each character of a script without spaces is a word too.
    """

    name, items_per_block, characters_per_block = TFIDF, 16_384, 20_000_000
    fewest_holders = 1  # of the sampled texts, for a piece to be kept

    def __init__(self, version: int) -> None:
        self.version = version

    def depends_on(self, texts: Sequence[str]) -> list[str]:
        return _sample(texts)

    def learn(self, texts: Sequence[str]) -> dict[str, Array]:
        counts = self.counts(_sample(texts))
        holders = np.bincount(counts.indices, minlength=counts.shape[1])
        pieces = np.argsort(-holders, kind="stable")[:MOST_PIECES]
        pieces = np.sort(pieces[: max(1, np.count_nonzero(holders >= self.fewest_holders))])
        rarities = (1 + np.log((1 + counts.shape[0]) / (1 + holders[pieces]))).astype(np.float32)
        weights = self.weighted(counts, pieces, rarities)
        axes = randomized_svd(weights, min(MOST_AXES, *weights.shape), n_iter=3, random_state=0)[2]
        return {"pieces": pieces, "rarities": rarities, "axes": axes.T.astype(np.float16, "C")}

    def width(self, state: dict[str, Array]) -> int:
        return int(state["axes"].shape[1]) + 1

    def is_unreadable(self, texts: Sequence[str], state: dict[str, Array]) -> Array:
        def reads(script: str, sample: list[str]) -> bool:
            return bool(self.counts(sample)[:, state["pieces"]].nnz)

        return unreadable(texts, reads)

    def encode(self, texts: Sequence[str], state: dict[str, Array]) -> Array:
        weights = self.weighted(self.counts(texts), state["pieces"], state["rarities"])
        vectors = weights @ state["axes"].astype(np.float32)
        return normalize(np.column_stack([vectors, np.full(len(texts), NO_PIECES, np.float32)]))

    def counts(self, texts: Sequence[str]) -> Any:
        texts, pattern = _spelt(texts, self.version)
        counts = _piece_counts(texts, pattern)
        if self.version >= 3 and any(map(UNSPACED.search, texts)):
            counts += _hasher(token_pattern=UNSPACED.pattern).transform(texts)
        return counts

    def weighted(self, counts: Any, pieces: Array, rarities: Array) -> Any:
        return _weighted(counts, pieces, rarities)


class Words(Tfidf):
    """The pieces, and after them whole words and pairs of words, which show a text's wording."""

    name, fewest_holders = WORDS, 2

    def is_unreadable(self, texts: Sequence[str], state: dict[str, Array]) -> Array:
        return np.zeros(len(texts), bool)  # the sentence encoder beside it reports those

    def encode(self, texts: Sequence[str], state: dict[str, Array]) -> Array:
        return np.float32(WORDS_LENGTH) * super().encode(texts, state)

    def counts(self, texts: Sequence[str]) -> Any:
        texts, pattern = _spelt(texts, self.version)
        words = pattern
        if self.version >= 3 and any(map(UNSPACED.search, texts)):
            words = rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})[\w{_marks()}])+|[^\w\s]"
        phrases = _hasher(token_pattern=words, ngram_range=(1, 2))
        marked = ["\0" + text for text in texts]  # a first word is a pair, with the start
        return sp.hstack([_piece_counts(texts, pattern), phrases.transform(marked)], "csr")

    def weighted(self, counts: Any, pieces: Array, rarities: Array) -> Any:
        parts = [
            weight * _weighted(counts, pieces[own], rarities[own])
            for weight, own in ((PIECES_WEIGHT, pieces < N_HASHES), (1.0, pieces >= N_HASHES))
            if own.any()
        ]
        return sp.hstack(parts, "csr", np.float32)


def _sample(texts: Sequence[str]) -> list[str]:
    return [texts[row] for row in sample_rows(len(texts), SAMPLED_TEXTS)]


@cache
def _marks() -> str:
    """The combining marks and the two joiners, which Python's \\w leaves out of words."""
    characters = map(chr, range(0x20000))  # later planes have none that spell
    marks = "".join(each for each in characters if unicodedata.category(each)[0] == "M")
    return marks + "\u200c\u200d"


def _spelt(texts: Sequence[str], version: int) -> tuple[Sequence[str], str]:
    """The texts in one spelling, and the pattern of their words and signs."""
    word = r"\w+"
    if version > 1 and not all(map(str.isascii, texts)):
        word, texts = rf"\w[\w{_marks()}]*", [unicodedata.normalize("NFC", text) for text in texts]
    return texts, rf"{word}|[^\w\s]"


def _hasher(**options: Any) -> HashingVectorizer:
    return HashingVectorizer(
        n_features=N_HASHES, alternate_sign=False, norm=None, dtype=np.float32, **options
    )


def _piece_counts(texts: Sequence[str], pattern: str) -> Any:
    words = CountVectorizer(token_pattern=pattern, dtype=np.float32)
    counts = words.fit_transform([*texts, "x"])[:-1]  # it refuses a block of blanks alone
    pieces = _hasher(analyzer="char_wb", ngram_range=PIECE_LENGTHS)
    return sp.csr_array(counts @ pieces.transform(words.get_feature_names_out()))


def _weighted(counts: Any, pieces: Array, rarities: Array) -> Any:
    weights = counts[:, pieces]
    weights.data = (1 + np.log(weights.data)) * rarities[weights.indices]
    return normalize(weights)
