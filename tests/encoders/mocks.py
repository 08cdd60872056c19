"""Tiny encoders whose right vectors are easy to compute, and a hub that serves them."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from onnx import TensorProto, helper, numpy_helper

WORDS = ["[UNK]", "[CLS]", "[SEP]", "a", "card", "lost", "rain", "snow", "is", "the"]
TOKENS, POSITIONS = np.random.default_rng(0).normal(size=(2, 300, 6)).astype(np.float32)


def ids_of(text):
    return [1, *(WORDS.index(word) if word in WORDS else 0 for word in text.split()), 2]


def tokenizer():
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordLevel",
            "vocab": {word: number for number, word in enumerate(WORDS)},
            "unk_token": "[UNK]",
        },
    }


def network(inputs=(), output="last_hidden_state", pooled=False, kind=TensorProto.INT64):
    """A token's state is its row of TOKENS plus their mean, and any row of POSITIONS."""
    nodes = [
        helper.make_node("Gather", ["tokens", "input_ids"], ["own"]),
        helper.make_node("ReduceMean", ["own"], ["mean"], axes=[1]),
    ]
    if is_placed := "position_ids" in inputs:
        nodes.append(helper.make_node("Gather", ["positions", "position_ids"], ["placed"]))
    nodes.append(helper.make_node("Sum", ["own", "mean", *["placed"] * is_placed], [output]))
    if pooled:
        nodes.append(
            helper.make_node("ReduceMin", [output], ["sentence_embedding"], axes=[1], keepdims=0)
        )
    graph = helper.make_graph(
        nodes,
        "mock",
        [helper.make_tensor_value_info(name, kind, ["b", "t"]) for name in ("input_ids", *inputs)],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in (output, *["sentence_embedding"] * pooled)
        ],
        [
            numpy_helper.from_array(TOKENS, "tokens"),
            numpy_helper.from_array(POSITIONS, "positions"),
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    return model.SerializeToString()


def states_of(text):
    own = TOKENS[ids_of(text)]
    return own + own.mean(axis=0)


def files(settings=None, **options):
    contents = {"tokenizer.json": tokenizer(), **(settings or {})}
    encoded = {name: json.dumps(content).encode() for name, content in contents.items()}
    return encoded | {"onnx/model.onnx": network(**options)}


def folder_of(path, settings=None, **options):
    for name, content in files(settings, **options).items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return str(path)


class Hub(BaseHTTPRequestHandler):
    """Its server has `commits`, of which the last is main. A file may be a status instead."""

    def do_HEAD(self):
        self.server.requests.append(self.path)
        revision, _, name = self.path.partition("/resolve/")[2].partition("/")
        commit = list(self.server.commits)[-1] if revision == "main" else revision
        content = self.server.commits.get(commit, {}).get(name, 404)
        status, content = (content, b"") if isinstance(content, int) else (200, content)
        self.send_response(status)
        if status == 200:
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@contextmanager
def serving_hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.commits, server.requests = {}, []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
