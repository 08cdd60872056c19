"""Networks with ONNX weights, which need no PyTorch."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.extras import optional
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.threads import thread_count
from sparsetc.encoders._files import PICTURE_WEIGHTS, PREPROCESSOR, WEIGHTS, Files
from sparsetc.encoders._pretrained import PretrainedForPictures, PretrainedForText, pooled
from sparsetc.encoders._recipe import Recipe, checked_output, first_position, unsupported

TOKENS_PER_BATCH = 1024  # larger ones leave the cache, and are no faster
EARLIER_CHARACTERS = 1500
PICTURE_OUTPUTS = ("image_embeds", "last_hidden_state", "pooler_output")  # the best first
WITH_CLASS_TOKEN = ("vit", "dino", "beit", "deit", "data2vec", "clip")


class Network(PretrainedForText):
    """Before version 3, it reads only the first chunk of a text.

    Version 1 takes the first output, gives zeros for all inputs but the ids and their mask, and
    knows only two poolings.
    """

    def __init__(self, files: Files, version: int) -> None:
        super().__init__(files, version)
        self.recipe = (Recipe.of_version_1 if version == 1 else Recipe.of)(files)
        if version < 3:
            self.most_characters = EARLIER_CHARACTERS

    @property
    def limit(self) -> str:
        return f"{self.recipe.most_tokens} tokens or " * (self.version < 3) + super().limit

    def is_cut(self, texts: Sequence[str]) -> Array:
        if self.version >= 3:
            return super().is_cut(texts)
        blocks = (
            texts[at : at + self.items_per_block]
            for at in range(0, len(texts), self.items_per_block)
        )
        tokens = (ids for block in blocks for ids in self.tokenizer.ids(self.cased(block)))
        return np.fromiter(map(len, tokens), int, len(texts)) > self.recipe.most_tokens

    def cased(self, texts: Sequence[str]) -> Sequence[str]:
        return [text.lower() for text in texts] if self.recipe.lowers_case else texts

    def chunks(self, texts: Sequence[str]) -> list[list[tuple[Any, int]]]:
        most, count = self.recipe.most_tokens, None if self.version >= 3 else 1
        return [
            self.tokenizer.chunks(ids, most)[:count]
            for ids in self.tokenizer.ids(self.cased(texts))
        ]

    def chunk_vectors(self, chunks: list[list[int]]) -> Array:
        """Chunks of one length go together, so that no time is spent on padding."""
        tokens = [ids or [0] for ids in chunks]  # without special tokens, a blank text has none
        lengths = np.array(list(map(len, tokens)))
        vectors: dict[int, Array] = {}
        for length in np.unique(lengths):
            rows, size = np.flatnonzero(lengths == length), TOKENS_PER_BATCH // length
            for batch in np.split(rows, range(size, len(rows), size)):
                states = self._states(np.array([tokens[row] for row in batch]))
                vectors.update(zip(batch, self.recipe.pooled(states, self.name), strict=True))
        return np.array([vectors[row] for row in range(len(tokens))], np.float32)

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
    def _session(self) -> Any:
        return self.files.loaded(_session_at, *WEIGHTS)


class PictureNetwork(PretrainedForPictures):
    """It prepares a picture as the model's own preprocessor_config.json says."""

    def __init__(self, files: Files, version: int) -> None:
        super().__init__(files, version)
        files.needed(PREPROCESSOR)
        self._steps = files.settings(PREPROCESSOR)
        kind = str(files.settings("config.json").get("model_type"))
        self._has_class_token = any(name in kind for name in WITH_CLASS_TOKEN)

    def pixels(self, image: Any) -> Array:
        steps = self._steps
        try:
            size, crop = (
                steps.get("size", 224),
                steps.get("crop_size") if steps.get("do_center_crop") else None,
            )
            shortest = (
                size.get("shortest_edge")
                if isinstance(size, dict)
                else (crop or "crop_pct" in steps) and size
            )
            if shortest and not crop:
                crop, shortest = shortest, int(shortest / (steps.get("crop_pct") or 1))
            if steps.get("do_resize", True):
                sides = (
                    [side * shortest // min(image.size) for side in image.size]
                    if shortest
                    else _sides(size)
                )
                image = image.resize(sides, steps.get("resample", 3))
            if crop:
                left, top = (
                    (own - side) // 2 for own, side in zip(image.size, _sides(crop), strict=True)
                )
                image = image.crop((left, top, left + _sides(crop)[0], top + _sides(crop)[1]))
            values = np.asarray(image, float)
            values *= steps.get("rescale_factor", 1 / 255) if steps.get("do_rescale", True) else 1
            if steps.get("do_normalize", True):
                values = (values - steps.get("image_mean", 0.5)) / steps.get("image_std", 0.5)
        except (KeyError, TypeError, ValueError) as error:
            raise self.files.damaged(f"{PREPROCESSOR}: {error!r}") from error
        return values.transpose(2, 0, 1).astype(np.float32)

    def states(self, pixels: Array) -> Array:
        session = self.files.loaded(_session_at, *PICTURE_WEIGHTS)
        inputs, outputs = (
            [each.name for each in own] for own in (session.get_inputs(), session.get_outputs())
        )
        output = next((name for name in PICTURE_OUTPUTS if name in outputs), outputs[0])
        if len(inputs) != 1 or inputs == ["input_ids"]:
            raise unsupported(self.name, f"the inputs {', '.join(inputs)}", self.files.option)
        try:
            return pooled(session.run([output], {inputs[0]: pixels})[0], self._has_class_token)
        except Exception as error:  # the library's errors have no common base
            raise self.files.damaged(error) from error


def _sides(size: Any) -> list[int]:
    return [size["width"], size["height"]] if isinstance(size, dict) else [size, size]


@lru_cache(maxsize=2)  # one for texts, and one for pictures
def _session_at(path: Path, revision: str) -> Any:
    runtime = optional("onnxruntime", "text", "an encoder with ONNX weights")
    runtime.disable_telemetry_events()  # for Windows, and a program that imported it before
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = thread_count(), 4
    wanted = ("CUDAExecutionProvider", "CPUExecutionProvider")
    providers = [each for each in wanted if each in runtime.get_available_providers()]
    return runtime.InferenceSession(str(path), options, providers)
