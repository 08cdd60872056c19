"""An encoder's files, in a folder or at one revision of a model on Hugging Face."""

import hashlib
import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from sparsetc._runtime.errors import InputError, shortened
from sparsetc._runtime.options import option
from sparsetc.encoders._names import DEFAULT_ENCODER, DEFAULT_REVISION

TOKENIZER, WEIGHTS = "tokenizer.json", ("onnx/model.onnx", "model.onnx")


class Files:
    """`name` is the model's, or the folder's full path. `revision` changes with the files."""

    name: str
    revision: str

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

    def damaged(self, cause: object) -> InputError:
        return InputError(f"the encoder {self.name} is damaged ({_one_line(cause)})")

    def error(self, problem: str) -> InputError:
        return InputError(
            f"{problem}; {option('encoder')} takes a model or a folder with a {TOKENIZER} and "
            "ONNX weights, or tfidf, which needs no download",
            option="encoder",
        )


class Folder(Files):
    def __init__(self, name: str) -> None:
        self.folder = Path(name).expanduser().resolve()
        self.name = str(self.folder)
        if not self.folder.is_dir():
            raise InputError(f"the encoder {name} is not a folder", option="encoder")

    @cached_property
    def revision(self) -> str:  # type: ignore[override]
        """A hash of the weights and the settings."""
        self.needed(TOKENIZER)
        weights, digest = self.needed(*WEIGHTS), hashlib.sha256()
        settings = [*self.folder.glob("*.json"), *self.folder.glob("*/config.json")]
        for path in sorted([*weights.parent.glob(f"{weights.name}*"), *settings]):
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        return digest.hexdigest()[:40]

    def find(self, file: str) -> Path | None:
        return self.folder / file if (self.folder / file).is_file() else None


class HubModel(Files):
    """The network is asked only for what Hugging Face's cache on this machine does not know."""

    def __init__(self, name: str, revision: str | None) -> None:
        self.name = name
        self.revision = revision or (DEFAULT_REVISION if name == DEFAULT_ENCODER else "main")
        self.snapshot: Path | None = None
        self.snapshot = self.needed(TOKENIZER).parent
        self.revision = self.snapshot.name  # the commit, which "main" was only for now

    def find(self, file: str) -> Path | None:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        is_default = (self.name, self.revision) == (DEFAULT_ENCODER, DEFAULT_REVISION)
        if is_default and file not in (TOKENIZER, WEIGHTS[0]):
            return None
        try:
            if known := try_to_load_from_cache(self.name, file, revision=self.revision):
                return Path(known) if isinstance(known, str) else None
            return Path(hf_hub_download(self.name, file, revision=self.revision))
        except Exception as error:  # its transport's errors have no common base
            if self.snapshot and 404 in map(_status, (error, error.__cause__)):
                self._note_absence(self.snapshot, file)
                return None
            at = "" if self.revision == "main" else f" at revision {self.revision[:7]}"
            raise self.error(
                f"cannot download {file} of {self.name}{at} from Hugging Face "
                f"({_one_line(error.__cause__ or error)}); check the name and the connection"
            ) from error

    def _note_absence(self, snapshot: Path, file: str) -> None:
        """As the library does itself, unless the answer came from a mirror."""
        marker = snapshot.parents[1] / ".no_exist" / self.revision / file
        with suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()


def files_of(name: str, revision: str | None) -> Files:
    is_path = Path(name).exists() or Path(name).is_absolute() or name.startswith((".", "~"))
    return Folder(name) if is_path else HubModel(name, revision)


def _status(error: BaseException | None) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _one_line(cause: object) -> str:
    return shortened(" ".join(str(cause).split()), 200)
