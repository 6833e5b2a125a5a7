"""Which files a source includes, and which of them the compiler can't take from the wheel."""

from __future__ import annotations

import posixpath
import re
from functools import cache
from pathlib import Path

from ...contract.files import File, Files
from ...workspace.sources import Sources

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)

# A unit's inputs: the files that the compiler can't take from the wheel, by repository path.
Inputs = dict[str, File]


class Includes:
    """The include graph of some files. It ignores `#if`, so it errs towards seeing too much."""

    def __init__(self, sources: Sources, overlaid: Files, generated: Files | None = None) -> None:
        self._sources = sources
        self.generated = generated or {}  # units that no snapshot holds
        self._overlaid = overlaid  # what takes the place of the wheel's files
        # A file that the patch adds is there only if it is overlaid.
        added = {path for path in sources.changes if not sources.snapshot(path)}
        self._paths = (sources.paths - added) | self.generated.keys()
        self._direct: dict[str, list[str]] = {}

    def exists(self, path: str) -> bool:
        if path in self._overlaid:
            return self._overlaid[path] is not None
        return path in self._paths or self._sources.is_installed(path)

    def direct(self, path: str) -> list[str]:
        """The files that the `#include` lines of `path` may name."""
        if path not in self._direct:
            self._direct[path] = self._read_includes(path)
        return self._direct[path]

    def closure(self, *roots: str) -> set[str]:
        """`roots`, and all that they include, directly or not."""
        reached = set(roots)
        pending = list(roots)
        while pending:
            new = set(self.direct(pending.pop())) - reached
            reached |= new
            pending += new
        return reached

    def inputs(self, unit: str) -> Inputs:
        files = {path: self._own(path) for path in sorted(self.closure(unit))}
        return {path: file for path, file in files.items() if file}

    def changes_any(self, headers: list[str]) -> bool:
        """Whether `headers`, or what they include, differ from the wheel's."""
        return not self.closure(*headers).isdisjoint(self._overlaid)

    def text(self, path: str) -> str:
        """The text of the file at `path`, which is empty if there is none."""
        file = self._own(path) or self._sources.installed(path)
        return file.data.decode(errors="replace") if file else ""

    def _own(self, path: str) -> File | None:
        """The file at `path`, or None if the wheel's copy serves."""
        if path in self._overlaid:
            # The wheel's copy of a deleted header must not be found in its place.
            return self._overlaid[path] or File.of(f'#error "{path} has been deleted"\n')
        if path in self.generated:
            return self.generated[path]
        if self._sources.is_installed(path):
            return None
        return self._sources.snapshot(path)

    def _read_includes(self, path: str) -> list[str]:
        own = self._own(path)
        if own:
            places = _places(path, own.data)
        elif self._sources.is_installed(path):
            places = _places_in_installed(path, self._sources.installed_file(path))
        else:
            return []
        # A deleted file counts, as it must reach the compiler as an error.
        return [place for place in places if place in self._overlaid or self.exists(place)]


def _places(path: str, text: bytes) -> list[str]:
    """The paths that the `#include` lines of the file at `path` may mean."""
    folder = posixpath.dirname(path)
    places = []
    for raw_name in _INCLUDE.findall(text):
        name = raw_name.decode(errors="replace")
        places += [posixpath.normpath(f"{folder}/{name}"), posixpath.normpath(name)]
    return places


@cache
def _places_in_installed(path: str, file: str) -> list[str]:
    """`_places` for one of the wheel's files, which are the same for all jobs."""
    return _places(path, Path(file).read_bytes())
