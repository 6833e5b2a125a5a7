"""Apply a patch to a snapshot in memory: which files it creates, changes, moves and deletes.

No path that a patch names ever reaches the file system here. `apply_hunks.py` changes the text.
"""

import stat
from collections.abc import Collection
from dataclasses import replace

from swe_tasks.cache import scratch
from swe_tasks.errors import PatchError
from swe_tasks.harness.contract.files import EXECUTABLE, REGULAR, SYMLINK, File, Files
from swe_tasks.harness.policy.protected_files import is_protected

from .apply_hunks import apply_hunks
from .patch import Patch, Section
from .snapshot import Snapshot

_REGENERATE = "Regenerate the patch against the snapshot."


def without_protected(
    patch: Patch, test_files: Collection[str], source_paths: Collection[str] = ()
) -> tuple[Patch, list[str]]:
    """The patch without its changes to protected files, and the paths of those.

    A rename with one protected side still takes effect on the other.
    """
    moved_away: list[Section] = []
    kept: list[Section] = []
    dropped: list[str] = []
    for section in patch.sections:
        protected = [path for path in section.paths if is_protected(path, test_files, source_paths)]
        dropped += protected
        if not protected:
            kept.append(section)
        elif section.new and section.new not in protected:
            kept.append(replace(section, is_copy=True))  # the protected source stays
        elif section.old in section.paths and section.old not in protected:
            moved_away.append(Section(section.line, section.old, is_moved_away=True))
    # Those come first, as any other section may put a new file in their place.
    return replace(patch, sections=moved_away + kept), dropped


def apply_patch(patch: Patch, snapshot: Snapshot) -> Files:
    """The files that differ from the snapshot's afterwards. Raises `PatchError` on a misfit."""
    tree = PatchedTree(patch, snapshot)
    for section in patch.sections:
        tree.apply(section)
    changes = {path: file for path, file in tree.changes.items() if file != snapshot.get(path)}
    if conflict := snapshot.conflict(changes):
        raise PatchError(conflict.cause, conflict.remedy, file=patch.name)
    return changes


class PatchedTree:
    """A snapshot with the sections of a patch that have been applied so far."""

    def __init__(self, patch: Patch, snapshot: Snapshot) -> None:
        self.changes: Files = {}
        self._patch_name = patch.name
        self._snapshot = snapshot
        self._written: set[str] = set()
        # The files that any section renames or deletes, also one that is yet to come.
        self._vacated = {
            section.old
            for section in patch.sections
            if section.old != section.new and not section.is_copy
        }

    def apply(self, section: Section) -> None:
        if section.fault:
            raise section.fault
        old_file = self.old_file(section)
        if section.new and section.new != section.old and self._is_taken(section.new):
            raise self._error(section, f"it creates {section.new}, which already exists")
        if section.binary:
            data = _apply_binary(section, old_file.data, self._patch_name)
        else:
            data = apply_hunks(section, old_file.data, self._patch_name)
        if section.new:
            self._write(section, section.new, data, section.mode or old_file.mode)
        else:
            self._delete(section, data)

    def _write(self, section: Section, path: str, data: bytes, mode: int) -> None:
        # A rename removes its source, unless an earlier section has put another file there.
        if section.old and not section.is_copy and section.old not in self._written:
            self.changes[section.old] = None
        self.changes[path] = File.of(data, _git_mode(mode))
        self._written.add(path)

    def _delete(self, section: Section, remaining_data: bytes) -> None:
        if remaining_data and not section.is_moved_away:
            cause = f"it deletes {section.old}, which holds more than the patch shows"
            raise self._error(section, cause)
        if section.old and not section.is_copy:
            self.changes[section.old] = None

    def current(self, path: str) -> File | None:
        """The file at `path` by now."""
        return self.changes[path] if path in self.changes else self._snapshot.get(path)

    def _is_taken(self, path: str) -> bool:
        """Whether a file is in the way. One that a later section moves away is not."""
        if not self.current(path):
            return False
        return path in self._written or path not in self._vacated

    def old_file(self, section: Section) -> File:
        """The file that the section starts from. A new file starts empty."""
        if section.old is None:
            return File.of(b"")
        if section.new in (None, section.old):
            file = self.current(section.old)
        else:
            # The source of a rename or copy is the file as it was before the whole patch.
            file = self._snapshot.get(section.old) or self.current(section.old)
        if file:
            return file
        if section.new == section.old and [hunk.old_start for hunk in section.hunks] == [0]:
            return File.of(b"")  # `diff -N` writes a new file like this
        remedy = self._remedy_for_missing(section.old)
        raise self._error(section, f"{section.old} is not in the snapshot", remedy)

    def _remedy_for_missing(self, missing: str) -> str:
        deeper = [path for path in self._snapshot.paths if path.endswith(f"/{missing}")]
        if not deeper:
            return "Check the path, or add the file to base/."
        return f"If it means {min(deeper)}, write it from the root, with git's a/ and b/ prefixes."

    def _error(self, section: Section, cause: str, remedy: str = _REGENERATE) -> PatchError:
        return PatchError(cause, remedy, file=self._patch_name, line=section.line)


def _git_mode(mode: int) -> int:
    """The one of git's three modes that `mode` stands for."""
    if stat.S_ISLNK(mode):
        return SYMLINK
    return EXECUTABLE if mode & stat.S_IXUSR else REGULAR


def _apply_binary(section: Section, data: bytes, patch_name: str) -> bytes:
    """`data` after a binary change. git decodes it, on a scratch file with a name of our own."""
    from .git import GitCommandError, isolated_git  # slow to import, and rarely needed

    header = b"diff --git a/file b/file\n"
    if not section.old:
        header += b"new file mode 100644\n"
    elif not section.new:
        header += b"deleted file mode 100644\n"
    with scratch() as folder:
        if section.old:
            (folder / "file").write_bytes(data)
        (folder / "patch").write_bytes(header + section.binary)
        try:
            isolated_git(folder).apply("patch")
        except GitCommandError:
            raise PatchError(
                f"the binary change to {section.path} does not fit the snapshot",
                "Regenerate the patch with git diff --binary.",
                file=patch_name,
                line=section.line,
            ) from None
        return (folder / "file").read_bytes() if section.new else b""
