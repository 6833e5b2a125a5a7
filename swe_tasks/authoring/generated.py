"""Stand-ins for what installing a project would generate, where it can't be imported without."""

import posixpath
import re
from collections.abc import Iterator

from ..harness.job import REGULAR
from ..task.snapshot import Snapshot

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


def stand_ins(snapshot: Snapshot) -> Iterator[tuple[str, int, bytes]]:
    """Each one's path, mode and content."""
    settings = [file.data for name in _BUILD_FILES if (file := snapshot.get(name))]
    paths = snapshot.paths
    folders = {posixpath.dirname(path) for path in paths}
    for found in dict.fromkeys(_VERSION_FILE.findall(b"\n".join(settings))):
        path = posixpath.normpath(found.decode())
        if path not in paths and posixpath.dirname(path) in folders:
            yield path, REGULAR, _VERSION
    sources = (snapshot.get(path) for path in paths if path.endswith(".py"))
    names = [named[1].decode() for text in settings if (named := _NAME.search(text))]
    if names and any(file and _READS_METADATA.search(file.data) for file in sources):
        folder = f"{re.sub(r'[-.]+', '_', names[0])}-0.0.0.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {names[0]}\nVersion: 0.0.0\n"
        yield f"{folder}/METADATA", REGULAR, metadata.encode()
