"""Delete a folder that tests have run in.

The harness does it as it ends, and the host does it for a harness that was killed.
"""

from __future__ import annotations

import contextlib
import os
from pathlib import Path


def remove_tree(path: Path) -> None:
    """Delete whatever is at `path`, even folders that a test has made read-only or endless."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    # Each folder moves to the top before it is emptied, so no path grows long.
    while folders := _unlink_files_in(path):
        for folder in folders:
            for inner in _unlink_files_in(folder):
                inner.rename(path / os.urandom(8).hex())
            folder.rmdir()
    path.rmdir()


def _unlink_files_in(folder: Path) -> list[Path]:
    """Delete all in `folder` but its folders, which are made writable and returned."""
    folders = []
    with os.scandir(folder) as entries:
        for entry in list(entries):
            if entry.is_dir(follow_symlinks=False):
                os.chmod(entry.path, 0o700)
                folders.append(Path(entry.path))
            else:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(entry.path)
    return folders
