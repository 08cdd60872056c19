"""Which code this is, for work that only the same code may continue."""

import hashlib
from functools import cache
from pathlib import Path

from sparsetc import __version__


@cache
def build_id() -> str:
    """The version and a hash of the sources, as in 0.2.0+1f3a5c7e9b2d.

    An install from the repository changes between releases, while its version does not.
    """
    digest, package = hashlib.sha256(), Path(__file__).parents[1]
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("*.py")):
        # Read as text, so that a checkout with Windows' line ends is the same code.
        digest.update(f"{name}\0{(package / name).read_text('utf-8')}\0".encode())
    return f"{__version__}+{digest.hexdigest()[:12]}"
