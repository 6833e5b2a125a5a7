"""From a commit to a verified task."""

import subprocess
import sys

import pytest

from support import BUGGY, FIXED, NEW, OLD, TEST_FILE, Executable, Link, codes, git
from support.clones import NEW_TEST, OLD_TESTS, Clone, contents
from swe_tasks.authoring.commits.add import build_task
from swe_tasks.authoring.commits.choose_tests import failing_before
from swe_tasks.authoring.commits.documents import without_pointers
from swe_tasks.authoring.commits.plan import plan_task
from swe_tasks.authoring.git.history import open_history
from swe_tasks.authoring.writer import new_task
from swe_tasks.task.apply import apply_patch
from swe_tasks.task.folder import DRAFT_MARK, SCRIPT, Task
from swe_tasks.task.snapshot import Snapshot
from swe_tasks.verdict.models import TaskResult

BROKEN = "\ndef test_broken():\n    assert stats.mean([1]) == 2\n"


@pytest.fixture
def add(tmp_path, session_for):
    """Add the fix of a repository that starts with `files`."""

    def run(files=None, fix=None, clone=None):
        if not clone:
            clone = Clone(tmp_path / "stats", files)
            clone.fix(files=fix)
        with open_history(str(clone)) as history:
            plan = plan_task(history, history.commit("HEAD"))
            with new_task(tmp_path / "tasks" / plan.id) as draft:
                result = build_task(draft, plan, session_for("local"))
        return Task(tmp_path / "tasks" / plan.id), result

    return run


def test_snapshot_and_patches_give_the_commit_whatever_it_holds(add, tmp_path):
    text = "".join(f"line {number}\n" for number in range(20))
    files = {"a b.txt": text, "logo.bin": b"\0\1", "gone.py": "", "dos.txt": b"a\r\nb\r\n"}
    files |= {"moves_in.txt": text * 2, "run": "#!/bin/sh\n", "link": Link("run")}
    fix = {"a b.txt": None, "[é].txt": text, "logo.bin": b"\0\2", "gone.py": None}
    fix |= {"dos.txt": b"a\r\nc\r\n", "tests/data.bin": b"\0\3", "run": Executable("#!/bin/sh\n")}
    fix |= {"moves_in.txt": None, "tests/moved.txt": text * 2, "link": "now a file\n"}
    task, result = add(files, fix)
    assert result.verdict == "valid"
    assert not result.warnings
    snapshot = Snapshot(None, task.base)
    after = (
        task.base | apply_patch(task.test_patch, snapshot) | apply_patch(task.solution, snapshot)
    )
    expected = {p: v for p, v in contents(tmp_path / "stats").items() if not p.startswith(".git/")}
    assert {p: (file.data, file.mode & 0o100) for p, file in after.items() if file} == expected


def test_a_task_survives_being_committed(add, tmp_path):
    files = {".gitignore": "kept.dat", "kept.dat": "1\n", "build/kept.py": "", "dos.txt": b"a\r\n"}
    files |= {"sub/.gitattributes": "* text eol=crlf\n", "sub/unix.txt": "a\n"}
    task, result = add(files, {".gitignore": "*.dat\n*.log\n"})
    assert result.verdict == "valid"
    dataset = tmp_path / "tasks"
    (dataset / ".gitignore").write_text("build/\n*.lock\n")
    (dataset / ".gitattributes").write_text("* text=auto eol=crlf\n")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Add"], ["clone", ".", "../copy"]):
        git(dataset, *arguments)
    assert contents(tmp_path / "copy" / task.id) == contents(task.folder)
    assert "kept.dat" in task.base


def test_the_runtime_has_what_either_commit_declares(add):
    project = '[project]\nname = "stats"\nversion = "1"\ndependencies = ["{}"]\n'
    task, result = add(
        {"pyproject.toml": project.format("idna"), "stats.py": f"import idna\n{BUGGY}"},
        {"pyproject.toml": project.format("six"), "stats.py": f"import six\n{FIXED}"},
    )
    assert (result.verdict, result.build) == ("valid", "install")
    assert task.manifest.runtime.requires == ["idna", "setuptools", "six", "wheel"]


def test_a_new_marker_comes_with_the_tests(add):
    project = '[project]\nname = "stats"\nversion = "1"\ndependencies = ["{}"]\n'
    project += '[tool.pytest.ini_options]\naddopts = "--strict-markers"\n'
    marked = f"{OLD_TESTS}import pytest\n@pytest.mark.edge{NEW_TEST}"
    task, result = add(
        {"pyproject.toml": project.format("idna")},
        {"pyproject.toml": project.format("six") + 'markers = ["edge"]\n', TEST_FILE: marked},
    )
    assert (result.verdict, result.fail_to_pass, result.warnings) == ("valid", [NEW], [])
    assert task.manifest.runtime.requires == ["idna", "setuptools", "six", "wheel"]


