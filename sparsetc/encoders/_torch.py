"""Models that Sentence Transformers and Transformers run, on a GPU if there is one."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from sparsetc._runtime.extras import optional
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.threads import thread_count
from sparsetc.encoders._files import Files
from sparsetc.encoders._pretrained import PretrainedForPictures, PretrainedForText, pooled
from sparsetc.encoders._recipe import MOST_TOKENS, unsupported

SHORT_PER_BATCH, LONG_PER_BATCH, LONG_CHARACTERS = 32, 8, 250  # larger batches leave the cache
ON_GPU = 16  # times as large a batch


def library(module: str, encoder: str) -> Any:
    work = f"the encoder {encoder} has no ONNX weights that sparsetc can use, so it"
    optional("torch", "torch", work).set_num_threads(thread_count())
    return optional(module, "torch", work)


def device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"


class SentenceModel(PretrainedForText):
    def __init__(self, files: Files, version: int) -> None:
        super().__init__(files, version)
        for module in files.settings("modules.json", list):
            # The library would import it, and from a folder even without leave.
            if not str(kind := module.get("type")).startswith("sentence_transformers."):
                raise unsupported(self.name, f"code of its own, {kind}, that is never run")
        library("sentence_transformers", self.name)

    def chunks(self, texts: Sequence[str]) -> list[list[tuple[Any, int]]]:
        """Only a text of more bytes than a chunk has tokens can be too long."""
        tokenizer, limit = self._model.tokenizer, self._model.max_seq_length or np.inf
        most = int(min(limit, MOST_TOKENS))
        found: list[list[tuple[Any, int]]] = [[(text, 1)] for text in texts]
        if not getattr(tokenizer, "is_fast", False):
            return found if np.isinf(limit) else [_by_length(each, most) for each in texts]
        size = most - tokenizer.num_special_tokens_to_add()
        if rows := [row for row, text in enumerate(texts) if len(text.encode()) > size]:
            options = {
                "add_special_tokens": False,
                "return_offsets_mapping": True,
                "verbose": False,
            }
            for row, spans in zip(
                rows,
                tokenizer([texts[row] for row in rows], **options)["offset_mapping"],
                strict=True,
            ):
                if len(spans) > size:
                    parts = (spans[start : start + size] for start in range(0, len(spans), size))
                    found[row] = [(texts[row][own[0][0] : own[-1][1]], len(own)) for own in parts]
        return found

    def chunk_vectors(self, chunks: list[str]) -> Array:
        is_long = np.mean(list(map(len, chunks))) > LONG_CHARACTERS
        size = (LONG_PER_BATCH if is_long else SHORT_PER_BATCH) * (
            1 if device() == "cpu" else ON_GPU
        )
        return np.asarray(self._model.encode(chunks, batch_size=size, show_progress_bar=False))

    @cached_property
    def _model(self) -> Any:
        return _loaded(self.files, _sentence_model)


class PictureModel(PretrainedForPictures):
    def __init__(self, files: Files, version: int) -> None:
        super().__init__(files, version)
        library("transformers", self.name)
        self.batch_size *= 1 if device() == "cpu" else ON_GPU

    def pixels(self, image: Any) -> Array:
        return np.asarray(self._parts[0](images=image, return_tensors="pt")["pixel_values"][0])

    def states(self, pixels: Array) -> Array:
        """Not the pooler's output, as many a checkpoint has no weights for that."""
        import torch

        model = self._parts[1]
        with torch.inference_mode():
            given = torch.from_numpy(pixels).to(model.device, model.dtype)
            if hasattr(model, "get_image_features"):  # it has a tower for text too
                found = model.get_image_features(pixel_values=given)
                states = getattr(found, "pooler_output", found)
            else:
                states = model(pixel_values=given).last_hidden_state
        has_class_token = any(
            name.endswith(("cls_token", "class_embedding")) for name, _ in model.named_parameters()
        )
        return pooled(states.float().cpu().numpy(), has_class_token)

    @cached_property
    def _parts(self) -> Any:
        return _loaded(self.files, _picture_model)


def _by_length(text: str, most: int) -> list[tuple[str, int]]:
    """For a tokenizer that does not say where its tokens lie. A token has a character or more."""
    parts = [text[start : start + most] for start in range(0, len(text), most)] or [""]
    return [(each, len(each)) for each in parts]


def _loaded(files: Files, load: Callable[[str, str | None], Any]) -> Any:
    from transformers.utils import logging

    logging.disable_progress_bar()  # ours is the only one
    logging.set_verbosity_error()
    try:
        return _kept(load, files.name, files.revision, files.is_folder)
    except ImportError as error:
        raise ModuleNotFoundError(f"{files.name} needs another package: {error}") from error
    except Exception as error:  # the libraries' errors have no common base
        if "trust_remote_code" in str(error):
            raise unsupported(
                files.name, "code of its own, that is never run", files.option
            ) from error
        raise files.cannot_load(error) from error


@lru_cache(maxsize=2)  # one for texts, and one for pictures
def _kept(load: Callable[[str, str | None], Any], name: str, revision: str, is_folder: bool) -> Any:
    return load(name, None if is_folder else revision)


def _sentence_model(name: str, revision: str | None) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name, revision=revision, device=device(), trust_remote_code=False)


def _picture_model(name: str, revision: str | None) -> tuple[Any, Any]:
    import transformers

    options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
    model = transformers.AutoModel.from_pretrained(name, **options).float().to(device()).eval()
    return transformers.AutoImageProcessor.from_pretrained(name, **options), model
