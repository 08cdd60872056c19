"""A sentence encoder's tokenizer: the ids of texts, and what it cannot make of them."""

import json
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sparsetc.encoders._scripts import SYLLABIC

# What a tokenizer does to a script that it has not learnt: it has no token for the words, or it
# splits them after every letter, or, where a sign is a syllable, within the signs.
MOST_UNKNOWN_PER_WORD, MOST_SPLITS_PER_LETTER, MOST_SPLITS_PER_SYLLABLE = 0.2, 0.8, 1.3


class Tokenizer:
    def __init__(self, path: Path) -> None:
        import tokenizers

        settings = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
        own: Any = tokenizers.Tokenizer.from_str(json.dumps(settings))
        self.own = own.compile() if hasattr(own, "compile") else own  # needed from 1.0 on
        model = settings["model"]
        self.unknown = model.get("unk_id", self.own.token_to_id(model.get("unk_token") or ""))
        whole, (*_, last) = self.ids(["a"])[0], self.own.encode("a", add_special_tokens=False).ids
        self.n_closing = whole[::-1].index(last)
        self.n_opening = len(whole) - self.n_closing - self.n_tokens(["a"])[0]

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self.own.encode_batch(list(texts))]

    def n_tokens(self, texts: Sequence[str]) -> list[int]:
        return [
            len(each.ids) for each in self.own.encode_batch(list(texts), add_special_tokens=False)
        ]

    def chunks(self, ids: list[int], most: int) -> list[tuple[list[int], int]]:
        """A text's parts, each within the special tokens, and how many of its own each has."""
        end, size = len(ids) - self.n_closing, most - self.n_opening - self.n_closing
        parts = [ids[start : min(start + size, end)] for start in range(self.n_opening, end, size)]
        return [(ids[: self.n_opening] + own + ids[end:], len(own)) for own in parts or [[]]]

    def reads(self, script: str, texts: Sequence[str]) -> bool:
        """Whether it has words for these texts, which are all of one script."""
        encodings = self.own.encode_batch(list(texts), add_special_tokens=False)
        ids = [each for encoding in encodings for each in encoding.ids]
        words = " ".join(texts).split()
        if not ids or ids.count(self.unknown) > MOST_UNKNOWN_PER_WORD * len(words):
            return False
        if script in ("LATIN", "SYMBOL"):  # codes and emoji are rightly split
            return True
        n_letters = sum(unicodedata.category(each) != "Mn" for word in words for each in word)
        most = MOST_SPLITS_PER_SYLLABLE if script in SYLLABIC else MOST_SPLITS_PER_LETTER
        return len(ids) - len(words) <= most * (n_letters - len(words)) + 1  # one rare word
