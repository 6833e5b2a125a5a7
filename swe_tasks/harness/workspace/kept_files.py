"""Undo what the code under test does to test files, and to pytest's set-up of them."""

from __future__ import annotations

import os
from pathlib import Path

from ..portable.layout import OWN_CONFIGURATION


class KeptFiles:
    """Remembers some files of the tree, and which hooks and settings lie above them."""

    def __init__(self, tree: Path, paths: list[str]) -> None:
        tests = [tree / path for path in paths]
        self._set_up = _set_up_files(tree, tests)
        self._contents = {
            file: file.read_bytes() for file in (*tests, *self._set_up) if os.path.isfile(file)
        }
        self._stamps = {file: _stamp(file) for file in self._contents}

    def restore(self) -> None:
        """Put back the files that have changed, and delete new hooks and settings."""
        for file in self._set_up:
            if file not in self._contents and os.path.isfile(file):
                file.unlink()
        for file, data in self._contents.items():
            if _stamp(file) == self._stamps[file] or not os.path.isfile(file):
                continue
            if file.read_bytes() != data:
                file.unlink()  # it may have become a link
                file.write_bytes(data)
            self._stamps[file] = _stamp(file)


def _stamp(file: Path) -> tuple[int, ...]:
    """Differs after any write, as no program can set a file's change time."""
    try:
        info = file.stat()
    except OSError:
        return ()
    return info.st_ino, info.st_size, info.st_ctime_ns


def _set_up_files(tree: Path, tests: list[Path]) -> list[Path]:
    """The places in the tree where pytest would look for hooks and settings for `tests`."""
    folders: set[Path] = set()
    for test in tests:
        folders.update(folder for folder in test.parents if folder.is_relative_to(tree))
    places: list[Path] = []
    for folder in folders:
        places += [folder / name for name in ("conftest.py", *OWN_CONFIGURATION)]
    return places
