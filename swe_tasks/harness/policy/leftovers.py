"""Which files that an agent leaves beside its edits are no part of them.

`grade`, an export's evaluation and `.git/diff` all ask here. The last has a copy of this module
and of those that it imports, which export/git_objects.py lists.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ..contract.limits import MAX_PATH_BYTES
from ..contract.paths import IGNORED_NAMES

MAX_EXTRA_BYTES = 10 << 20  # for new files that are not code, lock files and logs, together
MAX_CODE_BYTES = 10 << 20
MAX_KEPT_BYTES = 100 << 20
MAX_NAME_BYTES = 255  # of one part of a path
_SMALL_BYTES = 1 << 20
_SHOWN_CHARACTERS = 200  # of a path in a message

_CODE = re.compile(
    r"\.(py[ixw]?|px[di]|c|cc|cpp|cxx|h|hh|hpp|cu|cuh|rs|go|java|[jt]sx?|f|f90|sh|cmake)$"
    r"|(^|/)(Makefile|CMakeLists\.txt)$"
)
_LOCK_OR_LOG = re.compile(
    r"(\.lockb?|[-.]lock\.(json|ya?ml)|\.log(\.\d+)?)$"
    r"|(^|/)(pylock(\.[^/]+)?\.toml|npm-shrinkwrap\.json|go\.sum|nohup\.out)$"
)
# A build would take these as up to date, however old the sources that they were made from.
_BUILD_PRODUCT = re.compile(r"\.(o|so)$|(^|/)CMakeCache\.txt$")

_CACHE = "a tool's cache"
_ENVIRONMENT = "a virtual environment"
_TOOL_FOLDERS = {
    **dict.fromkeys([*IGNORED_NAMES, ".ipynb_checkpoints", ".tox", ".nox"], _CACHE),
    **dict.fromkeys(["node_modules", "__pypackages__", ".eggs"], "installed packages"),
    "CMakeFiles": "a build's product",
}
# What is in these is often a tool's, but may be source. So it goes only if it is too large.
_OUTPUT_FOLDER = re.compile(r"_?build([-_.].*)?|dist|target|htmlcov|(site|dist)-packages|\.?venv")
_OUTPUT_MARK = re.compile(r"(.+)/(CMakeCache\.txt|CACHEDIR\.TAG|[^/]+\.dist-info/RECORD)")
_ENVIRONMENT_MARK = re.compile(
    r"(|.*?/)(lib(64)?/(python|pypy)[\d.]+t?/(site|dist)-packages/|Lib/site-packages/|conda-meta/)"
)
_ENVIRONMENT_PARTS = (
    *("pyvenv.cfg", ".gitignore", "CACHEDIR.TAG", ".lock", "conda-meta"),
    *("bin", "etc", "include", "lib", "lib64", "share", "Include", "Lib", "Scripts"),
)

LINK_OUT = "a link that leads out of the tree"
TOO_LARGE = f"past the limit of {MAX_EXTRA_BYTES >> 20} MB"


class Leftover(NamedTuple):
    """What a file is left out as. `place` is the file, or the folder that goes with it."""

    place: str
    reason: str


class Leftovers:
    """Judges the files of one set of edits. `paths` has at least all the new ones."""

    def __init__(self, snapshot_paths: Collection[str], paths: Iterable[str]) -> None:
        self._snapshot_paths = snapshot_paths
        self._snapshot_folders = folders_of(snapshot_paths)
        # No rule needs the longer ones, and a patch can name a path of any length.
        new = {path for path in paths if self.is_new(path) and len(path) <= MAX_PATH_BYTES}
        self._environment_parts: dict[str, str] = {}  # each with the place that messages name
        self._output_folders: set[str] = set()
        self._find_environments(new)
        for path in new:
            if mark := _OUTPUT_MARK.fullmatch(path):
                self._output_folders.add(mark[1])

    def is_new(self, path: str) -> bool:
        return path not in self._snapshot_paths

    def by_path(self, path: str) -> Leftover | None:
        """What a file is left out as, whatever it holds. The snapshot's files never are."""
        if not self.is_new(path):
            return None
        if is_too_long(path):
            return Leftover(path, "a path that is too long")
        for place, name in self._new_places(path):
            if place in self._environment_parts:
                return Leftover(self._environment_parts[place], _ENVIRONMENT)
            if name.lower() == ".git":
                return Leftover(place, "git's own files")
            if name in _TOOL_FOLDERS:
                return Leftover(place, _TOOL_FOLDERS[name])
        if _BUILD_PRODUCT.search(path):
            return Leftover(path, "a build's product")
        if path.endswith(" "):
            return Leftover(path, "a name that a patch can't hold")
        return None

    def is_extra(self, path: str) -> bool:
        """Whether the change to a file may go to make room."""
        if is_lock_or_log(path):
            return True
        if not self.is_new(path):
            return False
        if not is_code(path):
            return True
        return any(
            place in self._output_folders or _OUTPUT_FOLDER.fullmatch(name)
            for place, name in self._new_places(path)
        )

    def by_size(self, sizes: Mapping[str, int]) -> dict[str, Leftover]:
        """The extras that must go for the others to fit, given the size of each change.

        Large files go first, and then those of the fullest folders, so that a small file which
        the code reads outlasts a folder of output.
        """
        extras = [path for path in sizes if self.is_extra(path)]
        folder_sizes: Counter[str] = Counter()
        for path in extras:
            if sizes[path] <= _SMALL_BYTES:
                folder_sizes[self._new_folder(path)] += sizes[path]

        def weight(path: str) -> tuple[int, int, int, str]:
            folder_size = folder_sizes[self._new_folder(path)]
            return max(sizes[path], _SMALL_BYTES), folder_size, sizes[path], path

        total = sum(sizes[path] for path in extras)
        left_out = {}
        for path in sorted(extras, key=weight, reverse=True):
            if total <= MAX_EXTRA_BYTES:
                break
            total -= sizes[path]
            left_out[path] = Leftover(path, TOO_LARGE)
        return left_out

    def excess(self, sizes: Mapping[str, int]) -> str:
        """Why changes of these sizes are too large to grade, or "" if they are not."""
        code = [path for path in sizes if is_code(path) and not self.is_extra(path)]
        if sum(sizes[path] for path in code) > MAX_CODE_BYTES:
            return f"its changes to code are past the limit of {MAX_CODE_BYTES >> 20} MB"
        if sum(sizes.values()) > MAX_KEPT_BYTES:
            return f"its changes are past the limit of {MAX_KEPT_BYTES >> 20} MB"
        return ""

    def _new_places(self, path: str) -> list[tuple[str, str]]:
        """The path and name of the file and of its folders that are new, outermost first."""
        places = []
        place = ""
        for name in path.split("/"):
            place = f"{place}/{name}" if place else name
            if place not in self._snapshot_folders:
                places.append((place, name))
        return places

    def _new_folder(self, path: str) -> str:
        """The outermost new folder that holds the file, or else its own folder."""
        places = self._new_places(path)
        return places[0][0] if len(places) > 1 else os.path.dirname(path)

    def _find_environments(self, new: set[str]) -> None:
        """Note the parts of each environment. Its folder may hold sources too, as the root does."""
        folders = folders_of(new)
        prefixes = set()
        for path in new:
            prefix = path[: path.rfind("/") + 1]
            if path == f"{prefix}pyvenv.cfg" and {f"{prefix}bin", f"{prefix}Scripts"} & folders:
                prefixes.add(prefix)
            elif mark := _ENVIRONMENT_MARK.match(path):
                prefixes.add(mark[1])
                # For a lib/ that the snapshot has too.
                self._environment_parts[mark[0][:-1]] = mark[0][:-1]
        for prefix in prefixes:
            folder = prefix[:-1]
            is_own_folder = bool(folder) and folder not in self._snapshot_folders
            self._output_folders.add(folder)
            for part in _ENVIRONMENT_PARTS:
                self._environment_parts[prefix + part] = folder if is_own_folder else prefix + part


def is_code(path: str) -> bool:
    return bool(_CODE.search(path))


def is_lock_or_log(path: str) -> bool:
    return bool(_LOCK_OR_LOG.search(path))


def is_too_long(path: str) -> bool:
    """Whether a file system may not take the path."""
    encoded = os.fsencode(path)
    longest_part = max(len(part) for part in encoded.split(b"/"))
    return len(encoded) > MAX_PATH_BYTES or longest_part > MAX_NAME_BYTES


def folders_of(paths: Iterable[str]) -> set[str]:
    """Every folder that holds one of `paths`, at any depth."""
    parents = {path.rpartition("/")[0] for path in paths}
    folders = set(parents)
    for folder in parents:
        while folder := folder.rpartition("/")[0]:
            folders.add(folder)
    return folders


def describe(leftovers: Iterable[Leftover]) -> list[str]:
    """A phrase for each place, such as "env (a virtual environment)"."""
    phrases = []
    for place, reason in sorted(set(leftovers)):
        shown = place if len(place) <= _SHOWN_CHARACTERS else f"{place[:60]}..."
        phrases.append(f"{shown} ({reason})")
    return phrases
