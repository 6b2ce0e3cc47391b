"""`python -m fastclf.bench`."""

import sys

from fastclf.bench.command import main

if __name__ == "__main__":
    sys.exit(main())
