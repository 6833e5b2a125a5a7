"""A snapshot as the files of a one-commit git repository, and changes to it as a clean patch."""

import hashlib
import os
import struct
from collections.abc import Mapping
from pathlib import Path

from .. import cache
from ..harness.edits import LITTER, UNTOUCHED
from ..harness.job import EXECUTABLE, File, Files
from ..task.repository import isolated_git
from ..task.snapshot import Snapshot
from .scripts import render

Tree = Mapping[str, File]
# A file as git's index has it: its mode, its size and its object's hash.
Listing = dict[str, tuple[int, int, bytes]]

_COMMIT = f"committer swe-tasks <swe-tasks@localhost> {UNTOUCHED} +0000\ndata 9\nSnapshot\n"
# An image's layers keep a file's time and size, but not its inode, so git must go by those.
_CONFIGURATION = """\
[core]
\trepositoryformatversion = 0
\tfilemode = true
\tautocrlf = false
\tcheckStat = minimal
\ttrustctime = false
"""
_EXCLUDED = [*sorted(LITTER), "/.nox/", "/.tox/", "/.venv/", "/venv/"]
_VERBATIM = "* -text -eol -filter -ident -working-tree-encoding\n"


def listing(tree: Tree) -> Listing:
    blobs = ((path, file.mode, file.data) for path, file in tree.items())
    return {
        path: (mode, len(data), hashlib.sha1(b"blob %d\0%b" % (len(data), data)).digest())
        for path, mode, data in blobs
    }


def pack(tree: Tree, folder: Path) -> dict[str, File]:
    """Store the contents of `tree` in a repository at `folder`, and return its files of objects."""
    _import(folder, _blobs(tree))
    return _objects(folder)


def git_files(tree: Tree, below: Listing | None = None, packed: Path | None = None) -> Tree:
    """All of `.git` for `tree`. It may lie over files that `pack` has stored in `packed`."""
    entries = {**(below or {}), **listing(tree)}
    with cache.scratch() as folder:
        _import(folder, [*_blobs(tree), _commit("main", entries)], packed)
        head = (folder / ".git/refs/heads/main").read_text()
        files = {
            "HEAD": "ref: refs/heads/main\n",
            "refs/heads/main": head,
            "config": _CONFIGURATION,
            "info/attributes": _VERBATIM,
            "info/exclude": "".join(f"{pattern}\n" for pattern in _EXCLUDED),
        }
        return {
            **_objects(folder),
            **{f".git/{name}": File.of(text) for name, text in files.items()},
            ".git/index": File.of(_index(entries)),
            ".git/diff": File.of(render("diff"), EXECUTABLE),
        }


def clean_patch(snapshot: Snapshot, changes: Files) -> str:
    """`changes` as `git apply` takes them, however the task's own patch was saved."""
    before = {path: file for path in changes if (file := snapshot.get(path))}
    after = {path: file for path, file in changes.items() if file}
    commits = [_commit("before", listing(before)), _commit("after", listing(after))]
    with cache.scratch() as folder:
        _import(folder, [*_blobs(before), *_blobs(after), *commits])

        def diff() -> bytes:
            options = ("--binary", "--no-renames", "--full-index", "--output=patch")
            isolated_git(folder).diff(*options, "before", "after")
            return (folder / "patch").read_bytes()

        try:
            return diff().decode()
        except UnicodeDecodeError:  # JSON can hold other encodings only as binary data
            (folder / ".gitattributes").write_text("* binary\n")
            return diff().decode()


def _blobs(tree: Tree) -> list[bytes]:
    contents = (tree[path].data for path in sorted(tree))
    return [b"blob\ndata %d\n%b\n" % (len(data), data) for data in contents]


def _commit(branch: str, entries: Listing) -> bytes:
    lines = [f"commit refs/heads/{branch}\n{_COMMIT}".encode()]
    for path, (mode, _, blob) in entries.items():
        name = os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"')
        lines.append(b'M %o %b "%b"\n' % (mode, blob.hex().encode(), name.replace(b"\n", b"\\n")))
    return b"".join(lines)


def _import(folder: Path, stream: list[bytes], packed: Path | None = None) -> None:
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
    packs = sorted(folder.glob(".git/objects/pack/*"))
    return {path.relative_to(folder).as_posix(): File.of(path.read_bytes()) for path in packs}


def _index(entries: Listing) -> bytes:
    """Version 2 of git's index. git itself would need the files on disk to write their times."""
    rows = [struct.pack(">4sLL", b"DIRC", 2, len(entries))]
    for name, (mode, size, blob) in sorted((os.fsencode(p), e) for p, e in entries.items()):
        facts = struct.pack(">8xL12xL8xL20sH", UNTOUCHED, mode, size, blob, min(len(name), 0xFFF))
        rows.append(facts + name + bytes(8 - (len(facts) + len(name)) % 8))
    body = b"".join(rows)
    return body + hashlib.sha1(body).digest()
