"""Delete a folder that tests have run in.

The harness does it as it ends, and the host does it for a harness that was killed.
"""

from __future__ import annotations

import os
from pathlib import Path


def remove_tree(path: Path) -> None:
    """Delete whatever is at `path`, even folders that a test has made read-only or endless."""
    if not _open_or_unlink(path):
        return
    # Each folder moves to the top before it is emptied, so no path grows long.
    while folders := _unlink_files_in(path):
        for folder in folders:
            for inner in _unlink_files_in(folder):
                inner.rename(path / os.urandom(8).hex())
            folder.rmdir()
    path.rmdir()


def _unlink_files_in(folder: Path) -> list[Path]:
    """Delete all in `folder` but its folders, which are made writable and returned."""
    return [path for path in folder.iterdir() if _open_or_unlink(path)]


def _open_or_unlink(path: Path) -> bool:
    """Make a folder writable and return True, or delete anything else and return False."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return False
    path.chmod(0o700)
    return True
