"""python -m benchmarks.encoders PART PATH ..."""

import argparse
import warnings
from pathlib import Path

from benchmarks.encoders.accuracy import language, long_texts, pictures
from benchmarks.encoders.speed import picture_speed, text_speed
from benchmarks.record import RESULTS, update

PARTS = {
    each.__name__.replace("_", "-"): each
    for each in (pictures, long_texts, language, picture_speed, text_speed)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("paths", nargs="+", type=Path, help="docs/encoders.md describes them")
    options = parser.parse_args()
    for path in options.paths:
        with warnings.catch_warnings(action="ignore"):
            found = PARTS[options.part](path)
        update(RESULTS / "encoders.json", found)
        print(*(f"{name}: {own}" for name, own in found.items()), sep="\n", flush=True)
