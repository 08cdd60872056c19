"""`python -m sparsetc`."""

import sys

from sparsetc.cli._main import main

if __name__ == "__main__":
    sys.exit(main())
