"""What a spreadsheet makes of a CSV file of ours, when a person opens it and saves it again."""

import codecs
import io
import re
from contextlib import suppress
from decimal import Decimal
from functools import partial

from sparsetc.data.delimited._encoding import encoding_of

CELL = re.compile(rb'[^,;\t\r\n"]+')
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
EXPONENT = re.compile(r"-?\d([.,]\d+)?E\+\d\d")
DATE = re.compile(r"(\d{1,4}|[A-Za-z]{3})([-/.](\d{1,4}|[A-Za-z]{3})){1,2}( [\d:]+)?")
KEPT_DIGITS = 15  # of a number in a cell; any others become zeros
# Windows reads the five bytes that its code page lacks as control characters.
AS_BYTES = {ord(bytes([n]).decode("cp1252", "ignore") or chr(n)): n for n in range(128, 160)}


def mended(text: str) -> str:
    """The text as it was, if it is UTF-8 that was read as Windows-1252, as Ã© is é."""
    if text.isascii():
        return text
    with suppress(UnicodeError):
        return text.translate(AS_BYTES).encode("latin-1").decode()
    return text


def in_one_encoding(raw: bytes, path: str) -> bytes:
    """The file as UTF-8, if our cells came back as they were, beside typed ones in Windows-1252."""
    if raw.isascii() or b"\0" in raw or raw.startswith(codecs.BOM_UTF8):
        return raw
    accented = {cell for cell in CELL.findall(raw) if not cell.isascii()}
    typed = {cell for cell in accented if cell.decode(errors="ignore").encode() != cell}
    if not typed or typed == accented:
        return raw
    # This refuses other code pages.
    encoding = encoding_of(partial(io.BytesIO, b"\n".join(sorted(typed))), None, path)
    spelt = {cell: cell.decode(encoding, "replace").encode() for cell in typed}
    return CELL.sub(lambda cell: spelt.get(cell[0], cell[0]), raw)


def is_respelling(saved: str, original: str) -> bool:
    """Whether a spreadsheet may have saved the identifier `original` as this other text."""
    if saved == original:
        return False
    if NUMBER.fullmatch(original) and NUMBER.fullmatch(number := saved.replace(",", ".")):
        own, true = Decimal(number), Decimal(original)
        shown = len(own.as_tuple().digits) if "E" in saved.upper() else KEPT_DIGITS
        digits = min(max(shown, 6), KEPT_DIGITS)  # Excel shows six, less any zeros at the end
        return abs(own - true) < Decimal(10) ** (true.adjusted() + 1 - digits)
    if DATE.fullmatch(saved):
        own_parts, parts = ({int(n[-2:]) for n in re.findall(r"\d+", t)} for t in (saved, original))
        is_date = DATE.fullmatch(original) or re.fullmatch(r"[A-Za-z]{3,5}\d\d?", original)
        return bool(is_date) and own_parts - {0} == parts - {0} != set()
    lost = "".join(each if each.encode("cp1252", "ignore") else "?" for each in original)
    return mended(saved) == original or saved == lost
