"""Paths that the host and the harness must agree on."""

from __future__ import annotations

# A checkout's files are written with this time, so only those that have another need reading.
# An edit that forges it is merely left out, as jobs build from the snapshot and the edits found.
CHECKOUT_MTIME = 1_600_000_000

# What tools leave in a folder. It is part of no snapshot.
IGNORED_NAMES = frozenset(
    {
        ".git",
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".hypothesis",
        ".DS_Store",
    }
)

SCRIPT = "tests/test.sh"

# Tells the supervisor the `bin/python` of the runtime's environment, if that is not its own.
RUNTIME_PYTHON_VARIABLE = "SWE_TASKS_PYTHON"

# Where an exported image keeps things.
TESTBED = "/testbed"
PYTHON = "/opt/runtime/bin/python"
SUPERVISOR = "/opt/runtime/supervisor"  # starts a Python that the harness can run on
IMAGE_DATA_DIR = "/opt/swe-tasks"  # the origin's archive, and the precompiled headers
WRAPPERS = f"{IMAGE_DATA_DIR}/bin"  # a `python`, `pytest` and `gdb` that go through .git/run
ORIGIN = f"{IMAGE_DATA_DIR}/origin.zip"
WRAPPER_FLAG = "--from-wrapper"  # how those tell .git/run that they call it


def translate_path(path: str, folders: dict[str, str]) -> str | None:
    """`path` with its longest matching prefix in `folders` replaced, or None if none matches."""
    for prefix in sorted(folders, key=len, reverse=True):
        if path == prefix or path.startswith(f"{prefix}/"):
            return folders[prefix] + path[len(prefix) :]
    return None
