"""An encoder's files, in a folder or at one revision of a model on Hugging Face."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from sparsetc._runtime.errors import InputError, shortened
from sparsetc._runtime.options import option
from sparsetc.encoders._names import DEFAULT_ENCODER, DEFAULT_IMAGE_ENCODER, PINNED

TOKENIZER, WEIGHTS = "tokenizer.json", ("onnx/model.onnx", "model.onnx")
PREPROCESSOR, PICTURE_WEIGHTS = "preprocessor_config.json", ("onnx/vision_model.onnx", *WEIGHTS)
OTHER_WEIGHTS = (".safetensors", ".bin", ".json", ".txt", ".model")
# By its option, the files of which an encoder has at least one, and what else that option takes.
FIRST_FILES = {
    "encoder": (TOKENIZER, "modules.json", "config.json"),
    "image_encoder": ("config.json",),
}
TAKES = {
    "encoder": f"a model or a folder of Sentence Transformers, one with a {TOKENIZER} and ONNX "
    "weights, or tfidf, which needs no download",
    "image_encoder": "a model or a folder of Transformers, with its own or ONNX weights",
}
# All that is asked of the defaults, so that no request is spent on what they lack.
DEFAULT_FILES = {DEFAULT_ENCODER: (TOKENIZER, WEIGHTS[0]), DEFAULT_IMAGE_ENCODER: ("config.json",)}

T = TypeVar("T")


class Files:
    """`name` is the model's, or the folder's full path. `revision` changes with the files.

    `option` is the one that named it.
    """

    is_folder: ClassVar[bool] = False
    name: str
    revision: str
    option: str

    def find(self, file: str) -> Path | None:
        """None only if the encoder is known to have no such file."""
        raise NotImplementedError

    def needed(self, *files: str) -> Path:
        if found := next(filter(None, map(self.find, files)), None):
            return found
        raise self.error(f"the encoder {self.name} has no {' or '.join(files)}")

    def settings(self, file: str, kind: type = dict) -> Any:
        """The content of a JSON file, which is empty if there is none."""
        path = self.find(file)
        try:
            content = json.loads(path.read_bytes()) if path else kind()
        except ValueError as error:
            raise self.damaged(f"{file}: {error}") from error
        if not isinstance(content, kind):
            raise self.damaged(f"{file} holds no {kind.__name__}")
        return content

    def loaded(self, load: Callable[[Path, str], T], *files: str) -> T:
        path = self.needed(*files)
        try:
            return load(path, self.revision)
        except ModuleNotFoundError:
            raise
        except Exception as error:  # the libraries have no error class of their own for this
            raise self.damaged(error) from error

    def cannot_load(self, cause: object) -> InputError:
        return self.error(f"the encoder {self.name} cannot be loaded ({_one_line(cause)})")

    def damaged(self, cause: object) -> InputError:
        return InputError(f"the encoder {self.name} is damaged ({_one_line(cause)})")

    def error(self, problem: str) -> InputError:
        return InputError(
            f"{problem}; {option(self.option)} takes {TAKES[self.option]}", option=self.option
        )


class Folder(Files):
    is_folder = True

    def __init__(self, name: str, option: str) -> None:
        self.option = option
        self.folder = Path(name).expanduser().resolve()
        self.name = str(self.folder)
        if not self.folder.is_dir():
            raise InputError(f"the encoder {name} is not a folder", option=option)

    @cached_property
    def revision(self) -> str:  # type: ignore[override]
        """A hash of the weights and the settings."""
        digest, folder = hashlib.sha256(), self.folder
        if weights := next(filter(None, map(self.find, PICTURE_WEIGHTS)), None):
            paths = [
                *weights.parent.glob(f"{weights.name}*"),
                *folder.glob("*.json"),
                *folder.glob("*/config.json"),
            ]
        else:
            paths = [
                each
                for each in (*folder.glob("*"), *folder.glob("*/*"))
                if each.suffix in OTHER_WEIGHTS
            ]
        for path in sorted(paths):
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        return digest.hexdigest()[:40]

    def find(self, file: str) -> Path | None:
        return self.folder / file if (self.folder / file).is_file() else None


class HubModel(Files):
    """The network is asked only for what Hugging Face's cache on this machine does not know."""

    def __init__(self, name: str, revision: str | None, option: str) -> None:
        self.name, self.option = name, option
        self.revision = revision or PINNED.get(name, "main")
        self.snapshot: Path | None = None
        self._lacking: list[str] = []
        if (first := next(filter(None, map(self.find, FIRST_FILES[option])), None)) is None:
            raise self.error(
                f"cannot download {FIRST_FILES[option][0]} of {name}{self._at} from Hugging Face "
                "(it is not found); check the name and the connection"
            )
        self.snapshot = first.parent
        self.revision = self.snapshot.name  # the commit, which "main" was only for now
        for file in self._lacking:
            self._note_absence(self.snapshot, file)

    @property
    def _at(self) -> str:
        return "" if self.revision == "main" else f" at revision {self.revision[:7]}"

    def find(self, file: str) -> Path | None:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if PINNED.get(self.name) == self.revision and file not in DEFAULT_FILES[self.name]:
            return None
        try:
            if known := try_to_load_from_cache(self.name, file, revision=self.revision):
                return Path(known) if isinstance(known, str) else None
            return Path(hf_hub_download(self.name, file, revision=self.revision))
        except Exception as error:  # its transport's errors have no common base
            if 404 in map(_status, (error, error.__cause__)):
                self._lacking.append(file)
                if self.snapshot:
                    self._note_absence(self.snapshot, file)
                return None
            raise self.error(
                f"cannot download {file} of {self.name}{self._at} from Hugging Face "
                f"({_one_line(error.__cause__ or error)}); check the name and the connection"
            ) from error

    def _note_absence(self, snapshot: Path, file: str) -> None:
        """As the library does itself, unless the answer came from a mirror."""
        marker = snapshot.parents[1] / ".no_exist" / self.revision / file
        with suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()


def files_of(name: str, revision: str | None, option: str) -> Files:
    is_path = Path(name).exists() or Path(name).is_absolute() or name.startswith((".", "~"))
    return Folder(name, option) if is_path else HubModel(name, revision, option)


def _status(error: BaseException | None) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _one_line(cause: object) -> str:
    return shortened(" ".join(str(cause).split()), 200)
