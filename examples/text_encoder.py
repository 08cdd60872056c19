"""Sort texts by topic from five labels each, through a sentence encoder.

    pip install ".[examples]"
    python examples/text_encoder.py [--rows N]

The encoder is all-MiniLM-L6-v2 of the Sentence Transformers project, in its ONNX form, which runs
without PyTorch. The first run downloads it (90 MB) from Hugging Face. With sentence-transformers
installed, `SentenceTransformer("all-MiniLM-L6-v2").encode(texts)` can take the place of `encode`.
"""

import os

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from sparsetc import AutoClassifier
from tokenizers import Tokenizer

from docstrings import load_texts

ENCODER = "Xenova/all-MiniLM-L6-v2"


def encode(texts: list[str]) -> NDArray[np.float32]:
    """Each text as the mean of the vectors of its first 128 tokens."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it must be set before the import
    import onnxruntime

    tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json"))
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # from 1.0 on
    network = onnxruntime.InferenceSession(hf_hub_download(ENCODER, "onnx/model.onnx"))
    vectors = []
    for tokens in tokenizer.encode_batch(texts):
        ids = np.array([tokens.ids[: sum(tokens.attention_mask)]])  # without the padding
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        vectors.append(network.run(None, inputs)[0][0].mean(axis=0))
    return np.array(vectors)


texts, truth, y = load_texts()  # y is None where a text has no label
hidden = np.array([label is None for label in y])

model = AutoClassifier(metric="cosine", random_state=0).fit(encode(texts), y)

print(f"{len(texts):,} texts, {np.count_nonzero(~hidden)} of them labelled")
print(f"accuracy: {np.mean(model.transduction_[hidden] == truth[hidden]):.1%}")
question = "Remove the mains hum from a recording with a notch filter."
print(f"{question!r} belongs to {model.predict(encode([question]))[0]}")
