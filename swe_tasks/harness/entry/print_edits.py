"""Print the edits in an image's checkout, for a host that has run an agent there."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from ..contract.bundle import Bundle
from ..contract.paths import ORIGIN, TESTBED
from .standalone import job_for_checkout


def main(folder: Path) -> int:
    """Print the changed files as JSON, as an export's evaluation would find them."""
    job = job_for_checkout(Bundle.read(folder), Path(TESTBED), Path(ORIGIN))
    json.dump(job.changes, sys.stdout)
    return 0
