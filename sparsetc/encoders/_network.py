"""A sentence encoder in ONNX form, from Hugging Face or from a folder laid out as it is there."""

import os
from collections.abc import Sequence
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.options import option
from sparsetc._runtime.threads import thread_count
from sparsetc.encoders._files import TOKENIZER, WEIGHTS, files_of
from sparsetc.encoders._recipe import Recipe, checked_output, first_position
from sparsetc.encoders._scripts import unreadable
from sparsetc.encoders._tokenizer import Tokenizer

PACKAGES = ("huggingface_hub", "onnxruntime", "tokenizers")
TOKENS_PER_BATCH = 1024  # larger ones leave the cache, and are no faster
PROBE = "Is this still the encoder that the 12 vectors came from?"
LEAST_AGREEMENT = 0.999  # another processor rounds differently


class Network:
    """Its state is the vector of one sentence, by which a later run knows that it is the same.

    Version 1 takes the first output, gives zeros for all inputs but the ids and their mask, and
    knows only two poolings.
    """

    texts_per_block = 512
    most_characters = 1500  # about as many as it reads tokens of

    def __init__(self, name: str, revision: str | None, version: int) -> None:
        if not all(map(find_spec, PACKAGES)):
            raise ModuleNotFoundError(
                'a sentence encoder needs the text extra; run: pip install "sparsetc[text]", or '
                f"add {option('encoder', 'tfidf')}"
            )
        # Both libraries read these once, as they are imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        progress.report(f"loading {name}")
        self.files, self.version = files_of(name, revision), version
        self.name, self.revision = self.files.name, self.files.revision
        self.recipe = (Recipe.of_version_1 if version == 1 else Recipe.of)(self.files)
        self.limit = f"{self.recipe.most_tokens} tokens or {self.most_characters:,} characters"

    def depends_on(self, texts: Sequence[str]) -> list[str]:
        return []

    def learn(self, texts: Sequence[str]) -> dict[str, Array]:
        return {"probe": self._probe}

    def width(self, state: dict[str, Array]) -> int:
        return len(state["probe"])

    def is_cut(self, texts: Sequence[str]) -> Array:
        blocks = range(0, len(texts), self.texts_per_block)
        tokens = (ids for at in blocks for ids in self._ids(texts[at : at + self.texts_per_block]))
        return np.fromiter(map(len, tokens), int, len(texts)) > self.recipe.most_tokens

    def is_unreadable(self, texts: Sequence[str], state: dict[str, Array]) -> Array:
        return unreadable(
            texts, lambda script, own: self._tokenizer.reads(script, self._cased(own))
        )

    def encode(self, texts: Sequence[str], state: dict[str, Array]) -> Array:
        probe = state["probe"]
        if probe.shape != self._probe.shape or not probe @ self._probe > LEAST_AGREEMENT:
            raise InputError(
                f"{self.name} is not the encoder that the model was fitted with; name that one "
                f"with {option('encoder')}, or fit again",
                option="encoder",
            )
        return self._vectors(texts)

    @cached_property
    def _probe(self) -> Array:
        return self._vectors([PROBE])[0]

    def _cased(self, texts: Sequence[str]) -> Sequence[str]:
        return [text.lower() for text in texts] if self.recipe.lowers_case else texts

    def _ids(self, texts: Sequence[str]) -> list[list[int]]:
        return self._tokenizer.ids(self._cased(texts))

    def _vectors(self, texts: Sequence[str]) -> Array:
        """Texts of one length go together, so that no time is spent on padding."""
        most = self.recipe.most_tokens
        # Without special tokens, a blank text has none at all.
        tokens = [self._tokenizer.cut(ids, most) or [0] for ids in self._ids(texts)]
        lengths = np.array(list(map(len, tokens)))
        vectors: dict[int, Array] = {}
        for length in np.unique(lengths):
            rows, size = np.flatnonzero(lengths == length), TOKENS_PER_BATCH // length
            for batch in np.split(rows, range(size, len(rows), size)):
                states = self._states(np.array([tokens[row] for row in batch]))
                vectors.update(zip(batch, self.recipe.pooled(states, self.name), strict=True))
        stacked = np.array([vectors[row] for row in range(len(tokens))], np.float32)
        if not np.isfinite(stacked).all():
            raise self.files.damaged("its vectors are not finite")
        return stacked / np.linalg.norm(stacked, axis=1, keepdims=True).clip(1e-12)

    def _states(self, ids: Array) -> Array:
        types = {each.name: each.type for each in self._session.get_inputs()}
        outputs = [each.name for each in self._session.get_outputs()]
        if "input_ids" not in types:
            raise InputError(f"{self.name} is no encoder of text", option="encoder")
        known, output = {"input_ids": ids, "attention_mask": np.ones_like(ids)}, outputs[0]
        if self.version > 1:
            output = checked_output(list(types), outputs, self.name)
            if "position_ids" in types:
                known["position_ids"] = np.indices(ids.shape)[1] + self._first_position
        inputs = {
            name: known.get(name, 0 * ids).astype(np.int32 if "int32" in kind else np.int64)
            for name, kind in types.items()
        }
        try:
            return self._session.run([output], inputs)[0]
        except Exception as error:  # the library's errors have no common base
            raise self.files.damaged(f"on a text of {ids.shape[1]} tokens: {error}") from error

    @cached_property
    def _first_position(self) -> int:
        return first_position(self.files)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return self._loaded(_tokenizer_at, TOKENIZER)

    @cached_property
    def _session(self) -> Any:
        return self._loaded(_session_at, *WEIGHTS)

    def _loaded(self, load: Any, *files: str) -> Any:
        path = self.files.needed(*files)
        try:
            return load(path, self.revision)
        except Exception as error:  # neither library has an error class of its own for this
            raise self.files.damaged(error) from error


# A fit names an encoder, and its model then names the revision too. They share what is loaded.
@lru_cache(maxsize=1)
def _tokenizer_at(path: Path, revision: str) -> Tokenizer:
    return Tokenizer(path)


@lru_cache(maxsize=1)
def _session_at(path: Path, revision: str) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for Windows, and a program that imported it before
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = thread_count(), 4
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
