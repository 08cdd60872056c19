"""Find the texts that are in a script, or a language, which an encoder cannot read."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from sparsetc._runtime.matrix import Array, sample_rows

SYLLABIC = ("CJK", "HANGUL")  # one sign says as much as several letters
LETTERS_PER_SYLLABLE = 2
JAPANESE = ("CJK", "HIRAGANA", "KATAKANA")  # they share words
TEXTS_TRIED, CHARACTERS_TRIED = 200, 200
WORD, FEWEST_WORDS = re.compile(r"\b[^\W\d_]{2,}\b"), 4
STOP_WORDS = {each for each in ENGLISH_STOP_WORDS if len(each) > 2}  # shorter ones are shared
# English had about 1.1 tokens to a word, and German, Spanish and Turkish over 1.7.
MOST_TOKENS_PER_WORD, FEWEST_STOP_WORDS, FOREIGN_SHARE = 1.5, 0.15, 0.25


def unreadable(texts: Sequence[str], reads: Callable[[str, list[str]], bool]) -> Array:
    """A mask of the texts that are mostly in a script for which `reads(script, sample)` is false.

    A script is judged as a whole, since one rare word says little.
    """
    groups, mask = defaultdict(list), np.zeros(len(texts), bool)
    for row, text in enumerate(texts):
        groups[_main_script(text[:CHARACTERS_TRIED])].append(row)
    groups.pop("", None)
    for script, rows in groups.items():
        sample = (texts[rows[each]] for each in sample_rows(len(rows), TEXTS_TRIED))
        mask[rows] = not reads(script, [_only(script, text[:CHARACTERS_TRIED]) for text in sample])
    return mask


def not_english(texts: Sequence[str], n_tokens: Callable[[list[str]], list[int]]) -> Array:
    """A mask of the texts whose words an English tokenizer must split, and that are not its usual.

    It is all false unless many are, since a text of names or codes can look so too.
    """

    def are_foreign(some: Sequence[str]) -> Array:
        words = [WORD.findall(text[:CHARACTERS_TRIED].lower()) for text in some]
        counts, usual = np.array(
            [(len(own), sum(map(STOP_WORDS.__contains__, own))) for own in words]
        ).T
        is_split = (
            np.array(n_tokens([" ".join(own) for own in words])) > MOST_TOKENS_PER_WORD * counts
        )
        return np.asarray(
            (counts >= FEWEST_WORDS) & is_split & (usual < FEWEST_STOP_WORDS * counts)
        )

    if (
        are_foreign([texts[row] for row in sample_rows(len(texts), TEXTS_TRIED)]).mean()
        < FOREIGN_SHARE
    ):
        return np.zeros(len(texts), bool)
    starts = range(0, len(texts), 10_000)
    return np.concatenate([are_foreign(texts[start : start + 10_000]) for start in starts])


def is_latin(text: str) -> bool:
    return _main_script(text[:CHARACTERS_TRIED]) == "LATIN"


def _main_script(text: str) -> str:
    """Symbols count only in a text that has no letter."""
    if text.isascii():
        return "LATIN" if any(map(str.isalpha, text)) else ""
    counts = Counter(map(_script, text))
    has_symbols = counts.pop("SYMBOL", 0) > 0
    counts.pop("", 0)
    return max(
        counts,
        key=lambda script: counts[script] * (LETTERS_PER_SYLLABLE if script in SYLLABIC else 1),
        default="SYMBOL" if has_symbols else "",
    )


def _only(script: str, text: str) -> str:
    composed, own = unicodedata.normalize("NFC", text), JAPANESE if script in JAPANESE else [script]
    kept = "".join(each if _script(each) in own else " " for each in composed)
    return " ".join(kept.split())


@cache
def _script(character: str) -> str:
    """The first word of a letter's name in Unicode, such as THAI; empty for digits and the like."""
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category[0] not in "LM" or name.startswith(("COMBINING", "VARIATION")):
        return "SYMBOL" if category == "So" else ""
    return name.replace("-", " ").partition(" ")[0]
