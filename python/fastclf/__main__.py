"""`python -m fastclf`."""

import sys

from fastclf._cli import main

if __name__ == "__main__":
    sys.exit(main())
