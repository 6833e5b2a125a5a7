"""Apply a patch to a snapshot in memory, by git's rules: offsets are allowed, and fuzz is not.

No path that a patch names ever reaches the file system here.
"""

import stat
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from ..cache import scratch
from ..errors import PatchError
from ..harness.job import EXECUTABLE, REGULAR, SYMLINK, File, Files
from ..harness.protect import is_protected
from .patch import Hunk, Patch, Section
from .snapshot import Snapshot


def without_protected(patch: Patch, test_files: Collection[str]) -> tuple[Patch, list[str]]:
    """The patch without its changes to protected files, and the paths of those.

    A rename with one protected side still takes effect on the other.
    """
    kept: list[Section] = []
    dropped: list[str] = []
    for section in patch.sections:
        protected = [path for path in section.paths if is_protected(path, test_files)]
        dropped += protected
        if not protected:
            kept.append(section)
        elif section.new and section.new not in protected:
            kept.append(replace(section, is_copy=True))
        elif section.old in section.paths and section.old not in protected:
            # First, as any other section may put a new file in its place.
            kept.insert(0, Section(section.line, section.old, is_moved_away=True))
    return replace(patch, sections=kept), dropped


def apply_patch(patch: Patch, snapshot: Snapshot) -> Files:
    """The files that differ afterwards."""
    changes: Files = {}
    # A rename may take the place of a file that a later section moves away.
    moved = {s.old for s in patch.sections if s.old != s.new and not s.is_copy}
    written: set[str] = set()
    for section in patch.sections:
        if section.fault:
            raise PatchError(section.fault)
        where = f"{patch.name}:{section.line}"
        old = _old_file(section, snapshot, changes, where)
        if section.new and section.new != section.old:
            taken = changes.get(section.new, snapshot.get(section.new))
            if taken and (section.new not in moved or section.new in written):
                raise PatchError(
                    f"{where}: it creates {section.new}, which already exists. "
                    "Regenerate the patch against the snapshot."
                )
        if section.binary:
            data = _apply_binary(section, old.data, where)
        else:
            data = _apply_hunks(section, old.data, patch.name)
        if section.old and not section.is_copy and (section.old not in written or not section.new):
            changes[section.old] = None
        if section.new:
            changes[section.new] = File.of(data, _git_mode(section.mode or old.mode))
            written.add(section.new)
        elif data and not section.is_moved_away:
            raise PatchError(
                f"{where}: it deletes {section.old}, which holds more than the patch shows. "
                "Regenerate the patch against the snapshot."
            )
    changes = {path: file for path, file in changes.items() if file != snapshot.get(path)}
    if problem := snapshot.conflict(changes):
        raise PatchError(f"{patch.name}: {problem}")
    return changes


def _old_file(section: Section, snapshot: Snapshot, changes: Files, where: str) -> File:
    if section.old is None:
        return File.of(b"")
    original = snapshot.get(section.old)
    current = changes.get(section.old, original)
    # The source of a rename or copy is the file as it was before the whole patch.
    old = (original or current) if section.new not in (None, section.old) else current
    if old:
        return old
    if section.new == section.old and [hunk.old_start for hunk in section.hunks] == [0]:
        return File.of(b"")  # `diff -N` writes a new file like this
    remedy = "Check the path, or add the file to base/."
    for path in sorted(path for path in snapshot.paths if path.endswith(f"/{section.old}"))[:1]:
        remedy = f"If it means {path}, write it from the root, with git's a/ and b/ prefixes."
    raise PatchError(f"{where}: {section.old} is not in the snapshot. {remedy}")


def _git_mode(mode: int) -> int:
    return SYMLINK if stat.S_ISLNK(mode) else EXECUTABLE if mode & 0o100 else REGULAR


def _apply_hunks(section: Section, data: bytes, name: str) -> bytes:
    *whole, last = data.split(b"\n")
    lines = [line + b"\n" for line in whole] + ([last] if last else [])
    # None for a line that a hunk has already used: as in git, hunks don't overlap.
    keys: list[bytes | None] = list(map(_key, lines))
    for number, hunk in enumerate(section.hunks, 1):
        at = _locate(hunk, b"-", keys)
        if at is None:
            problem = (
                "is already in the snapshot: the patch is reversed, or has been applied"
                if hunk.side(b"+") and _locate(hunk, b"+", keys) is not None
                else f"does not match the snapshot near line {hunk.old_start}"
            )
            raise PatchError(
                f"{name}:{hunk.line}: hunk {number} of {section.path} {problem}. "
                "Regenerate the patch against the snapshot, with git diff."
            )
        end = at + len(hunk.side(b"-"))
        new = _rewrite(hunk, lines[at:end])
        lines[at:end], keys[at:end] = new, [None] * len(new)
    return b"".join(lines)


def _key(line: bytes) -> bytes:
    return line[:-2] + b"\n" if line.endswith(b"\r\n") else line


def _locate(hunk: Hunk, side: bytes, keys: list[bytes | None]) -> int | None:
    wanted = list(map(_key, hunk.side(side)))
    last, expected = len(keys) - len(wanted), max(hunk.new_start - 1, 0)
    at_start, at_end = hunk.old_start <= 1, not hunk.lines or hunk.lines[-1][:1] != b" "
    if at_start or at_end:
        places = [0 if at_start else last] if last == 0 or at_start != at_end else []
    else:
        places = [at for at in range(last + 1) if keys[at] == wanted[0]]
        places.sort(key=lambda at: (abs(at - expected), -at))
    return next((at for at in places if at >= 0 and keys[at : at + len(wanted)] == wanted), None)


def _rewrite(hunk: Hunk, old: list[bytes]) -> list[bytes]:
    """The hunk's new lines. Where its line endings aren't the file's, they become the file's."""
    if old == hunk.side(b"-"):
        return hunk.side(b"+")
    endings = Counter(b"\r\n" if line.endswith(b"\r\n") else b"\n" for line in old if b"\n" in line)
    ending, remaining, new = endings.most_common(1)[0][0], iter(old), []
    for line in hunk.lines:
        if line.startswith(b"+"):
            new.append(_key(line[1:]).replace(b"\n", ending))
        elif (kept := next(remaining)) and line.startswith(b" "):
            new.append(kept)
    return new


def _apply_binary(section: Section, data: bytes, where: str) -> bytes:
    from .repository import GitCommandError, isolated_git  # slow to import, and rarely needed

    with scratch() as folder:
        header = b"diff --git a/file b/file\n"
        if section.old:
            (folder / "file").write_bytes(data)
        if not (section.old and section.new):
            header += b"deleted file mode 100644\n" if section.old else b"new file mode 100644\n"
        (folder / "patch").write_bytes(header + section.binary)
        try:
            isolated_git(folder).apply("patch")
        except GitCommandError:
            raise PatchError(
                f"{where}: the binary change to {section.path} does not fit the snapshot. "
                "Regenerate the patch with git diff --binary."
            ) from None
        return (folder / "file").read_bytes() if section.new else b""
