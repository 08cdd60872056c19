"""Pictures are read as a viewer shows them, and by each kind of model as its library would."""

import io
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sparsetc.encoders import _pictures
from sparsetc.encoders._choosing import picture_encoder, picture_encoder_named
from sparsetc.encoders._pictures import Picture
from sparsetc.exceptions import InputError
from tests.encoders.tiny import image_model, needs_torch, onnx_image_model, picture

RAMP = np.tile(np.linspace(0, 255, 32).round().astype(np.uint8), (16, 1))
GREY = Image.fromarray(RAMP)


def saved(image, format="PNG", **options):
    image.save(stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def turned():
    (exif := Image.Exif())[0x0112] = 6
    return saved(GREY.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=100)


def see_through():
    return saved(
        Image.merge("RGBA", [*[Image.new("L", GREY.size)] * 3, Image.fromarray(255 - RAMP)])
    )


FORMS = {
    "grey": lambda: saved(GREY),
    "palette": lambda: saved(GREY.convert("P"), "GIF"),
    "CMYK": lambda: saved(GREY.convert("CMYK"), "JPEG", quality=100),
    "16 bits": lambda: saved(Image.fromarray(RAMP.astype(np.uint16) * 257)),
    "floats": lambda: saved(Image.fromarray(RAMP / np.float32(255)), "TIFF"),
    "rotated": turned,
    "alpha": see_through,
    "a damaged profile": lambda: saved(GREY.convert("RGB"), icc_profile=b"no profile"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_shows_the_same(form):
    image = Picture(FORMS[form]()).opened()
    np.testing.assert_allclose(np.asarray(image, float), np.dstack([RAMP] * 3), atol=3)


def test_what_cannot_be_read_has_its_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(_pictures, "MOST_PIXELS", 10_000)
    os.mkfifo(tmp_path / "pipe.png")
    for source, cause in [
        (b"some words", "no picture"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "no picture"),
        (saved(picture("red", 0), "JPEG")[:-100], "cannot be read"),
        (saved(Image.new("1", (200, 200))), "million pixels"),
        (tmp_path / "gone.png", "is missing"),
        (tmp_path / "pipe.png", "is missing"),
    ]:
        assert (own := Picture(source)).opened() is None and cause in own.problem


def test_a_strip_and_a_large_picture_are_bounded():
    assert Picture(saved(Image.new("L", (2, 30_000)))).opened().size == (2, 16)
    assert Picture(saved(Image.new("L", (3000, 1500)))).opened().size == (2048, 1024)


def vectors(folder, images):
    encoder = picture_encoder(folder)
    return encoder.encode([Picture(saved(each)) for each in images], encoder.learn([]))


def unit(values):
    values = np.asarray(values).reshape(len(values), -1)
    return values / np.linalg.norm(values, axis=1, keepdims=True)


IMAGES = [picture("red", seed, size) for seed, size in enumerate([(30, 24), (21, 57), (9, 9)] * 2)]


@pytest.mark.slow
@needs_torch
@pytest.mark.xdist_group("torch")
class TestWithTransformers:
    def test_onnx_gets_the_pixels_that_the_library_would_give(self, tmp_path):
        from transformers import AutoImageProcessor

        prepare = AutoImageProcessor.from_pretrained(folder := onnx_image_model(tmp_path / "model"))
        expected = prepare(images=IMAGES, return_tensors="pt")["pixel_values"]
        np.testing.assert_allclose(vectors(folder, IMAGES), unit(expected), atol=1e-3)

    @pytest.mark.parametrize("kind", ["Dinov2", "ViT", "ResNet", "CLIP"])
    def test_a_model_gives_its_librarys_vectors(self, tmp_path, kind):
        import torch
        from transformers import AutoImageProcessor, AutoModel

        folder = image_model(tmp_path / "model", kind)
        given = AutoImageProcessor.from_pretrained(folder)(images=IMAGES, return_tensors="pt")
        model = AutoModel.from_pretrained(folder).eval()
        with torch.no_grad():
            found = model.get_image_features(**given) if kind == "CLIP" else model(**given)
        expected = found.last_hidden_state[:, 0] if kind == "ViT" else found.pooler_output
        np.testing.assert_allclose(vectors(folder, IMAGES), unit(expected), atol=1e-4)

    def test_a_models_own_code_is_never_run(self, tmp_path):
        folder = Path(image_model(tmp_path / "model"))
        own = {"model_type": "own", "auto_map": {"AutoConfig": "own.A", "AutoModel": "own.B"}}
        (folder / "config.json").write_text(json.dumps(own))
        (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
        with pytest.raises(InputError, match="code of its own"):
            vectors(str(folder), IMAGES)
        assert not (tmp_path / "ran").exists()


def test_without_pytorch_onnx_runs_and_other_weights_name_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    folder = onnx_image_model(tmp_path / "model")
    assert vectors(folder, IMAGES).shape == (6, 768)
    Path(folder, "model.onnx").rename(Path(folder, "config.json"))
    picture_encoder_named.cache_clear()
    with pytest.raises(ModuleNotFoundError, match=r"pip install 'sparsetc\[torch\]'"):
        picture_encoder(folder)
