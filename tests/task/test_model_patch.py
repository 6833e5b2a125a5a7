"""A model's patch is taken as agents leave it, and its code is never guessed at."""

import re

import pytest

from support import Link, diff
from swe_tasks.errors import PatchError
from swe_tasks.harness.contract.files import File
from swe_tasks.task.apply import apply_patch, without_protected
from swe_tasks.task.model_patch import read_model_patch
from swe_tasks.task.patch import parse_patch
from swe_tasks.task.snapshot import Snapshot

OLD = b"def mean(v):\n    return sum(v) / len(v)\n\n\ndef total(v):\n    return sum(v)\n"
NEW = OLD.replace(b"len(v)", b"max(len(v), 1)")
BASE = {"a.py": OLD, "uv.lock": b"a\n", "table.csv": b"a\n", "logo.png": b"\0a", "lib/b.py": b"b\n"}
FIX = diff(BASE, {"a.py": NEW})
SHORT_FIX = diff(BASE, {"a.py": NEW}, "-U2")  # it ends in two blank lines
FIXED = {"a.py": NEW}
HUGE = (b"x" * 999 + b"\n") * 11_000


def read(patch, base=BASE):
    """The files that the patch changes, and what the warning says."""
    snapshot = Snapshot(None, {path: File.of(data) for path, data in base.items()})
    kept, warnings = read_model_patch(patch, lambda: snapshot)
    changes = apply_patch(without_protected(kept, ())[0], snapshot)
    said = "".join(warning.message for warning in warnings)
    return {path: file and file.data for path, file in changes.items()}, said


def adds(path, text=b"x\n"):
    """A section for a new file, also one that git would not write."""
    lines = text.splitlines(keepends=True)
    header = b"--- /dev/null\n+++ b/%b\n@@ -0,0 +1,%d @@\n" % (path.encode(), len(lines))
    return header + b"".join(b"+" + line for line in lines)


def rewrites(path, text):
    lines = text.splitlines(keepends=True)
    header = f"--- a/{path}\n+++ b/{path}\n@@ -1 +1,{len(lines)} @@\n-a\n".encode()
    return header + b"".join(b"+" + line for line in lines)


def without_data(patch):
    """The patch as git writes it without --binary."""
    return re.sub(rb"GIT binary patch\n(.+\n|\n)+?(?=diff |\Z)", b"Binary files differ\n", patch)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OLD, NEW),
        (OLD.replace(b"\n\n\n", b"\n    \n\t\n"), NEW.replace(b"\n\n\n", b"\n    \n\t\n")),
        (OLD.replace(b"\n", b"\r\n"), NEW.replace(b"\n", b"\r\n")),
        (OLD, NEW.replace(b"1)", b"1)  ")),
        (b"a\nb\nc  \n\n", b"z\nb\nc  \n\n"),
        (b"a\nb\nc  \n", b"z\nb\nc  \n"),
        (b"a\nb  \n\n\nc\n", b"a\n\n\nc\n"),
        (b"a\n\n\nc\n", b"a\n\n\n\nc\n"),
    ],
)
@pytest.mark.parametrize("end", [b"", b"\n", b"\n```\n", b"\n\n- one thing\n+ another thing\n"])
def test_stripped_white_space_is_restored_from_the_file(old, new, end):
    patch = diff({"a.py": old}, {"a.py": new}, "-U2").rstrip() + end
    changes, _ = read(patch, {"a.py": old})
    assert changes["a.py"].replace(b"  \n", b"\n") == new.replace(b"  \n", b"\n")


def test_each_section_may_be_stripped_but_not_in_a_tasks_own_patch():
    patch = SHORT_FIX.rstrip() + b"\n" + adds("b.py")
    assert read(patch) == ({**FIXED, "b.py": b"x\n"}, "")
    with pytest.raises(PatchError, match="the hunk header counts"):
        parse_patch(patch, "code.patch")


@pytest.mark.parametrize("patch", [FIX, SHORT_FIX], ids=["code follows", "blank lines follow"])
def test_a_patch_that_is_cut_in_code_is_refused(patch):
    for length in range(patch.index(b"@@"), len(patch.rstrip())):
        with pytest.raises(PatchError):
            read(patch[:length])


def test_a_blank_line_that_was_to_become_code_is_not_taken_for_context():
    old = b"a\nb\n\n"
    patch = diff({"a.py": old}, {"a.py": b"z\nb\ncode\n"})
    with pytest.raises(PatchError, match="the hunk header counts"):
        read(patch[: patch.index(b"-\n+code")], {"a.py": old})


@pytest.mark.parametrize(
    "notes",
    [
        b"\n- handles the empty list\n- keeps the rest\n",
        b"- handles the empty list\n",
        b"+ adds a guard to `mean()`\n+ tests pass\n",
        b"\n+ mean([]) is 0 now\n+ well-tested\n- [x] docs\n",
        b"\n  - indented\n    and wrapped\n\n    >>> mean([])\n",
        b"  I have fixed the division.\n",
        b"```\nTry:\n```diff\n-    a = 1\n+    a = 2\n```\n",
        b"\n---\n\nSummary\n-------\n+more\n",
        b"Notes:\n- one\n+ two\n",
    ],
)
def test_notes_are_left_out_after_and_between_sections(notes):
    for patch in (FIX + notes + adds("b.py"), adds("b.py") + notes + FIX + notes):
        changes, said = read(patch)
        assert changes == {**FIXED, "b.py": b"x\n"}
        assert "the text after the change to a.py (notes)" in said


@pytest.mark.parametrize("end", [b"```\n", b"\n\n", b"-- \n2.47.0\n\n"])
def test_a_fence_or_a_signature_is_not_worth_a_warning(end):
    assert read(b"Here it is:\n```diff\n" + FIX + end) == (FIXED, "")


