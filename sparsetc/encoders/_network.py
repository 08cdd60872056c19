"""A sentence encoder in ONNX form, from Hugging Face or from a folder laid out as it is there."""

import json
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.errors import InputError, shortened
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.options import option
from sparsetc._runtime.threads import thread_count

PACKAGES = ("huggingface_hub", "onnxruntime", "tokenizers")
MOST_TOKENS = 256  # the default model's own limit; the time grows faster than the length
TOKENS_PER_BATCH = 1024  # larger ones leave the cache, and are no faster
PROBE = "Is this still the encoder that the 12 vectors came from?"
LEAST_AGREEMENT = 0.999  # another processor rounds differently


class Network:
    """Its state is the vector of one sentence, by which a later run knows that it is the same."""

    texts_per_block = 512

    def __init__(self, name: str) -> None:
        self.folder = Path(name).expanduser().resolve() if _is_path(name) else None
        self.name = str(self.folder or name)
        if self.folder and not self.folder.is_dir():
            raise InputError(f"the encoder {name} is not a folder", option="encoder")

    def depends_on(self, texts: Sequence[str]) -> list[str]:
        files = sorted(self.folder.rglob("*.onnx")) if self.folder else []
        return [self.name, *(f"{file} {file.stat().st_mtime_ns}" for file in files)]

    def learn(self, texts: Sequence[str]) -> dict[str, Array]:
        return {"probe": self._probe}

    def width(self, state: dict[str, Array]) -> int:
        return len(state["probe"])

    def encode(self, texts: Sequence[str], state: dict[str, Array]) -> Array:
        probe = state["probe"]
        if probe.shape != self._probe.shape or not probe @ self._probe > LEAST_AGREEMENT:
            raise InputError(
                f"{self.name} is not the encoder that the model or the cache was made with; name "
                f"that one with {option('encoder')}, or fit again with an empty cache",
                option="encoder",
            )
        return self._vectors(texts)

    @cached_property
    def _probe(self) -> Array:
        return self._vectors([PROBE])[0]

    def _vectors(self, texts: Sequence[str]) -> Array:
        """Texts of one length go together, so that no time is spent on padding."""
        tokenizer, session, takes_first = self._parts
        tokens = [encoding.ids for encoding in tokenizer.encode_batch(list(texts))]
        lengths = np.array(list(map(len, tokens)))
        vectors: dict[int, Array] = {}
        for length in np.unique(lengths):
            rows, size = np.flatnonzero(lengths == length), TOKENS_PER_BATCH // max(length, 1)
            for batch in np.split(rows, range(size, len(rows), size)):
                ids = np.array([tokens[row] for row in batch], np.int64)
                known = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
                inputs = {each.name: known.get(each.name, 0 * ids) for each in session.get_inputs()}
                states = session.run(None, inputs)[0]
                if states.ndim == 3:
                    states = states[:, 0] if takes_first else states.mean(axis=1)
                vectors.update(zip(batch, states, strict=True))
        stacked = np.array([vectors[row] for row in range(len(tokens))], np.float32)
        return stacked / np.linalg.norm(stacked, axis=1, keepdims=True).clip(1e-12)

    @cached_property
    def _parts(self) -> tuple[Any, Any, bool]:
        """The tokenizer, the network, and whether a text's vector is that of its first token."""
        if not all(map(find_spec, PACKAGES)):
            raise ModuleNotFoundError(
                'a sentence encoder needs the text extra; run: pip install "sparsetc[text]", or '
                f"add {option('encoder', 'tfidf')}"
            )
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        progress.report(f"loading {self.name}")
        vocabulary = self._needed("tokenizer.json")
        weights = self._needed("onnx/model.onnx", "model.onnx")
        pooling = self._file("1_Pooling/config.json")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = thread_count(), 4
        try:
            tokenizer = Tokenizer.from_file(str(vocabulary))
            session = onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
            settings = json.loads(pooling.read_bytes()) if pooling else {}
        except Exception as error:  # neither library has an error class of its own for this
            cause = shortened(str(error), 200)
            raise InputError(f"the encoder {self.name} is damaged ({cause})") from error
        if "input_ids" not in (each.name for each in session.get_inputs()):
            raise InputError(f"{self.name} is no encoder of text", option="encoder")
        tokenizer.padding, tokenizer.truncation = None, Truncation(MOST_TOKENS)
        return tokenizer.compile(), session, bool(settings.get("pooling_mode_cls_token"))

    def _needed(self, *names: str) -> Path:
        if found := next(filter(None, map(self._file, names)), None):
            return found
        if self.folder:
            problem = f"the folder {self.name} has no {' or '.join(names)}"
        else:
            problem = (
                f"cannot download {names[0]} of {self.name} from Hugging Face ({self._failure}); "
                "check the name and the connection"
            )
        raise InputError(
            f"{problem}; {option('encoder')} takes a model or a folder with a tokenizer.json and "
            "ONNX weights, or tfidf, which needs no download",
            option="encoder",
        )

    def _file(self, name: str) -> Path | None:
        if self.folder:
            return self.folder / name if (self.folder / name).is_file() else None
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.name, name))
        except Exception as error:  # its transport's errors have no common base
            self._failure = shortened(" ".join(str(error.__cause__ or error).split()), 200)
            return None


def _is_path(name: str) -> bool:
    return Path(name).exists() or Path(name).is_absolute() or name.startswith((".", "~"))
