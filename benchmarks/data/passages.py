"""A million embeddings of real text: 384 columns of float16, in 20 classes.

A row is 20 word pieces of one of NLTK's plain-text corpora, and its class is that corpus or, in
Europarl, its language. A transformer would take hours, so the embedding is the idf-weighted sum of
all-MiniLM-L6-v2's word-piece vectors, at unit length. The rows are shuffled.

The corpora come from conda-forge's package nltk_data: set $NLTK_CORPORA to its folder `corpora`.
"""

import os
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from benchmarks.data.cache import Data, cached

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CORPORA = (
    *("abc", "genesis", "gutenberg", "machado", "movie_reviews"),
    *("reuters", "state_union", "subjectivity", "webtext"),
)
N_ROWS, PIECES = 1_000_000, 20
LINES_PER_BATCH = 5000


def passages(n: int = N_ROWS) -> Data:
    X, truth = cached("passages-1m", _build)
    return X[:n], truth[:n]


def corpora() -> Path:
    root = Path(os.environ.get("NLTK_CORPORA", Path.home() / "nltk_data" / "corpora"))
    if not (root / "europarl_raw").is_dir():
        raise SystemExit(
            f"{root} lacks NLTK's corpora; install conda-forge's nltk_data, and set NLTK_CORPORA"
        )
    return root


def _folders() -> list[Path]:
    root = corpora()
    languages = sorted(filter(Path.is_dir, (root / "europarl_raw").iterdir()))
    return [*(root / name for name in CORPORA), *languages]


def _word_pieces(folder: Path, tokenizer: Any) -> np.ndarray:
    """The folder's text, cut into rows of word pieces."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.name != "README")
    lines = [line for path in files for line in path.read_text("utf-8", "ignore").splitlines()]
    batches = (lines[at : at + LINES_PER_BATCH] for at in range(0, len(lines), LINES_PER_BATCH))
    encoded = chain.from_iterable(
        tokenizer.encode_batch(batch, add_special_tokens=False, padding=None, truncation=None)
        for batch in batches
    )
    pieces = np.fromiter(chain.from_iterable(line.ids for line in encoded), np.int32)
    return pieces[: len(pieces) - len(pieces) % PIECES].reshape(-1, PIECES)


def _build() -> Data:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    folders = _folders()
    tokenizer: Any = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json"))
    tokenizer = tokenizer.compile()
    weights = load_file(hf_hub_download(ENCODER, "model.safetensors"))
    vectors = weights["embeddings.word_embeddings.weight"]

    by_class = [_word_pieces(folder, tokenizer) for folder in folders]
    truth = np.concatenate([np.full(len(rows), label) for label, rows in enumerate(by_class)])
    chosen = np.random.default_rng(0).permutation(len(truth))[:N_ROWS]
    pieces = np.concatenate(by_class)[chosen].ravel()
    idf = np.log(pieces.size / (np.bincount(pieces, minlength=len(vectors)) + 1)).astype(np.float32)
    bags = idf[pieces], pieces, PIECES * np.arange(len(chosen) + 1)
    X = sp.csr_array(bags, shape=(len(chosen), len(vectors))) @ vectors
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X.astype(np.float16), truth[chosen]
