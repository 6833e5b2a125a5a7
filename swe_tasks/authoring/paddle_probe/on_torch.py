"""Make calls with a PyTorch that the user has installed."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from swe_tasks.errors import UsageError
from swe_tasks.text import gist

from .calls import Call
from .models import Observation
from .run import Interpreter, Workers

# Reads the versions without the seconds that an import takes.
_VERSIONS = (
    "import sys; from importlib.metadata import version; "
    "sys.version_info >= (3, 10) or sys.exit('it is older than Python 3.10'); "
    "print('torch-versions', version('torch'), version('numpy'))"
)
_SECONDS = 60
_REMEDY = "Give --torch the Python of an environment with torch and numpy, such as ENV/bin/python"


@dataclass(frozen=True)
class Torch:
    python: Path
    version: str
    numpy_version: str

    def observe(self, calls: Iterable[Call], workers: Workers) -> dict[str, Observation]:
        """Return what each call that has a PyTorch expression does, by its id."""
        requests = {c.id: {"call": c.torch, "inputs": c.sources} for c in calls if c.torch}
        interpreter = Interpreter(repr(self), lambda: self.python, _REMEDY)
        return workers.answer(interpreter, "torch_calls", requests)


def find_torch(program: str) -> Torch:
    """Return the PyTorch of a Python, which is given by its path or its name on PATH."""
    found = shutil.which(os.path.expanduser(program))
    if not found:
        raise UsageError(f"{program!r} is not a program. {_REMEDY}.")
    python = Path(found).absolute()  # not resolved, since that would leave a virtual environment
    try:
        done = subprocess.run(
            [python, "-I", "-c", _VERSIONS],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"{program} can't be run ({error}). {_REMEDY}.") from None
    match done.stdout.split():
        case [*_, "torch-versions", torch, numpy]:
            return Torch(python, torch, numpy)
    cause = gist(done.stderr) or "it is no Python"
    raise UsageError(f"{program} has no PyTorch to ask ({cause}). {_REMEDY}.")
