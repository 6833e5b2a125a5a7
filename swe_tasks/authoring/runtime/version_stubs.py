"""Stubs for what installing a project would generate, where it can't be imported without."""

import posixpath
import re
from collections.abc import Iterator

from swe_tasks.harness.contract.files import REGULAR
from swe_tasks.task.snapshot import Snapshot

_BUILD_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
# The options of setuptools-scm and hatch-vcs.
_VERSION_FILE = re.compile(rb"""\b(?:write_to|version[_-]file)["']?\s*[=:]\s*["']([\w/.-]+\.py)""")
_NAME = re.compile(
    rb"""(?:^\[(?:project|metadata|tool\.poetry)\]|\bsetup\().*?\bname\s*=\s*["']?(\w[\w.-]*)""",
    re.MULTILINE | re.DOTALL,
)
_READS_METADATA = re.compile(rb"importlib[._]metadata|importlib import metadata|get_distribution\(")
_VERSION = b"""\
# Written by swe-tasks, in place of the file that a build generates.
__version__ = version = "0.0.0"
__version_tuple__ = version_tuple = (0, 0, 0)
"""


def version_stubs(snapshot: Snapshot) -> Iterator[tuple[str, int, bytes]]:
    """The path, mode and content of each stub: version files, and the package's metadata."""
    build_files = []
    for path in _BUILD_FILES:
        file = snapshot.get(path)
        if file:
            build_files.append(file.data)
    for path in _missing_version_files(snapshot, build_files):
        yield path, REGULAR, _VERSION
    name = _project_name(build_files)
    if name and _reads_metadata(snapshot):
        folder = f"{re.sub(r'[-.]+', '_', name)}-0.0.0.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 0.0.0\n"
        yield f"{folder}/METADATA", REGULAR, metadata.encode()


def _missing_version_files(snapshot: Snapshot, build_files: list[bytes]) -> Iterator[str]:
    """The version files that a build would write into one of the snapshot's folders."""
    paths = snapshot.paths
    folders = {posixpath.dirname(path) for path in paths}
    named = _VERSION_FILE.findall(b"\n".join(build_files))
    for name in dict.fromkeys(named):
        path = posixpath.normpath(name.decode())
        if path not in paths and posixpath.dirname(path) in folders:
            yield path


def _project_name(build_files: list[bytes]) -> str | None:
    for text in build_files:
        found = _NAME.search(text)
        if found:
            return found[1].decode()
    return None


def _reads_metadata(snapshot: Snapshot) -> bool:
    """Whether any module asks for the metadata of an installed package."""
    for path in snapshot.paths:
        if not path.endswith(".py"):
            continue
        file = snapshot.get(path)
        if file and _READS_METADATA.search(file.data):
            return True
    return False
