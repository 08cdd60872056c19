"""Have a small language model label texts, with as few calls of it as a proof allows.

    python examples/ask_a_language_model.py [--rows N]

The texts are generated remarks of guests. FLAN-T5, a download of 300 MB, says whether each is
positive. The result is model-labelled: it agrees with that model, whose mistakes it shares.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

import pandas as pd
from sparsetc import Labeler
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

MODEL, CLASSES = "google/flan-t5-small", ["positive", "negative"]
THINGS = ["room", "breakfast", "staff", "pool", "view", "bed", "bar", "garden", "lobby", "shower"]
WORDS = ["lovely", "excellent", "wonderful", "great", "awful", "dirty", "terrible", "disappointing"]
DEGREES = ["", "really ", "quite ", "simply ", "always "]
FORMS = ["The {} was {}{}.", "We found the {} {}{}.", "Honestly, the {} is {}{}!", "Their {}: {}{}"]

parser = argparse.ArgumentParser(description="Label texts with a small language model.")
parser.add_argument("--rows", type=int, default=1600, help="use only this many texts")
remarks = [form.format(*parts) for form in FORMS for parts in product(THINGS, DEGREES, WORDS)]
table = pd.DataFrame({"remark": remarks}).sample(parser.parse_args().rows, random_state=0)

tokenizer, model = (
    AutoTokenizer.from_pretrained(MODEL),
    AutoModelForSeq2SeqLM.from_pretrained(MODEL),
)


def language_model(rows: pd.DataFrame) -> list[str]:
    prompts = [f"Review: {text}\nIs this review positive or negative?" for text in rows["remark"]]
    given = tokenizer(prompts, return_tensors="pt", padding=True)
    return tokenizer.batch_decode(
        model.generate(**given, max_new_tokens=3), skip_special_tokens=True
    )


job = Labeler(table, text="remark")
with tempfile.TemporaryDirectory() as folder:  # keep your own answers, so that a rerun is free
    outcome = job.ask(
        language_model, accuracy=0.95, classes=CLASSES, answers=Path(folder, "asked.csv")
    )
labels = job.results()["label"]

print(f"{len(table):,} model-labelled texts: {outcome}")
some = table.sample(100, random_state=1)
print(f"accuracy: {(labels[some.index] == language_model(some)).mean():.1%}, against the model")
