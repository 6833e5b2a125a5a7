"""`python -m swe_tasks`."""

import sys

from .cli import main

sys.exit(main())
