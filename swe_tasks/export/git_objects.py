"""A snapshot as the files of a one-commit git repository, and changes to it as a clean patch."""

import hashlib
import os
import struct
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from swe_tasks import cache
from swe_tasks.harness.contract.files import EXECUTABLE, File, Files
from swe_tasks.harness.contract.paths import CHECKOUT_MTIME, IGNORED_NAMES
from swe_tasks.task.git import isolated_git
from swe_tasks.task.snapshot import Snapshot

from .scripts import render


class IndexEntry(NamedTuple):
    """A file as git's index has it."""

    mode: int
    size: int
    blob_hash: bytes


Tree = Mapping[str, File]
Listing = dict[str, IndexEntry]

_COMMIT = f"committer swe-tasks <swe-tasks@localhost> {CHECKOUT_MTIME} +0000\ndata 9\nSnapshot\n"
# An image's layers keep a file's time and size, but not its inode, so git must go by those.
_CONFIGURATION = """\
[core]
\trepositoryformatversion = 0
\tfilemode = true
\tautocrlf = false
\tcheckStat = minimal
\ttrustctime = false
"""
_EXCLUDED = [*sorted(IGNORED_NAMES), "/.nox/", "/.tox/", "/.venv/", "/venv/"]
# What .git/diff imports, so that it leaves out the same files as the graders.
_MODULES_OF_DIFF = (
    "contract/limits.py",
    "contract/paths.py",
    "policy/leftovers.py",
    "policy/links.py",
)
_VERBATIM = "* -text -eol -filter -ident -working-tree-encoding\n"


def listing(tree: Tree) -> Listing:
    """The index entry of each file."""
    entries = {}
    for path, file in tree.items():
        data = file.data
        blob_hash = hashlib.sha1(b"blob %d\0%b" % (len(data), data)).digest()
        entries[path] = IndexEntry(file.mode, len(data), blob_hash)
    return entries


def pack(tree: Tree, folder: Path) -> dict[str, File]:
    """Store the contents of `tree` in a repository at `folder`, and return its files of objects."""
    _fast_import(folder, _blobs(tree))
    return _objects(folder)


def git_folder(tree: Tree, below: Listing | None = None, packed: Path | None = None) -> Tree:
    """All of `.git` for `tree`. It may lie over files that `pack` has stored in `packed`."""
    entries = {**(below or {}), **listing(tree)}
    with cache.scratch() as folder:
        _fast_import(folder, [*_blobs(tree), _commit("main", entries)], packed)
        head = (folder / ".git/refs/heads/main").read_text()
        files = {
            "HEAD": "ref: refs/heads/main\n",
            "refs/heads/main": head,
            "refs/swe-tasks/snapshot": head,  # for .git/diff, even after `git commit --amend`
            "config": _CONFIGURATION,
            "info/attributes": _VERBATIM,
            "info/exclude": "".join(f"{pattern}\n" for pattern in _EXCLUDED),
        }
        return {
            **_objects(folder),
            **{f".git/{name}": File.of(text) for name, text in files.items()},
            ".git/index": File.of(_index(entries)),
            **{f".git/swe_harness/{name}": _harness_file(name) for name in _MODULES_OF_DIFF},
            ".git/diff": File.of(render("diff"), EXECUTABLE),
        }


def clean_patch(snapshot: Snapshot, changes: Files) -> str:
    """`changes` as `git apply` takes them, however the task's own patch was saved."""
    before = {}
    for path in changes:
        old_file = snapshot.get(path)
        if old_file:
            before[path] = old_file
    after = {path: file for path, file in changes.items() if file}
    commits = [_commit("before", listing(before)), _commit("after", listing(after))]
    with cache.scratch() as folder:
        _fast_import(folder, [*_blobs(before), *_blobs(after), *commits])

        def diff() -> bytes:
            options = ("--binary", "--no-renames", "--full-index", "--output=patch")
            isolated_git(folder).diff(*options, "before", "after")
            return (folder / "patch").read_bytes()

        try:
            return diff().decode()
        except UnicodeDecodeError:  # JSON can hold other encodings only as binary data
            (folder / ".gitattributes").write_text("* binary\n")
            return diff().decode()


def _harness_file(name: str) -> File:
    return File.of((resources.files("swe_tasks") / "harness" / name).read_bytes())


def _blobs(tree: Tree) -> list[bytes]:
    """The commands of `git fast-import` that store each file's content."""
    contents = (tree[path].data for path in sorted(tree))
    return [b"blob\ndata %d\n%b\n" % (len(data), data) for data in contents]


def _commit(branch: str, entries: Listing) -> bytes:
    """The command of `git fast-import` that commits `entries` to a new branch."""
    lines = [f"commit refs/heads/{branch}\n{_COMMIT}".encode()]
    for path, entry in entries.items():
        quoted = os.fsencode(path).replace(b"\\", b"\\\\")
        quoted = quoted.replace(b'"', b'\\"').replace(b"\n", b"\\n")
        lines.append(b'M %o %b "%b"\n' % (entry.mode, entry.blob_hash.hex().encode(), quoted))
    return b"".join(lines)


def _fast_import(folder: Path, stream: list[bytes], packed: Path | None = None) -> None:
    """Make a repository in `folder` from `stream`, which may use the objects in `packed`."""
    git = isolated_git(folder)
    git.update_environment(GIT_DEFAULT_HASH="sha1", GIT_DEFAULT_REF_FORMAT="files")
    git.init("--template=")
    if packed:
        (folder / ".git/objects/info/alternates").write_text(f"{packed}/.git/objects\n")
    with (folder / "stream").open("w+b") as source:
        source.writelines(stream)
        source.seek(0)
        quick = ["fastimport.unpackLimit=0", "pack.compression=1"]
        git(c=quick).fast_import("--quiet", "--depth=0", istream=source)


def _objects(folder: Path) -> dict[str, File]:
    """The pack files of the repository in `folder`."""
    packs = sorted(folder.glob(".git/objects/pack/*"))
    return {path.relative_to(folder).as_posix(): File.of(path.read_bytes()) for path in packs}


def _index(entries: Listing) -> bytes:
    """The file `.git/index`, in version 2 of its format.

    git itself would need the files on disk to write their times.
    """
    rows = [struct.pack(">4sLL", b"DIRC", 2, len(entries))]
    for path in sorted(entries, key=os.fsencode):
        name = os.fsencode(path)
        mode, size, blob_hash = entries[path]
        name_length = min(len(name), 0xFFF)
        # The fields that are skipped stay zero: ctime, nanoseconds, device, inode and owner.
        header = struct.pack(">8xL12xL8xL20sH", CHECKOUT_MTIME, mode, size, blob_hash, name_length)
        padding = bytes(8 - (len(header) + len(name)) % 8)
        rows.append(header + name + padding)
    body = b"".join(rows)
    return body + hashlib.sha1(body).digest()
