"""The programs on a test's PATH: the workspace's own Python, and the shims for tests/test.sh."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from ..contract.files import EXECUTABLE, File
from .folders import BEFORE_IMPORT, SHIMS, SITE, VENV, VIEW
from .runtime import runtime
from .tree_sync import Link, TreeSpec

_HERE = Path(__file__).parent
_PYTEST_NAMES = ("pytest", "py.test")
_PYTHON_SCRIPT_START = re.compile(rb"#!(.*python|/bin/sh\n'''exec')")
# Otherwise the PATH would lead to the pip of the user's own Python.
_NO_PIP = """#!/bin/sh
echo 'pip is not installed. Name packages under `requires` in task.toml.' >&2
exit 1
"""


def venv_spec(python: Path) -> TreeSpec:
    """A virtual environment that runs startup_hook.py. Its interpreter is to be at `python`."""
    real_python = runtime().base_python
    settings = f"home = {os.path.dirname(real_python)}\ninclude-system-site-packages = false\n"
    install_hook = f"import swe_boot; swe_boot.install({VIEW!r}, {SITE!r}, {BEFORE_IMPORT!r})\n"
    packages = f"{VENV}/lib/{runtime().standard_library.name}/site-packages"
    spec: TreeSpec = {
        f"{VENV}/pyvenv.cfg": File.of(settings),
        f"{packages}/swe_boot.py": File.of((_HERE / "startup_hook.py").read_bytes()),
        f"{packages}/swe_boot.pth": File.of(install_hook),
    }
    for name in ("pip", "pip3"):
        spec[f"{VENV}/bin/{name}"] = File.of(_NO_PIP, EXECUTABLE)
    for script in _console_scripts():
        spec[f"{VENV}/bin/{script.name}"] = _console_script_wrapper(python, script)
    for name in _python_names():
        spec[f"{VENV}/bin/{name}"] = Link(real_python)
    for name in _PYTEST_NAMES:
        spec[f"{VENV}/bin/{name}"] = _shell_wrapper(python, "-m", "pytest")
    return spec


def shims_spec(sandbox_folder: Path, python: Path) -> TreeSpec:
    """A start of python_shim.py for each Python and pytest beside the interpreter `python`."""
    start_shim = (os.path.realpath(sys.executable), "-IS", _HERE / "python_shim.py", sandbox_folder)
    return {
        f"{SHIMS}/{name}": _shell_wrapper(*start_shim, python.with_name(name))
        for name in (*_python_names(), *_PYTEST_NAMES)
    }


def _python_names() -> tuple[str, ...]:
    major, minor = runtime().version
    return "python", f"python{major}", f"python{major}.{minor}"


def _console_scripts() -> Iterator[Path]:
    """The runtime's programs that are Python scripts.

    Left as they are, they would start the runtime's Python, which knows nothing of the build.
    """
    for file in (runtime().prefix / "bin").iterdir():
        with contextlib.suppress(OSError), file.open("rb") as source:
            if _PYTHON_SCRIPT_START.match(source.read(400)):
                yield file


def _console_script_wrapper(python: Path, script: Path) -> File:
    """A program that runs `script` with `python`.

    It is both a shell script and a Python one, as a test may start it either way.
    """
    start = f"'''exec' {shlex.quote(str(python))} \"$0\" \"$@\"\n' '''"
    body = f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')"
    return File.of(f"#!/bin/sh\n{start}\n{body}\n", EXECUTABLE)


def _shell_wrapper(*command: str | Path) -> File:
    """A program that runs `command` with its own arguments added."""
    return File.of(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n', EXECUTABLE)
