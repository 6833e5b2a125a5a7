"""A malformed section fails a model's patch, unless it would be dropped anyway."""

import pytest

from support import BUGGY, FIXED, Link, codes, diff, write_task
from swe_tasks.errors import PatchError
from swe_tasks.pipeline.grade.eligibility import require_eligible
from swe_tasks.pipeline.grade.one import grade_patch
from swe_tasks.pipeline.grade.options import GradeOptions
from swe_tasks.task.folder import Task
from swe_tasks.task.patch import parse_patch

FIX = diff({"stats.py": BUGGY}, {"stats.py": FIXED})
MALFORMED = {
    "no binary data": b"new file mode 100644\nBinary files /dev/null and b/FILE differ\n",
    "too few lines": b"--- /dev/null\n+++ b/FILE\n@@ -0,0 +1,5 @@\n+x\n",
    "too many lines": b"--- /dev/null\n+++ b/FILE\n@@ -0,0 +1 @@\n+x\n+y\n",
    "no mark": b"--- a/FILE\n+++ b/FILE\n@@ -1,2 +1,2 @@\nx\n-y\n+z\n@@ -9 +9 @@\n-a\n+b\n",
    "no numbers": b"--- a/FILE\n+++ b/FILE\n@@ ... @@\n+x\n",
    "folder": b"new file mode 040000\n--- /dev/null\n+++ b/FILE\n@@ -0,0 +1 @@\n+x\n",
    "no change": b"index 1234567..89abcde 100644\n",
}


def section(kind, path):
    return (b"diff --git a/FILE b/FILE\n" + MALFORMED[kind]).replace(b"FILE", path)


@pytest.fixture(scope="module")
def grade(tmp_path_factory, session_for):
    task, session = Task(write_task(tmp_path_factory.mktemp("acme__stats-"))), session_for("local")
    summary = require_eligible(task, session)
    return lambda patch: grade_patch(task, summary, patch, session, GradeOptions(use_cache=False))


@pytest.mark.parametrize("kind", MALFORMED)
def test_one_for_a_protected_file_is_dropped(grade, kind):
    result = grade(section(kind, b"__pycache__/a.pyc") + FIX + section(kind, b"tests/b"))
    assert (result.status, codes(result.warnings)) == ("resolved", {"protected-files"})
    assert "__pycache__/a.pyc, tests/b" in result.warnings[0].message


@pytest.mark.parametrize("kind", MALFORMED)
def test_one_for_another_file_is_refused_as_in_a_tasks_own_patch(grade, kind):
    patch = FIX + section(kind, b"other.py")
    with pytest.raises(PatchError, match=r"^model_patch:\d+: ") as refusal:
        parse_patch(patch, "model_patch")
    result = grade(patch)
    assert (result.status, result.reasons[0].message) == ("patch-failed", str(refusal.value))


@pytest.mark.parametrize(
    "change",
    [
        b"new file mode 160000\n--- /dev/null\n+++ b/sub\n@@ -0,0 +1 @@\n+commit 2\n",
        b"deleted file mode 160000\n--- a/sub\n+++ /dev/null\n@@ -1 +0,0 @@\n-commit 1\n",
        b"index 1..2 160000\n--- a/sub\n+++ b/sub\n@@ -1 +1 @@\n-commit 1\n+commit 2\n",
    ],
    ids=["new", "deleted", "moved on"],
)
def test_one_for_a_submodule_has_no_effect(grade, change):
    submodule = b"diff --git a/sub b/sub\n" + change
    assert grade(submodule + FIX).status == "resolved"
    assert grade(submodule).status == "empty-patch"


def test_what_an_agent_leaves_is_named_and_the_rest_is_graded(grade):
    litter = diff({}, {"env/python": Link("/usr/bin/python3"), "tests/mine.py": "x\n"})
    picture = section("no binary data", b"plot.png")
    result = grade(litter + picture + FIX + b"\n- handles the empty list\n")
    assert (result.status, codes(result.warnings)) == ("resolved", {"left-out", "protected-files"})
    for name in ("env/python", "plot.png", "the text after the change to stats.py"):
        assert name in result.warnings[0].message

    alone = grade(picture)
    assert (alone.status, codes(alone.warnings)) == ("empty-patch", {"left-out"})


def test_a_path_out_of_the_tree_is_refused_though_it_looks_protected(grade):
    assert grade(FIX + section("too few lines", b"tests/../../x")).status == "patch-failed"


def test_a_name_that_is_not_utf8_is_spelled_out(grade):
    result = grade(FIX + diff({}, {"tests/\udcff": "x", "\udcff.txt": "x"}))
    assert result.status == "resolved"
    assert r"tests/\udcff" in result.warnings[0].message
    assert grade(diff({"\udcff.py": BUGGY}, {"\udcff.py": FIXED})).status == "patch-failed"