@pytest.mark.parametrize(
    "surplus",
    [
        b"+lost\n",
        b"+\n",
        b"\n+    return 0\n",
        b"\n+ x = 1\n",
        b"+ return 0\n",
        b"+ import os\n",
        b"+ call(a,\n",
        b"+ if v:\n",
        b"+ retries: 3\n",
        b"+# a comment\n",
        b"-    return sum(v)\n",
        b"\n- return sum(v)\n",
        b"     return sum(v)\n",
        b"\n- a note first\n+code()\n",
        b"unmarked\n+    code()\n",
        b"\ndef total(v):\n+    code()\n",
        b"\nAnd then:\n@@ -6 +6 @@\n-    return sum(v)\n+    return 0\n",
    ],
)
def test_code_past_a_hunks_count_is_refused(surplus):
    with pytest.raises(PatchError, match=r"^model_patch:\d+: "):
        read(FIX + surplus)


def test_a_binary_file_without_its_data_is_left_out_moved_or_deleted():
    def binary(changes, base=BASE):
        return read(FIX + without_data(diff(base, changes)), base)

    for path in ("plot.png", "logo.png"):
        changes, said = binary({path: b"\0b"})
        assert (changes, f"{path} (a binary file" in said) == (FIXED, True)
    assert binary({"logo.png": None}) == ({**FIXED, "logo.png": None}, "")
    data = b"\0" + OLD * 9
    moved, _ = binary({"x.bin": None, "y.bin": data + b"z"}, BASE | {"x.bin": data})
    assert moved == {**FIXED, "x.bin": None, "y.bin": data}
    assert "plot.png" in read(FIX + b"Binary files a/plot.png and b/plot.png differ\n")[1]
    with pytest.raises(PatchError, match=r"the data of lib/b\.py is missing"):
        binary({"lib/b.py": b"\0"})


@pytest.mark.parametrize(
    ("paths", "named"),
    [
        (["w/pyvenv.cfg", "w/bin/activate", "w/lib/python3.9/site-packages/a.py"], "w (a virtual"),
        (["w/pyvenv.cfg", "w/Scripts/activate.bat"], "w (a virtual"),
        (["conda/conda-meta/history", "conda/lib/python3.9/os.py"], "conda (a virtual"),
        (["pyvenv.cfg", "bin/pip", "lib/python3.13t/site-packages/a.py"], "bin (a virtual"),
        (["web/node_modules/a/index.js"], "web/node_modules (installed"),
        ([".pytest_cache/v/cache/nodeids", ".tox/log"], ".tox (a tool's"),
        (["a.o", "lib/fast.so", "CMakeFiles/a.c"], "a.o (a build's"),
        (["clone/.git/HEAD", ".git/ORIG_HEAD"], "clone/.git (git's"),
        (["n" * 256, "d/" * 600 + "x"], "too long"),
    ],
)
def test_what_tools_made_is_left_out_by_its_path(paths, named):
    changes, said = read(b"".join(map(adds, paths)) + FIX + adds("lib/new.py"))
    assert changes == {**FIXED, "lib/new.py": b"x\n"}
    assert named in said


def test_sources_stay_wherever_they_lie():
    paths = ["venv/make.py", "build/steps.py", "templates/pyvenv.cfg", "node_modules/mine.js"]
    changes, said = read(b"".join(map(adds, paths)), {"node_modules/theirs.js": b""})
    assert (list(changes), said) == (paths, "")


def test_a_file_that_is_moved_among_leftovers_is_gone():
    patch = diff(BASE, {"a.py": None, "node_modules/a.py": OLD})
    assert read(patch)[0] == {"a.py": None}


def test_a_stray_link_out_of_the_tree_is_left_out():
    links = {"e/python": Link("/usr/bin/python3"), "e/py": Link("python"), "in": Link("a.py")}
    changes, said = read(FIX + diff({}, links))
    assert changes == {**FIXED, "in": b"a.py"}
    assert "e/py (a link that leads out of the tree), e/python (" in said


@pytest.mark.parametrize(
    "patch",
    [
        diff({}, {"out": Link("/etc")}),
        FIX + diff({}, {"helper.py": Link("/tmp/helper.py")}),
        FIX + diff(BASE, {"table.csv": Link("../table.csv")}),
        FIX + diff({}, {"out": Link("/tmp")}) + adds("out/x"),
        FIX + adds("node_modules/../../x"),
    ],
    ids=["alone", "as code", "for a file", "written through", "a path"],
)
def test_any_other_way_out_of_the_tree_is_refused(patch):
    with pytest.raises(PatchError, match=r"leads out of the tree|both a folder and"):
        read(patch)


@pytest.mark.parametrize("path", ["uv.lock", "package-lock.json", "out.csv", "build/made.c"])
def test_a_huge_file_that_is_not_source_is_left_out(path):
    huge = rewrites(path, HUGE) if path in BASE else adds(path, HUGE)
    changes, said = read(huge + FIX + adds("small.json"))
    assert changes == {**FIXED, "small.json": b"x\n"}
    assert f"{path} (past the limit of 10 MB)" in said


def test_huge_code_is_refused_and_the_snapshots_data_is_changed_as_asked():
    with pytest.raises(PatchError, match="code are past the limit of 10 MB"):
        read(FIX + adds("made.py", HUGE))
    assert read(FIX + adds("tests/made.py", HUGE))[0] == FIXED
    assert read(rewrites("table.csv", HUGE)) == ({"table.csv": HUGE}, "")


def test_a_lock_file_that_does_not_fit_is_left_out():
    changes, said = read(FIX + adds("uv.lock"))
    assert (changes, "uv.lock (a change that does not apply)" in said) == (FIXED, True)
