"""The Python that the tests run on, which need not be the supervisor's own."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..contract.paths import RUNTIME_PYTHON_VARIABLE, WRAPPERS

# The answer has a line of its own, as an installed package may print when Python starts.
_QUESTION = """
import json, sys, sysconfig
paths = sysconfig.get_paths()
facts = [sys.prefix, paths["purelib"], paths["stdlib"], sys.implementation.cache_tag]
print("\\n" + json.dumps([*facts, sys.version_info[:2]]))
"""


@dataclass(frozen=True)
class Runtime:
    """What the runtime's interpreter says of itself."""

    python: Path  # in the runtime's virtual environment
    prefix: Path  # that environment's folder
    site_packages: Path
    standard_library: Path
    cache_tag: str  # in the names of its bytecode files
    version: tuple[int, int]

    @property
    def base_python(self) -> str:
        """The interpreter that the environment was made from."""
        return os.path.realpath(self.python)


def runtime() -> Runtime:
    """The runtime that `RUNTIME_PYTHON_VARIABLE` names, or else the supervisor's own."""
    return _ask(os.path.abspath(os.environ.get(RUNTIME_PYTHON_VARIABLE) or sys.executable))


def runtime_path() -> str:
    """A PATH with the runtime's programs and then the caller's, but not an image's wrappers."""
    others = [folder for folder in os.environ["PATH"].split(os.pathsep) if folder != WRAPPERS]
    return os.pathsep.join([str(runtime().prefix / "bin"), *others])


@cache
def _ask(python: str) -> Runtime:
    done = subprocess.run(
        [python, "-IB", "-c", _QUESTION], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip()
        raise ChildProcessError(f"the runtime's Python, {python}, does not start: {reason}")
    prefix, site, library, cache_tag, (major, minor) = json.loads(done.stdout.splitlines()[-1])
    return Runtime(Path(python), Path(prefix), Path(site), Path(library), cache_tag, (major, minor))
