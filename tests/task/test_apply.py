"""Patches apply as git applies them, and as people save them."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import Executable, Link, diff, git, write_files
from swe_tasks.errors import PatchError
from swe_tasks.harness.contract.files import EXECUTABLE, REGULAR, SYMLINK, File
from swe_tasks.task.apply import apply_patch, without_protected
from swe_tasks.task.patch import parse_patch
from swe_tasks.task.snapshot import Snapshot

TEXT = b"".join(b"line %d\n" % number for number in range(20))
EDITED = TEXT.replace(b"line 9\n", b"line 9\nnew\n")
PATCH = diff({"a.py": TEXT}, {"a.py": EDITED})


def files(contents):
    modes = {Link: SYMLINK, Executable: EXECUTABLE}
    return {
        path: None if content is None else File.of(content, modes.get(type(content), REGULAR))
        for path, content in contents.items()
    }


def apply(patch, before):
    return apply_patch(parse_patch(patch, "code.patch"), Snapshot(None, files(before)))


@pytest.mark.parametrize(
    ("before", "changes"),
    [
        ({"a.py": TEXT}, {"a.py": None, "b c/d é.py": EDITED}),
        ({"a.py": TEXT, "empty": b""}, {"a.py": None, "empty": None, "other/empty": b"x"}),
        ({"run": "x\n"}, {"run": Executable("x\n"), "pkg/__init__.py": b""}),
        ({"a b.bin": bytes(range(256))}, {"a b.bin": bytes(range(200)), "new.bin": b"\0\1"}),
        ({"old.bin": b"\0\1"}, {"old.bin": None}),
        ({'q"uote\t.txt': b"a"}, {'q"uote\t.txt': b"a\n\xff"}),
        ({"a": TEXT, "b": b"x\n"}, {"b": Link("a")}),
        ({"a": b"x\r\ny\r\n"}, {"a": b"x\ny\n"}),
        ({"a": b"-- a\n++ b\n"}, {"a": b"++ c\n-- \n"}),
    ],
)
def test_what_git_writes_is_applied(before, changes):
    assert apply(diff(before, changes), before) == files(changes)


def test_a_copy_is_made_from_the_file_before_its_own_change():
    changes = {"a.py": EDITED, "b.py": TEXT + b"end\n"}
    assert apply(diff({"a.py": TEXT}, changes, "-C"), {"a.py": TEXT}) == files(changes)


@pytest.mark.parametrize(
    ("old", "new", "changes", "dropped"),
    [
        ("tests/a.py", "b.py", {"b.py": EDITED}, ["tests/a.py"]),
        ("a.py", "tests/b.py", {"a.py": None}, ["tests/b.py"]),
        ("tests/a.py", "tests/b.py", {}, ["tests/a.py", "tests/b.py"]),
    ],
)
def test_a_rename_takes_effect_on_its_unprotected_side(old, new, changes, dropped):
    patch = parse_patch(diff({old: TEXT}, {old: None, new: EDITED}), "patch")
    allowed, named = without_protected(patch, ())
    assert apply_patch(allowed, Snapshot(None, files({old: TEXT}))) == files(changes)
    assert named == dropped


def test_a_swap_with_a_protected_file_changes_the_other():
    before = {"tests/a": TEXT, "z": EDITED}
    rename = b"diff --git a/%b b/%b\nrename from %b\nrename to %b\n"
    swap = rename % ((b"tests/a", b"z") * 2) + rename % ((b"z", b"tests/a") * 2)
    allowed, _ = without_protected(parse_patch(swap, "patch"), ())
    assert apply_patch(allowed, Snapshot(None, files(before))) == files({"z": TEXT})


LINES = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\n", b"\n"]), max_size=25).map(b"".join)


@pytest.mark.slow
@given(LINES, LINES, LINES, LINES)
def test_a_patch_fits_another_file_exactly_when_git_says_so(start, old, new, extra):
    before, after = start + b"x\n" * 3 + old, start + b"x\n" * 3 + new
    patch, target = diff({"f": before}, {"f": after}), extra + before
    with tempfile.TemporaryDirectory() as folder:
        write_files(folder, {"f": target, "patch": patch})
        git(folder, "apply", "patch", check=False)
        expected = Path(folder, "f").read_bytes()
    try:
        ours = apply(patch, {"f": target}).get("f", File.of(target)).data
    except PatchError:
        ours = target
    assert ours == expected


@pytest.mark.parametrize("target_ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    "patch",
    [
        PATCH,
        PATCH.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + PATCH.removesuffix(b"\n"),
        b"From 1 Mon\nSubject: x\n\n- a list\n---\n a.py | 1 +\n\n" + PATCH + b"-- \n2.39.0\n\n",
        b"\n\n" + PATCH + b"\n\n",
        PATCH[PATCH.index(b"--- a") :],
        diff({"a.py": TEXT.replace(b"\n", b"\r\n")}, {"a.py": EDITED.replace(b"\n", b"\r\n")}),
    ],
    ids=["clean", "CRLF", "BOM", "mail", "blank lines", "plain", "of a CRLF file"],
)
def test_each_section_takes_its_targets_line_endings(patch, target_ending):
    result = apply(patch, {"a.py": TEXT.replace(b"\n", target_ending)})
    assert result == files({"a.py": EDITED.replace(b"\n", target_ending)})


HUNK = PATCH[PATCH.index(b"@@") :]
TIME = b"2024-01-02 03:04:05.000000000 +0100"
REMOVAL, ADDITION = b"@@ -1 +0,0 @@\n-x\n", b"@@ -0,0 +1 @@\n+x\n"


@pytest.mark.parametrize(
    ("old", "new", "hunk", "changes"),
    [
        (b"a/d/a.py", b"b/d/a.py.new", HUNK, {"d/a.py": EDITED}),
        (b"a/d/a.py.orig", b"b/d/a.py", HUNK, {"d/a.py": EDITED}),
        (b"a/d//a.py", b"b/d//a.py", HUNK, {"d/a.py": EDITED}),
        (b"a/d/a.py " + TIME, b"b/d/a.py    " + TIME, HUNK, {"d/a.py": EDITED}),
        (b"a/d/a.py 2024-01-02", b"b/d/a.py 24-01-02 03:04:05", HUNK, {"d/a.py": EDITED}),
        (b"/dev/null " + TIME, b"b/n m " + TIME, ADDITION, {"n m": b"x\n"}),
        (b"/dev/null", b"b/log 2024-01-02\t" + TIME, ADDITION, {"log 2024-01-02": b"x\n"}),
        (b"a/n\t1970-01-01 00:00:00 +0000", b"b/n\t" + TIME, ADDITION, {"n": b"x\n"}),
        (b"a/x\t" + TIME, b"b/x\t1970-01-01 00:00:00.000000000 +0000", REMOVAL, {"x": None}),
        (b"a/x\t" + TIME, b"b/x\t1969-12-31 16:00:00 -0800", REMOVAL, {"x": None}),
        (b"a/x\t" + TIME, b"b/x\t1970-01-01 05:30:00 +05:30", REMOVAL, {"x": None}),
        (b"a/x\t" + TIME, b"b/x\t1970-01-01 00:00:00 +0100", REMOVAL, {"x": b""}),
        (b"a/x\t" + TIME, b"b/x\t" + TIME, REMOVAL, {"x": b""}),
    ],
)
def test_a_plain_diff_names_the_file_that_git_takes(old, new, hunk, changes, tmp_path):
    before, patch = {"d/a.py": TEXT, "x": b"x\n"}, b"--- %b\n+++ %b\n%b" % (old, new, hunk)
    assert apply(patch, before) == files(changes)
    write_files(tmp_path, before | {"patch": patch})
    git(tmp_path, "apply", "patch")
    for path, content in changes.items():
        assert ((tmp_path / path).read_bytes() if (tmp_path / path).exists() else None) == content


@pytest.mark.parametrize("trailer", [b"-- \nGitLab\n\n", b"--\nlibgit2 1.7.2\n\n", b"-- \n"])
def test_a_mails_signature_is_passed_over(trailer):
    assert apply(PATCH + trailer, {"a.py": TEXT}) == files({"a.py": EDITED})


@pytest.mark.parametrize(
    "rest", [b"--\n", b"-- \n+x\n", b"-- \n\n x\n", b"-- \n" + HUNK, b"-- \n" + PATCH]
)
def test_a_removed_dash_past_the_count_is_no_signature(rest):
    with pytest.raises(PatchError, match=r"code\.patch:5: the hunk header counts"):
        apply(PATCH + rest, {"a.py": TEXT})


def test_an_offset_is_allowed():
    assert apply(PATCH, {"a.py": b"more\n" + TEXT}) == files({"a.py": b"more\n" + EDITED})


@pytest.mark.parametrize("order", [1, -1])
def test_each_hunk_takes_the_place_nearest_to_its_line_by_then(order):
    hunks = [b"@@ -2,2 +2,6 @@\n a\n+1\n+1\n+1\n+1\n b\n", b"@@ -6,2 +9,3 @@\n a\n+2\n b\n"]
    patch = b"--- a/f\n+++ b/f\n" + b"".join(hunks[::order])
    expected = b"xa1111baba2babx" if order == 1 else b"xa1111bababa2bx"
    result = apply(patch, {"f": b"x\n" + b"a\nb\n" * 4 + b"x\n"})
    assert result["f"].data.replace(b"\n", b"") == expected


@pytest.mark.parametrize(
    ("patch", "before", "message"),
    [
        (PATCH, EDITED, "code.patch:5: hunk 1 of a.py is already in the snapshot"),
        (diff({"a.py": EDITED}, {"a.py": TEXT}), TEXT, "hunk 1 of a.py is already .* reversed"),
        (PATCH, TEXT.replace(b"line 7", b"fuzz"), "hunk 1 of a.py does not match"),
        (
            PATCH.replace(b"+8,7", b"+8,9"),
            TEXT,
            "code.patch:5: .* 6 old and 9 new lines, but 6 and 7",
        ),
        (PATCH.replace(b"+8,7", b"+8," + b"9" * 5000), TEXT, "code.patch:5: .* no usable line"),
        (PATCH + b"+lost\n", TEXT, "code.patch:5: the hunk header counts"),
        (PATCH.replace(b"a.py", b"b.py"), TEXT, "b.py is not in the snapshot"),
        (diff({}, {"a.py": b"x\n"}), TEXT, "creates a.py, which already exists"),
        (diff({}, {"a.py/b": b"x\n"}), TEXT, "both a folder and a file"),
        (b"diff --git a/x b/x\nBinary files a/x and b/x differ\n", TEXT, "--binary"),
        (PATCH.decode().encode("utf-16"), TEXT, "UTF-16"),
        (PATCH + b"\n" * (10 << 20), TEXT, "limit of 10 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_does_not_fit_is_refused_with_its_place(patch, before, message):
    with pytest.raises(PatchError, match=message):
        apply(patch, {"a.py": before})


@pytest.mark.parametrize("path", [b"b/../x", b"/tmp/x", b"../x", b"b/a/../../x"])
def test_a_path_out_of_the_tree_is_refused(path):
    with pytest.raises(PatchError, match="leads out of the tree"):
        apply(b"--- /dev/null\n+++ %s\n@@ -0,0 +1 @@\n+x\n" % path, {})


@pytest.mark.parametrize("path", [b"b/./x", b"b/a/../x", b"b/.GIT/hooks/x", b"b/x/", b"b/x\0y"])
def test_a_path_inside_the_tree_that_git_forbids_is_refused_as_such(path):
    with pytest.raises(PatchError, match="git allows no part"):
        apply(b"--- /dev/null\n+++ %s\n@@ -0,0 +1 @@\n+x\n" % path, {})


@pytest.mark.parametrize(
    "links", [{"a": "/etc"}, {"d/a": "../.."}, {"a": ".", "b": "a/.."}, {"a": "b", "b": "a"}]
)
def test_a_link_out_of_the_tree_is_refused(links):
    with pytest.raises(PatchError, match="leads out of the tree"):
        apply(diff({}, {path: Link(target) for path, target in links.items()}), {})


@pytest.mark.slow
@given(st.integers(0, len(PATCH)), st.integers(0, 12), st.binary(max_size=4))
def test_a_damaged_patch_is_applied_or_refused_but_never_a_crash(at, length, noise):
    try:
        changes = apply(PATCH[:at] + noise + PATCH[at + length :], {"a.py": TEXT})
    except PatchError as error:
        assert str(error).startswith("code.patch")
    else:
        assert set(changes) <= {"a.py"}


@pytest.mark.parametrize("path", [b"n" * 256, b"d/" * 600 + b"x"])
def test_a_path_that_no_file_system_takes_is_refused(path):
    with pytest.raises(PatchError, match="too long"):
        parse_patch(b"--- /dev/null\n+++ b/%b\n@@ -0,0 +1 @@\n+x\n" % path, "patch")
