"""TF-IDF of the pieces of words, reduced to its leading axes (latent semantic analysis).

Pieces survive typos and endings, and serve scripts that have no spaces. A block's pieces are found
once for each different word, which makes them as quick as whole words.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.encoders._names import TFIDF

PIECE_LENGTHS, N_HASHES = (2, 5), 1 << 20
SAMPLED_TEXTS, MOST_PIECES, MOST_AXES = 20_000, 20_000, 255  # the axes then take 10 MB
NO_PIECES = 1e-4  # the last column; a text with no known piece has this direction to itself


class Tfidf:
    name, texts_per_block = TFIDF, 16_384

    def depends_on(self, texts: Sequence[str]) -> list[str]:
        return [self.name, *_sample(texts)]

    def learn(self, texts: Sequence[str]) -> dict[str, Array]:
        counts = _piece_counts(_sample(texts))
        holders = np.bincount(counts.indices, minlength=N_HASHES)
        pieces = np.argsort(-holders, kind="stable")[:MOST_PIECES]
        pieces = np.sort(pieces[: max(1, np.count_nonzero(holders))])
        rarities = (1 + np.log((1 + counts.shape[0]) / (1 + holders[pieces]))).astype(np.float32)
        weights = _weighted(counts, pieces, rarities)
        axes = randomized_svd(weights, min(MOST_AXES, *weights.shape), n_iter=3, random_state=0)[2]
        return {"pieces": pieces, "rarities": rarities, "axes": axes.T.astype(np.float16, "C")}

    def width(self, state: dict[str, Array]) -> int:
        return int(state["axes"].shape[1]) + 1

    def encode(self, texts: Sequence[str], state: dict[str, Array]) -> Array:
        weights = _weighted(_piece_counts(texts), state["pieces"], state["rarities"])
        vectors = weights @ state["axes"].astype(np.float32)
        return normalize(np.column_stack([vectors, np.full(len(texts), NO_PIECES, np.float32)]))


def _sample(texts: Sequence[str]) -> list[str]:
    return [texts[row] for row in sample_rows(len(texts), SAMPLED_TEXTS)]


def _piece_counts(texts: Sequence[str]) -> Any:
    words = CountVectorizer(token_pattern=r"\w+|[^\w\s]", dtype=np.float32)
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
