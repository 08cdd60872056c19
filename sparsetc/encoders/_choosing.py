"""From an encoder's name to what runs it. A new kind of encoder is a module, and a line here."""

import os
from functools import lru_cache
from importlib.util import find_spec

from sparsetc._runtime import progress
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.options import option
from sparsetc.encoders._encoder import VERSION, Encoder, TextEncoder
from sparsetc.encoders._files import PICTURE_WEIGHTS, TOKENIZER, WEIGHTS, Files, files_of
from sparsetc.encoders._function import PREFIX, NamedFunction, PictureFunction, TextFunction
from sparsetc.encoders._names import TFIDF, WORDS
from sparsetc.encoders._onnx import Network, PictureNetwork
from sparsetc.encoders._recipe import UnsupportedEncoderError
from sparsetc.encoders._tfidf import Tfidf, Words
from sparsetc.encoders._torch import PictureModel, SentenceModel, device

PACKAGES = ("huggingface_hub", "onnxruntime", "tokenizers")


def text_encoder(name: str, revision: str | None = None, version: int = VERSION) -> TextEncoder:
    if name.startswith(PREFIX):
        return TextFunction(_function(name, "encoder"))
    return encoder_named(name, revision, version)


def picture_encoder(name: str, revision: str | None = None, version: int = VERSION) -> Encoder:
    if name.startswith(PREFIX):
        return PictureFunction(_function(name, "image_encoder"))
    return picture_encoder_named(name, revision, version)


@lru_cache(maxsize=2)  # every text and the class names share one network, beside the words
def encoder_named(name: str, revision: str | None = None, version: int = VERSION) -> TextEncoder:
    if name == WORDS:
        return Words(version)
    if name.lower() == TFIDF:
        return Tfidf(version)
    if not all(map(find_spec, PACKAGES)):
        raise ModuleNotFoundError(
            'a sentence encoder needs the text extra; run: pip install "sparsetc[text]", or '
            f"add {option('encoder', 'tfidf')}"
        )
    files = _files(name, revision, "encoder")
    has_onnx = files.find(TOKENIZER) and any(map(files.find, WEIGHTS))
    if not has_onnx and not (
        version >= 3 and any(map(files.find, ("modules.json", "config.json")))
    ):
        files.needed(TOKENIZER)
        files.needed(*WEIGHTS)
    is_theirs = version >= 3 and files.find("modules.json") and find_spec("sentence_transformers")
    if not has_onnx or (is_theirs and device() != "cpu"):
        return SentenceModel(files, version)
    network = Network(files, version)
    try:
        _ = is_theirs and network.probe
    except UnsupportedEncoderError:
        if not files.find("config.json"):
            raise
        return SentenceModel(files, version)
    return network


@lru_cache(maxsize=1)
def picture_encoder_named(name: str, revision: str | None, version: int) -> Encoder:
    if not find_spec("huggingface_hub"):
        raise ModuleNotFoundError(
            'pictures need the torch extra; run: pip install "sparsetc[torch]"'
        )
    files = _files(name, revision, "image_encoder")
    if any(map(files.find, PICTURE_WEIGHTS)):
        return PictureNetwork(files, version)
    files.needed("config.json")
    return PictureModel(files, version)


def _files(name: str, revision: str | None, argument: str) -> Files:
    # Both libraries read these once, as they are imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    progress.report(f"loading {name}")
    return files_of(name, revision, argument)


def _function(name: str, argument: str) -> NamedFunction:
    if not isinstance(name, NamedFunction):
        fault = f"the model was fitted with {name}, which no file can hold"
        raise InputError(f"{fault}; in Python, give it to predict as {argument}=", option=argument)
    return name