def test_a_drafts_heading_keeps_code_and_escapes_the_rest(add, tmp_path):
    clone = Clone(tmp_path / "stats")
    clone.fix("Mend `mean(*x)` for <b>none</b>")
    assert "# Mend `mean(*x)` for \\<b\\>none\\</b\\>\n" in add(clone=clone)[0].instruction


def test_an_old_failure_is_ignored_and_shown(add):
    task, result = add({TEST_FILE: OLD_TESTS + BROKEN}, {TEST_FILE: OLD_TESTS + BROKEN + NEW_TEST})
    assert (result.verdict, result.fail_to_pass, result.pass_to_pass) == ("valid", [NEW], [OLD])
    assert task.manifest.tests.ignore == [f"{TEST_FILE}::test_broken"]
    assert "test_broken" in task.text("README.md")
    assert task.current_evidence.verdict == "valid"


def test_no_other_failure_is_ignored(add):
    from_data = """
import pytest
@pytest.mark.parametrize("word", open("tests/words").read().split())
def test_word(word):
    assert word == "good"
def test_count():
    assert len(open("tests/words").read().split()) == 1
"""
    changed = BROKEN.replace("== 2", "== 3") + BROKEN.replace("broken", "added")
    task, result = add(
        {TEST_FILE: OLD_TESTS + from_data + BROKEN, "tests/words": "good"},
        {TEST_FILE: OLD_TESTS + from_data + changed + NEW_TEST, "tests/words": "good bad"},
    )
    assert task.manifest.tests.ignore == []
    assert (codes(result.reasons), len(result.reasons)) == ({"still-failing"}, 4)
    assert task.current_evidence.verdict == "invalid"


def test_neighbours_give_the_missing_pass_to_pass_test(add):
    task, result = add(
        {"tests/test_absent.py": "import absent\ndef test_it(): ...\n"},
        {TEST_FILE: OLD_TESTS, "tests/test_no thing.py": "import stats\n" + NEW_TEST},
    )
    assert (result.verdict, result.pass_to_pass) == ("valid", [OLD])
    assert task.manifest.tests.ignore == ["tests/test_absent.py"]


@pytest.mark.parametrize(
    ("check", "reasons"),
    [("not hasattr(stats, 'leaked')", set()), ("not hasattr(stats, 'added')", {"regression"})],
)
def test_a_neighbour_gives_way_only_if_it_fails_either_way(add, check, reasons):
    neighbour = f"import stats\ndef test_it():\n    assert {check}\n"
    _, result = add(
        {"tests/test_new_b.py": neighbour, "tests/test_new_c.py": neighbour},
        {
            TEST_FILE: OLD_TESTS,
            "stats.py": FIXED + "added = True\n",
            "tests/test_new_a.py": "import stats\nstats.leaked = True\n" + NEW_TEST,
        },
    )
    assert codes(result.reasons) == reasons


def test_a_change_of_test_data_alone_is_enough(add):
    tests = OLD_TESTS + "def test_data():\n    stats.mean(eval(open('tests/data').read()))\n"
    _, result = add({TEST_FILE: tests, "tests/data": "[1]"}, {TEST_FILE: tests, "tests/data": "[]"})
    assert (result.verdict, result.fail_to_pass) == ("valid", [f"{TEST_FILE}::test_data"])


def test_a_changed_golden_file_is_enough_and_finds_its_test(add):
    golden = "import stats\ndef test_it():\n    stats.mean(eval(open('golden/in').read()))\n"
    others = {f"tests/test_{letter}.py": OLD_TESTS for letter in "abcdef"}
    task, result = add(
        {**others, "tests/test_z.py": golden, "golden/in": "[1]"},
        {TEST_FILE: OLD_TESTS, "golden/in": "[]"},
    )
    assert (result.verdict, task.test_patch.paths) == ("valid", ["golden/in"])


# No reading of this shows which file it opens.
HIDDEN_READER = OLD_TESTS + "def test_new():\n    stats.mean(eval(open('ni/sesac'[::-1]).read()))\n"


def test_a_run_finds_the_data_that_only_the_tests_need(add):
    task, result = add(fix={TEST_FILE: HIDDEN_READER, "cases/in": "[]", "notes/a": ""})
    assert (result.verdict, task.solution.paths) == ("valid", ["notes/a", "stats.py"])
    assert task.current_evidence.fail_to_pass == [NEW]


@pytest.mark.parametrize("code", [BUGGY + "# No fix.\n", FIXED])
def test_no_test_may_flip_through_its_own_data(add, code):
    fix = {TEST_FILE: HIDDEN_READER, "cases/in": "[1]", "stats.py": code}
    task, result = add({"cases/in": "[]"}, fix)
    assert (codes(result.reasons), task.solution.paths) == ({"no-fail-to-pass"}, ["stats.py"])


