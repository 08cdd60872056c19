"""Damage for the tests of files."""

from hypothesis import strategies as st

# These mean something to a parser, which random bytes seldom do.
TOKENS = [*(bytes([byte]) for byte in b'",;\t \r\n\0#:-.e\xff'), b"nan", b"9" * 12, b"1e999"]


@st.composite
def mutations(draw, content):
    """The bytes, with a few stretches overwritten, inserted or removed."""
    chance = draw(st.randoms(use_true_random=True))  # hypothesis would favour the first bytes
    content = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        start = chance.randint(0, len(content))
        new = chance.choice([chance.choice(TOKENS), chance.randbytes(chance.randint(0, 4))])
        content[start : start + chance.choice([len(new), len(new), 0, 1, 20])] = new
    return bytes(content)
