"""The encoders' names, which `--help` needs before NumPy is loaded."""

# Sentence Transformers' all-MiniLM-L6-v2, as ONNX. docs/encoders.md says why this one.
DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DEFAULT_IMAGE_ENCODER = "facebook/dinov2-small"
PINNED = {
    DEFAULT_ENCODER: DEFAULT_REVISION,
    DEFAULT_IMAGE_ENCODER: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
TFIDF = "tfidf"
WORDS = "words"  # what the default model takes beside a sentence encoder
