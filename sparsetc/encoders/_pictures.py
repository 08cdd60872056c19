"""`Picture`: a file or some bytes, read as a viewer shows them."""

import hashlib
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparsetc._runtime.extras import optional
from sparsetc._runtime.matrix import Array

MOST_PIXELS, MOST_BYTES = 80_000_000, 500_000_000
LONGEST_SIDE = 2048  # of what an encoder is given
SHORTEST_DRAFT = 512  # a large JPEG is decoded at a fraction of its size, but no smaller than this
MOST_OBLONG = 8  # a longer strip is cut to its middle, or a network's resizing would blow it up
# Pillow has others, some of which start another program.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "PPM", "ICO")


@dataclass(eq=False)
class Picture:
    """The `source` is None if there is no picture. Once one cannot be read, it has a `problem`."""

    source: Path | bytes | None
    problem: str = ""

    def digest(self) -> bytes:
        """Of its content, so that a picture that has changed is another, and a moved one is not."""
        with self._reading(), self._stream() as stream:
            return hashlib.file_digest(stream, "sha256").digest()
        return b""

    def opened(self, longest: int = LONGEST_SIDE) -> Any:
        """Upright, in RGB on white, and no larger than that; or None."""
        pillow = _pillow("Image")
        pillow.init()
        with self._reading(), self._stream() as stream, warnings.catch_warnings(action="ignore"):
            image = pillow.open(stream, formats=[each for each in FORMATS if each in pillow.OPEN])
            if image.width * image.height > MOST_PIXELS:
                raise pillow.DecompressionBombError
            image.draft(None, (SHORTEST_DRAFT, SHORTEST_DRAFT))
            image = _in_rgb(_pillow("ImageOps").exif_transpose(image))
            size = [min(side, MOST_OBLONG * min(image.size)) for side in image.size]
            image = image if size == list(image.size) else _pillow("ImageOps").fit(image, size)
            image.thumbnail((longest, longest))
            return image
        return None

    def thumbnail(self, longest: int) -> bytes | None:
        """As JPEG. It has none of the file's own bytes, nor its metadata."""
        if (image := self.opened(longest)) is None:
            return None
        image.info.clear()
        image.save(stream := io.BytesIO(), "JPEG", quality=85)
        return stream.getvalue()

    def _stream(self) -> io.BufferedIOBase:
        if not isinstance(self.source, Path):
            return io.BytesIO(self.source or b"")
        if not self.source.is_file():  # reading a pipe or a device might never end
            raise FileNotFoundError
        if self.source.stat().st_size > MOST_BYTES:
            raise ValueError(f"over {MOST_BYTES // 10**6} MB")
        return self.source.open("rb")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        pillow = _pillow("Image")
        try:
            yield
        except Exception as error:  # the decoders' errors have no common base
            causes = {
                FileNotFoundError: "is missing",
                pillow.UnidentifiedImageError: "is no picture that Pillow can read",
                pillow.DecompressionBombError: f"has over {MOST_PIXELS // 10**6} million pixels",
            }
            cause = causes.get(type(error), f"cannot be read ({error})")
            self.problem = self.problem or cause * (self.source is not None)


def vectors_of(
    pictures: Sequence[Picture],
    prepare: Callable[[Any], Any],
    run: Callable[[list[Any]], Array],
    batch_size: int,
    width: int,
) -> Array:
    """With NaN for those that cannot be read. Only one at a time is held in its full size."""
    vectors = np.full((len(pictures), width), np.nan, np.float32)
    for start in range(0, len(pictures), batch_size):
        own = enumerate(pictures[start : start + batch_size], start)
        batch = {place: prepare(image) for place, each in own if (image := each.opened())}
        if batch:
            vectors[list(batch)] = run(list(batch.values()))
    return vectors


def probe_picture() -> Any:
    across, down = np.indices((96, 96)) / 96
    waves = np.stack([across, down, np.sin(20 * across * down) ** 2], axis=2)
    return _pillow("Image").fromarray((255 * waves).astype(np.uint8))


def _in_rgb(image: Any) -> Any:
    pillow = _pillow("Image")
    if image.mode == "F" or image.mode.startswith("I"):  # converting would clip them at 255
        values = np.nan_to_num(np.asarray(image, np.float32))
        white = (
            1.0
            if image.mode == "F" and values.max() <= 1
            else max(values.max(), 65535 * (image.mode != "F"))
        )
        image = pillow.fromarray((values.clip(0) * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        image = pillow.alpha_composite(pillow.new("RGBA", image.size, "white"), image)
    elif (profile := image.info.get("icc_profile")) and image.mode in ("RGB", "CMYK"):
        colours = _pillow("ImageCms")
        with suppress(colours.PyCMSError):  # a viewer too shows it without a damaged profile
            screen = colours.createProfile("sRGB")
            image = colours.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB")
    return image.convert("RGB")


def _pillow(module: str) -> Any:
    return optional(f"PIL.{module}", "torch", "reading pictures")
