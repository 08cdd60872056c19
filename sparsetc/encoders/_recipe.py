"""How an encoder's files say that it is to be run, in the layout of Sentence Transformers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.options import option
from sparsetc.encoders._files import Files

MOST_TOKENS = 256  # the default model's own limit; the time grows faster than the length
FEWEST_TOKENS = 8  # room for the special tokens, and some text

# Each takes the states of texts of one length, as (texts, tokens, width).
POOLINGS: dict[str, Callable[[Array], Array]] = {
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.max(axis=1),
    "mean": lambda states: states.mean(axis=1),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=1) / states.shape[1] ** 0.5,
    "weightedmean": lambda states: np.average(states, 1, np.arange(states.shape[1]) + 1),
    "lasttoken": lambda states: states[:, -1],
}
FLAGS = {  # the older way to name them, after "pooling_mode_"
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "weightedmean_tokens": "weightedmean",
}
KNOWN_MODULES = ("Transformer", "Pooling", "Normalize")
OUTPUTS = ("sentence_embedding", "last_hidden_state", "token_embeddings")  # the best first
INPUTS = ("input_ids", "attention_mask", "token_type_ids", "position_ids")
COUNTING_FROM_PADDING = ("roberta", "camembert", "mpnet", "longformer", "data2vec-text")


@dataclass(frozen=True)
class Recipe:
    """`poolings` and `other_modules` matter only if the network gives a state for each token."""

    poolings: tuple[str, ...]
    other_modules: tuple[str, ...] = ()
    most_tokens: int = MOST_TOKENS
    lowers_case: bool = False

    @classmethod
    def of(cls, files: Files) -> Self:
        try:
            modules = {
                each["type"].rpartition(".")[2]: each["path"]
                for each in files.settings("modules.json", list)
            }
            if not modules and files.find("2_Dense/config.json"):
                modules = {"Dense": "2_Dense"}
            pooling = f"{modules.get('Pooling', '1_Pooling')}/config.json"
            if "Pooling" in modules:
                files.needed(pooling)
            own = files.settings("sentence_bert_config.json")
            return cls(
                _poolings(files.settings(pooling)),
                tuple(name for name in modules if name not in KNOWN_MODULES),
                max(FEWEST_TOKENS, min(MOST_TOKENS, own.get("max_seq_length") or MOST_TOKENS)),
                bool(own.get("do_lower_case")),
            )
        except (AttributeError, KeyError, TypeError) as error:
            raise files.damaged(f"its settings: {error!r}") from error

    @classmethod
    def of_version_1(cls, files: Files) -> Self:
        takes_first = files.settings("1_Pooling/config.json").get("pooling_mode_cls_token")
        return cls(("cls" if takes_first else "mean",))

    def pooled(self, states: Array, encoder: str) -> Array:
        if states.ndim == 2:
            return states
        for module in self.other_modules:
            raise unsupported(encoder, f"a {module} module that is not in its ONNX file")
        for name in self.poolings:
            if name not in POOLINGS:
                raise unsupported(encoder, f"the pooling mode {quoted(name)}")
        return np.hstack([POOLINGS[name](states) for name in self.poolings])


def checked_output(inputs: list[str], outputs: list[str], encoder: str) -> str:
    """The name of the output to use. Raises for a network whose inputs we cannot give."""
    if unknown := [name for name in inputs if name not in INPUTS]:
        raise unsupported(encoder, f"the input {quoted(unknown[0])}")
    output = next((name for name in OUTPUTS if name in outputs), outputs[0])
    if output.endswith("logits"):
        raise unsupported(encoder, f"the output {quoted(output)} in place of vectors")
    return output


def first_position(files: Files) -> int:
    """RoBERTa and its kin number the tokens from after the id of their padding."""
    settings = files.settings("config.json")
    is_offset = any(name in str(settings.get("model_type")) for name in COUNTING_FROM_PADDING)
    return int(settings.get("pad_token_id", 1)) + 1 if is_offset else 0


class UnsupportedEncoderError(InputError):
    """Its ONNX file cannot be run as its makers meant, though its own library may run it."""


def unsupported(encoder: str, part: str, name: str = "encoder") -> InputError:
    return UnsupportedEncoderError(
        f"the encoder {encoder} has {part}, which sparsetc cannot use; name another in "
        f"{option(name)}, or encode the rows yourself and give their vectors",
        option=name,
    )


def _poolings(settings: dict[str, Any]) -> tuple[str, ...]:
    if named := settings.get("pooling_mode"):
        return (named,) if isinstance(named, str) else tuple(map(str, named))
    flags = (key.removeprefix("pooling_mode_") for key, is_on in settings.items() if is_on is True)
    modes = (flag for flag in flags if f"pooling_mode_{flag}" in settings)
    return tuple(FLAGS.get(mode, mode) for mode in modes) or ("mean",)
