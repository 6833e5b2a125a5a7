"""The compiler that a graft needs. `doctor` looks for it as a sandbox does."""

from __future__ import annotations

import shutil
import subprocess
from functools import cache


@cache
def compiler_version() -> str:
    """The first line of `g++ --version`. Without g++, raise `FileNotFoundError`."""
    if not shutil.which("g++"):
        raise FileNotFoundError(
            "a graft needs g++, which is not on the PATH. Install it (on Debian: apt-get install "
            "g++), or use --runner docker."
        )
    return subprocess.check_output(["g++", "--version"], text=True).splitlines()[0]
