"""Items a second, from files or strings to vectors, against each bare library at its best."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.record import timed
from sparsetc.encoders._choosing import picture_encoder, text_encoder
from sparsetc.encoders._embedding import embedded, learnt_state
from sparsetc.encoders._encoder import Encoder
from sparsetc.encoders._names import DEFAULT_ENCODER, DEFAULT_IMAGE_ENCODER
from sparsetc.encoders._pictures import Picture

SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
N_PICTURES, N_TEXTS = 96, 2000


def _ours(encoder: Encoder, items: list[Any]) -> float:
    """With an empty cache, which it fills."""
    with tempfile.TemporaryDirectory() as cache:
        state = learnt_state(encoder, items, cache)
        return len(items) / timed(partial(embedded, encoder, state, items, cache))[1]


def _compared(
    ours: float, bare: Callable[[int], Any], n: int, sizes: tuple[int, ...]
) -> dict[str, float]:
    best, size = max((n / timed(partial(bare, size))[1], size) for size in sizes)
    return {
        "sparsetc": round(ours, 1),
        "peer": round(best, 1),
        "its batch": size,
        "ratio": round(ours / best, 2),
    }


def picture_speed(folder: Path) -> dict[str, Any]:
    import torch
    import transformers
    from PIL import Image

    files = sorted(folder.glob("*/*"))[:N_PICTURES]
    ours = _ours(picture_encoder(DEFAULT_IMAGE_ENCODER), list(map(Picture, files)))
    prepare = transformers.AutoImageProcessor.from_pretrained(DEFAULT_IMAGE_ENCODER)
    model = transformers.AutoModel.from_pretrained(DEFAULT_IMAGE_ENCODER)

    @torch.inference_mode()
    def bare(size: int) -> None:
        for start in range(0, len(files), size):
            images = [Image.open(each).convert("RGB") for each in files[start : start + size]]
            model(**prepare(images=images, return_tensors="pt"))

    return {"pictures a second": _compared(ours, bare, len(files), (1, 4, 8, 32))}


def text_speed(table: Path) -> dict[str, Any]:
    from sentence_transformers import SentenceTransformer

    texts = pd.read_csv(table).iloc[:, 0].drop_duplicates().sample(N_TEXTS, random_state=0).tolist()
    ours = {name: _ours(text_encoder(name), texts) for name in (DEFAULT_ENCODER, SENTENCE_MODEL)}
    model = SentenceTransformer(SENTENCE_MODEL)
    peer = _compared(
        1, lambda size: model.encode(texts, batch_size=size), N_TEXTS, (16, 32, 64, 128, 256)
    )
    return {
        f"texts a second, {name}": peer
        | {"sparsetc": round(own, 1), "ratio": round(own / peer["peer"], 2)}
        for name, own in ours.items()
    }
