"""Tiny models of Transformers and Sentence Transformers, and pictures that they tell apart."""

import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper
from PIL import Image

from tests.encoders.mocks import WORDS

needs_torch = pytest.mark.skipif(
    not find_spec("sentence_transformers"), reason="needs the 'torch' extra"
)

COLOURS = {"blue": (30, 40, 220), "green": (30, 200, 40), "red": (220, 40, 30)}
STEPS = {
    "image_processor_type": "BitImageProcessor",
    "size": {"shortest_edge": 20},
    "do_center_crop": True,
    "crop_size": {"height": 16, "width": 16},
    "resample": 3,
    "image_mean": [0.4, 0.5, 0.6],
    "image_std": [0.2, 0.3, 0.4],
}


def picture(colour, seed, size=(30, 24)):
    noise = np.random.default_rng(seed).normal(0, 25, (size[1], size[0], 3))
    tint = np.random.default_rng(seed).normal(0, 12, 3)
    return Image.fromarray((noise + tint + COLOURS[colour]).clip(0, 255).astype(np.uint8))


def photos(folder, n=60, n_labelled=9, seed=0):
    """The true class of each file, by its name within the folder."""
    truth = {}
    for number in range(n):
        colour = list(COLOURS)[number % 3]
        own = f"{colour}/" if number < n_labelled else "Unlabeled/" * (number % 2)
        (path := Path(folder, f"{own}{number}.png")).parent.mkdir(parents=True, exist_ok=True)
        picture(colour, seed + number).save(path)
        truth[f"{own}{number}.png"] = colour
    return truth


def mean_colours(images):
    return [np.append(np.mean(image, axis=(0, 1)), 200) for image in images]


def onnx_image_model(folder):
    """Its vector is its input, so it shows how a picture was prepared."""
    graph = helper.make_graph(
        [helper.make_node("Flatten", ["pixel_values"], ["pooler_output"])],
        "mock",
        [helper.make_tensor_value_info("pixel_values", TensorProto.FLOAT, ["b", 3, 16, 16])],
        [helper.make_tensor_value_info("pooler_output", TensorProto.FLOAT, None)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    Path(folder).mkdir()
    Path(folder, "model.onnx").write_bytes(model.SerializeToString())
    Path(folder, "preprocessor_config.json").write_text(json.dumps(STEPS))
    return str(folder)


def image_model(folder, kind="Dinov2", seed=0):
    import torch
    import transformers

    torch.manual_seed(seed)
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 16,
    }
    patches = sizes | {"image_size": 16, "patch_size": 8}
    if kind == "ResNet":
        config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])
    elif kind == "CLIP":
        config = transformers.CLIPConfig(
            text_config=sizes, vision_config=patches, projection_dim=16
        )
    else:
        config = getattr(transformers, f"{kind}Config")(**patches)
    make = transformers.AutoModelForImageClassification if kind == "ViT" else transformers.AutoModel
    make.from_config(config).save_pretrained(folder)
    Path(folder, "preprocessor_config.json").write_text(json.dumps(STEPS))
    return str(folder)


def sentence_model(folder, most_tokens=12):
    import torch
    import transformers
    from sentence_transformers import SentenceTransformer

    torch.manual_seed(0)
    vocabulary = {word: number for number, word in enumerate([*WORDS, "[PAD]", "[MASK]"])}
    config = transformers.BertConfig(
        vocab_size=12,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
    )
    transformers.BertModel(config).save_pretrained(bare := f"{folder}-bare")
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(bare)
    model = SentenceTransformer(bare)
    model.max_seq_length = most_tokens
    model.save(str(folder))
    return str(folder), model
