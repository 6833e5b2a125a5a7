"""The programs on a test's PATH: the workspace's own Python, and the shims for tests/test.sh."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from .job import EXECUTABLE, File
from .mirror import Link, State

_HERE = Path(__file__).parent
_PYTHON_SCRIPT = re.compile(rb"#!(.*python|/bin/sh\n'''exec')")
# Otherwise the PATH would lead to the pip of the user's own Python.
_NO_PIP = """#!/bin/sh
echo 'pip is not installed. Name packages under `requires` in task.toml.' >&2
exit 1
"""
_SHIMMED = ("pytest", "py.test", "python", "python3", f"python3.{sys.version_info.minor}")


def programs(folder: Path, python: Path) -> State:
    """`venv` and `shims` of the workspace in `folder`, whose interpreter is to be `python`."""
    real = os.path.realpath(sys.executable)
    packages = f"venv/lib/python3.{sys.version_info.minor}/site-packages"
    state: State = {
        "venv/pyvenv.cfg": File.of(
            f"home = {os.path.dirname(real)}\ninclude-system-site-packages = false\n"
        ),
        f"{packages}/swe_boot.py": File.of((_HERE / "boot.py").read_bytes()),
        f"{packages}/swe_boot.pth": File.of("import swe_boot; swe_boot.install()\n"),
        **{f"venv/bin/{name}": File.of(_NO_PIP, EXECUTABLE) for name in ("pip", "pip3")},
        **{
            f"venv/bin/{script.name}": _console_script(python, script)
            for script in _console_scripts()
        },
    }
    for name in _SHIMMED:
        state[f"shims/{name}"] = _runs(real, "-IS", _HERE / "shim.py", folder, name)
        is_python = name.startswith("python")
        state[f"venv/bin/{name}"] = Link(real) if is_python else _runs(python, "-m", "pytest")
    return state


def _console_scripts() -> Iterator[Path]:
    """The runtime's own. They would start its Python, which knows nothing of the build."""
    for file in Path(sys.prefix, "bin").iterdir():
        with contextlib.suppress(OSError), file.open("rb") as source:
            if _PYTHON_SCRIPT.match(source.read(400)):
                yield file


def _console_script(python: Path, script: Path) -> File:
    """Both a shell script and a Python one, as a test may start it either way."""
    start = f"'''exec' {shlex.quote(str(python))} \"$0\" \"$@\"\n' '''"
    body = f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')"
    return File.of(f"#!/bin/sh\n{start}\n{body}\n", EXECUTABLE)


def _runs(*command: object) -> File:
    return File.of(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n', EXECUTABLE)
