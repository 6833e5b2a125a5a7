import os
import shutil
from zipfile import ZipFile, ZipInfo

import pytest

from support import write_files
from swe_tasks.harness.contract.files import EXECUTABLE, SYMLINK, File
from swe_tasks.harness.workspace.tree_sync import (
    Link,
    Packed,
    Patched,
    TreeSync,
    copies,
    put_entry,
    scan,
)

SPEC = {"a.txt": File.of("a"), "src/deep/b.txt": File.of("b"), "empty": None}
FRESH = {"a.txt": "a", "src": None, "src/deep": None, "src/deep/b.txt": "b", "empty": None}


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"


@pytest.fixture
def tree(root):
    synced = TreeSync(root)
    synced.sync(SPEC)
    return synced


def contents(folder):
    """The text of each file under `folder`, and None for each folder."""
    return {
        str(path.relative_to(folder)): None if path.is_dir() else path.read_text()
        for path in folder.rglob("*")
    }


def replace_file_with_folder(root):
    (root / "a.txt").unlink()
    write_files(root, {"a.txt/inner": ""})


def replace_folder_with_file(root):
    shutil.rmtree(root / "src")
    (root / "src").write_text("")


DAMAGE = {
    "an edit of the same size": lambda root: (root / "a.txt").write_text("z"),
    "a deletion": lambda root: (root / "src/deep/b.txt").unlink(),
    "new files": lambda root: write_files(root, {"empty/new": "", "other/deep/new": ""}),
    "a file's mode": lambda root: (root / "a.txt").chmod(0o400),
    "a folder's mode": lambda root: (root / "src").chmod(0o500),
    "a folder in a file's place": replace_file_with_folder,
    "a file in a folder's place": replace_folder_with_file,
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_it_undoes(tree, root, damage):
    modes = {path: stamp[0] for path, stamp in scan(tree.root).items()}
    damage(root)
    tree.sync(SPEC)
    assert contents(root) == FRESH
    assert {path: stamp[0] for path, stamp in scan(tree.root).items()} == modes


def test_it_rewrites_only_what_differs(tree, root):
    with (root / "src/deep/b.txt").open() as untouched:
        tree.sync({"a.txt": File.of("new"), "src/deep/b.txt": File.of("b")})
        assert os.fstat(untouched.fileno()).st_nlink == 1
    assert contents(root) == {"a.txt": "new", "src": None, "src/deep": None, "src/deep/b.txt": "b"}


def test_a_link_in_a_folders_place_is_not_followed(tree, root, tmp_path):
    write_files(tmp_path / "elsewhere", {"mine": "kept"})
    shutil.rmtree(root / "src")
    (root / "src").symlink_to(tmp_path / "elsewhere")
    tree.sync(SPEC)
    assert (contents(root), contents(tmp_path / "elsewhere")) == (FRESH, {"mine": "kept"})


def test_it_writes_each_kind_of_entry(tree, root, tmp_path):
    member = ZipInfo("tool")
    member.external_attr = EXECUTABLE << 16
    with ZipFile(tmp_path / "origin.zip", "w") as archive:
        archive.writestr(member, "packed")
    write_files(tmp_path / "site", {"package/module.py": "copied"})

    with ZipFile(tmp_path / "origin.zip") as archive:
        spec = {
            "tool": Packed(archive, "tool"),
            "relative": File.of("tool", SYMLINK),
            "absolute": Link(str(tmp_path / "site")),
            **copies(str(tmp_path / "site"), "copy"),
        }
        tree.sync(spec)

    assert (root / "tool").read_text() == "packed"
    assert os.access(root / "tool", os.X_OK)
    assert os.readlink(root / "relative") == "tool"
    assert os.readlink(root / "absolute") == str(tmp_path / "site")
    assert contents(root / "copy") == {"package": None, "package/module.py": "copied"}


def test_make_would_see_binaries_as_oldest_and_patched_files_as_newest(tree, root):
    tree.sync({"a.o": File.of(b"\0"), "a.c": File.of(""), "a.h": Patched(File.of(b"\0"))})
    binary, source, patched = (os.path.getmtime(root / name) for name in ("a.o", "a.c", "a.h"))
    assert binary < source < patched


def test_what_a_build_leaves_can_be_had_again(tree, root, tmp_path):
    write_files(root, {"a.txt": "renewed", "out/lib": "built", "src/deep/b.txt": None})
    left = contents(root)

    built = tree.capture(SPEC, keep=tmp_path / "keep")
    tree.sync(built)
    (root / "out/lib").write_text("spoiled by a test")
    tree.sync(built)

    assert contents(root) == left


def test_an_entry_under_a_linked_folder_leaves_its_target_alone(tree, root, tmp_path):
    installed = {"a.py": "a", "gone.py": "gone", "sub/b.py": "b"}
    write_files(tmp_path / "site", installed)
    spec = {"package": Link(str(tmp_path / "site"))}

    put_entry(spec, "package/sub/b.py", File.of("patched"))
    put_entry(spec, "package/gone.py", None)
    tree.sync(spec)

    assert contents(root / "package") == {"a.py": "a", "sub": None, "sub/b.py": "patched"}
    assert contents(tmp_path / "site") == {**installed, "sub": None}