def test_data_that_the_source_reads_may_be_the_whole_fix(add):
    source = "def mean(values):\n    return 2 if values else int(open('empty.txt').read())\n"
    task, result = add(
        {"stats.py": source, "empty.txt": "1"}, {"stats.py": source, "empty.txt": "0"}
    )
    assert (result.verdict, task.solution.paths) == ("valid", ["empty.txt"])


@pytest.mark.parametrize("is_fix", [False, True])
def test_a_new_module_that_only_tests_import_stays_if_it_is_the_fix(add, is_fix):
    test = "def test_new():\n    import shapes\n    assert shapes.mean([]) == 0\n"
    fix = {"shapes.py": "from stats import mean\n", TEST_FILE: OLD_TESTS + test}
    if is_fix:
        fix |= {"shapes.py": FIXED, "stats.py": BUGGY + "# See shapes.py.\n"}
    task, result = add(fix=fix)
    assert (result.verdict, "shapes.py" in task.solution.paths) == ("valid", is_fix)
    assert task.current_evidence.fail_to_pass == [NEW]


def test_a_source_path_stays_beside_ignored_tests(add):
    old = "from web.test " + OLD_TESTS + BROKEN
    files = {"web/__init__.py": "from .test import stats\n", "web/test/stats.py": BUGGY}
    fix = {"stats.py": BUGGY, "web/test/stats.py": FIXED, "tests/test_more.py": OLD_TESTS}
    task, result = add({**files, TEST_FILE: old}, {**fix, TEST_FILE: old + NEW_TEST})
    assert (result.verdict, result.warnings) == ("valid", [])
    assert task.manifest.tests.ignore == [f"{TEST_FILE}::test_broken"]
    assert task.manifest.tests.source_paths == ["web/test"]


def test_a_session_is_ignored_if_it_fails_in_both_phases():
    tests = {
        "a.py::__session__": {"base": ["failed"], "fixed": ["failed"]},
        "b.py::__session__": {"base": ["passed"], "fixed": ["failed"]},
    }
    result = TaskResult(id="a", verdict="invalid", tests=tests)
    assert list(failing_before(None, result)) == ["a.py::__session__"]


def test_a_src_layout_with_generated_files_works(add):
    project = """
        [project]
        name = "acme-stats"
        dynamic = ["version"]
        [build-system]
        requires = ["setuptools", "setuptools-scm"]
        [tool.setuptools_scm]
        write_to = "src/stats/_version.py"
    """
    head = (
        "from importlib.metadata import version\nfrom ._version import __version__\n"
        "version('acme-stats')\n"
    )
    task, result = add(
        {"stats.py": None, "src/stats/__init__.py": head + BUGGY, "pyproject.toml": project},
        {"stats.py": None, "src/stats/__init__.py": head + FIXED},
    )
    assert result.verdict == "valid"
    assert "src/stats/_version.py" not in task.base
    (task.folder / "base/src/stats/__init__.py").write_text(BUGGY)
    by_hand = subprocess.run(
        [task.folder / SCRIPT],
        cwd=task.folder / "base",
        env={"PATH": f"{sys.prefix}/bin:/usr/bin:/bin", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
    )
    assert b"1 passed" in by_hand.stdout


def test_a_large_snapshot_is_named_and_needs_no_fetch(add, tmp_path, monkeypatch):
    monkeypatch.setattr("swe_tasks.authoring.git.snapshot.SMALL_BYTES", 10)
    clone = Clone(tmp_path / "stats")
    clone.git("remote", "add", "origin", "https://user:secret@example.invalid/acme/stats.git")
    clone.fix("Accept an empty list (#12)\n\nCloses #11.\n\nSigned-off-by: Tests")
    task, result = add(clone=clone)
    assert (task.id, result.verdict, task.base) == ("acme__stats-12", "valid", {})
    assert task.manifest.snapshot.git == "https://example.invalid/acme/stats.git"
    assert not any(b"secret" in data for data, _ in contents(task.folder).values())
    assert task.instruction.startswith(DRAFT_MARK)
    assert "ZeroDivisionError" in task.instruction
    assert not any(word in task.instruction for word in ("11", "12", "Signed"))


@pytest.mark.parametrize(
    ("message", "left"),
    [
        ("Fixes #3: the mean of nothing", "the mean of nothing"),
        ("No crash (gh-12), see https://example.invalid/pull/3", "No crash,"),
        ("Broken since 0a23433ed\n\nCo-authored-by: Tests", "Broken since"),
        ("A defaced facade of 1234567 rows", "A defaced facade of 1234567 rows"),
    ],
)
def test_a_draft_does_not_point_to_the_fix(message, left):
    assert without_pointers(message) == left
