"""Community folders in the forms in which people write them, imported and then verified."""

import json
from functools import cache

import pytest

from support import BUGGY, FIXED, NEW, OLD, TEST_FILE, TESTS, Link, cli, codes, git, write_files
from support import diff as git_diff
from support.clones import Clone as Repository
from swe_tasks.authoring.community.clone import Clone
from swe_tasks.authoring.community.importer import import_folder
from swe_tasks.authoring.git.history import open_history
from swe_tasks.task.folder import Task
from swe_tasks.task.lint import lint_tasks

OTHER = "b1" * 20
COLON = "\N{FULLWIDTH COLON}"
OP_TEST = "test/legacy_test/test_mean_op.py"
SOURCES = {"stats.py": BUGGY, "test/legacy_test/op_test.py": "EXPECTED = 0\n"}
SOLUTION = git_diff(SOURCES, {"stats.py": FIXED})
TEST_PATCH = git_diff(SOURCES, {TEST_FILE: TESTS})
PADDLE = "PaddlePaddle__Paddle-12"


def diff(changes):
    return git_diff(SOURCES, changes)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository whose head has the fix, and whose first commit is the base."""
    folder = tmp_path_factory.mktemp("clone")
    git(folder, "init", "-q")
    for files in (SOURCES, {"stats.py": FIXED}):
        write_files(folder, files)
        git(folder, "add", "-A")
        git(folder, "commit", "-qm", "Change")
    return folder


@cache
def commit_of(clone, revision):
    return git(clone, "rev-parse", revision).decode().strip()


@pytest.fixture
def folder(tmp_path, clone):
    def write(files=None, name="acme__stats-12", base=None):
        write_files(
            tmp_path / "community" / name,
            {
                "proposal.md": f"- `base_commit`{COLON}`{base or commit_of(clone, 'HEAD~')}`\n",
                "README.md": "| PR title | `Accept an empty list` |\n",
                "environment/README.md": "- Resource: CPU\n",
                "instruction.md": "# The mean of nothing\n\nIt should be 0.\n",
                "solution/code.patch": SOLUTION,
                "tests/test.patch": TEST_PATCH,
                "tests/test.sh": f"set -euo pipefail\npython -m pytest {TEST_FILE} -q\n",
                **(files or {}),
            },
        )
        return tmp_path / "community" / name

    return write


@pytest.fixture
def imported(tmp_path, clone, session_for):
    def run(folder, *, repo=clone, stand_in=None, recounts=False):
        into, session = tmp_path / "tasks", session_for("local")
        with open_history(str(repo or clone)) as history:
            source = Clone(history, stand_in) if repo else None
            result = import_folder(folder, into, source, session, recounts=recounts)
        return Task(into / result.id), result

    return run


def lint_codes(task):
    return {finding.code for _, findings in lint_tasks([task.folder]) for finding in findings}


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.slow
def test_the_command(folder, clone, tmp_path):
    whole = folder(name="acme_stats-12")
    write_files(whole.with_name("acme__stats-13"), {"proposal.md": "Soon.\n"})
    folder(name="acme__stats-14", base=OTHER)
    before, into = contents(whole), tmp_path / "tasks"
    call = ("import", whole.parent, "--into", into, "--repo", clone, "--json")

    done = cli(*call)
    statuses = {task["id"][-2:]: task["status"] for task in json.loads(done.stdout)["tasks"]}
    assert (done.returncode, statuses) == (
        0,
        {"12": "imported", "13": "skipped", "14": "needs-source"},
    )
    assert sorted(path.name for path in into.iterdir()) == ["acme__stats-12", "acme__stats-14"]
    written = contents(into / "acme__stats-12")
    assert contents(whole) == before
    assert before.items() <= written.items()
    assert str(clone).encode() not in b"".join(written.values())
    manifest = Task(into / "acme__stats-12").manifest
    assert (manifest.repo, manifest.title) == ("acme/stats", "Accept an empty list")
    assert (manifest.source.pr, manifest.source.base_commit) == (12, commit_of(clone, "HEAD~"))

    again = cli(*call)
    assert again.returncode == 2
    assert "already exists" in again.stderr
    assert contents(into / "acme__stats-12") == written


@pytest.mark.slow
def test_wrong_calls(folder, clone, tmp_path):
    (tmp_path / "empty").mkdir()
    calls = {
        "is not a folder": [tmp_path / "absent"],
        "holds no task": [tmp_path / "empty"],
        "not a git repository": [folder(), "--repo", tmp_path / "empty"],
        "has no commit": [folder(), "--repo", clone, "--stand-in", "absent"],
        "Give the clone": [folder(), "--stand-in", "HEAD"],
    }
    for words, arguments in calls.items():
        done = cli("import", *arguments, "--into", tmp_path / "tasks")
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr


SCRIPTS = {
    "variables": f"""
        PYTHON_BIN="${{PYTHON_BIN:-python}}"
        FILE={TEST_FILE}
        "$PYTHON_BIN" -m pytest \\
          "$FILE::test_new" -q
        "${{PYTHON_BIN}}" -m pytest "$FILE::test_old"
    """,
    "loop from the root": """
        cd "$(git rev-parse --show-toplevel)/tests"
        for name in test_new test_old; do python -m pytest "test_stats.py::$name"; done
    """,
}


@pytest.mark.parametrize("form", SCRIPTS)
def test_scripts(folder, imported, verify, form):
    task, _ = imported(folder({"tests/test.sh": f"set -euo pipefail\n{SCRIPTS[form]}"}))
    result = verify(task.folder, repeat=1)
    assert (result.verdict, result.fail_to_pass, result.pass_to_pass) == ("valid", [NEW], [OLD])


def test_a_file_run_with_its_flags_paths_and_main_block(folder, imported, verify):
    tests = """
        import os, unittest
        import op_test, stats
        MODE = []

        class TestMean(unittest.TestCase):
            def test_setting(self):
                self.assertEqual([*MODE, os.environ["FLAGS_mode"]], ["static", "1"])

            def test_empty(self):
                self.assertEqual(stats.mean([]), op_test.EXPECTED)

        if __name__ == "__main__":
            MODE.append("static")
            unittest.main()
    """
    script = f'export PYTHONPATH="test/legacy_test:$PYTHONPATH"\nFLAGS_mode=1 python {TEST_FILE}\n'
    files = {"tests/test.patch": diff({TEST_FILE: tests}), "tests/test.sh": script}
    result = verify(imported(folder(files))[0].folder, repeat=1)
    assert (result.verdict, len(result.fail_to_pass), len(result.pass_to_pass)) == ("valid", 1, 1)


@pytest.mark.parametrize(
    "patch",
    [
        SOLUTION.removesuffix(b"\n"),
        SOLUTION + b"-- \n2.43.0\n\n",
        SOLUTION.replace(SOLUTION.split(b"\n")[1] + b"\n", b""),
        SOLUTION.replace(SOLUTION.split(b"\n")[1], b"index 1234567..abcdefg 100644"),
        b"\xef\xbb\xbf" + SOLUTION.replace(b"\n", b"\r\n"),
    ],
    ids=["no final newline", "trailer", "no index", "invented index", "CRLF"],
)
def test_a_patch_whose_meaning_is_plain(folder, imported, patch):
    task, result = imported(folder({"solution/code.patch": patch}), recounts=True)
    assert (result.notes, lint_codes(task)) == ([], set())
    assert task.data("solution/code.patch") == patch


MISCOUNTED = SOLUTION.replace(b"-1,2 +1,4", b"-1,3 +1,9")
EXISTING = git_diff({}, {"test/legacy_test/op_test.py": "def test_it():\n    assert 1 + 1\n"})


@pytest.mark.parametrize(
    ("files", "by_lint", "by_verify"),
    [
        ({"solution/code.patch": MISCOUNTED}, {"malformed-patch"}, {"patch-does-not-apply"}),
        ({"tests/test.patch": EXISTING}, {"patch-does-not-apply"}, {"patch-does-not-apply"}),
        ({"tests/test.sh": "ctest -R mean\n"}, {"no-test"}, {"bad-task"}),
        ({"tests/test.sh": f"pytest {NEW}\n"}, set(), {"no-pass-to-pass"}),
        ({"tests/test.patch": None}, {"bad-task"}, {"bad-task"}),
        ({"instruction.md": "As in PR #12.\n"}, {"instruction-leaks-pr"}, set()),
        (
            {"solution/code.patch": diff({"stats.py": FIXED, OP_TEST: "pass\n"})},
            {"solution-edits-tests"},
            set(),
        ),
    ],
    ids=["counts", "not new", "ctest", "no P2P", "no tests", "links PR", "edits tests"],
)
def test_a_faulty_folder_is_written_and_its_fault_named(
    folder, imported, verify, files, by_lint, by_verify
):
    task, result = imported(folder(files))
    assert (result.status, lint_codes(task)) == ("imported", by_lint)
    assert codes(verify(task.folder, repeat=1).reasons) == by_verify


def test_recounting_is_offered_and_done_on_request(folder, imported):
    files = {"solution/code.patch": MISCOUNTED}
    [note] = imported(folder(files))[1].notes
    assert note.message.startswith("solution/code.patch:5: ")
    assert "--recount" in note.message
    task, result = imported(folder(files, "acme__stats-13"), recounts=True)
    assert (task.data("solution/code.patch"), codes(result.notes)) == (SOLUTION, {"recounted"})


def test_a_wrong_base_commit(folder, imported, clone):
    task, result = imported(folder(base=commit_of(clone, "HEAD")))
    assert codes(result.notes) == lint_codes(task) == {"patch-does-not-apply"}
    assert "wrong base" in result.notes[0].message


def test_needs_source(folder, imported, verify):
    task, result = imported(folder(base=OTHER))
    assert (result.status, lint_codes(task)) == ("needs-source", {"needs-source"})
    verdict = verify(task.folder)
    assert (verdict.verdict, codes(verdict.reasons)) == ("invalid", {"bad-task"})
    assert f"--repo, and a clone that has {OTHER}" in verdict.reasons[0].message


@pytest.mark.parametrize("base", ["unknown", OTHER[:9]])
def test_an_unknown_base_is_not_blamed_on_the_clone(folder, imported, base):
    reason = imported(folder(base=base))[0].manifest.snapshot.needs_source
    assert "The base commit is unknown" in reason
    assert "lacks" not in reason
    assert "--repo" not in reason


def test_a_failure_on_a_stand_in_is_not_the_tasks(folder, imported, verify):
    tests = diff({TEST_FILE: TESTS + "def test_later():\n    assert stats.median\n"})
    task, result = imported(folder({"tests/test.patch": tests}, base=OTHER), stand_in="HEAD~")
    verdict = verify(task.folder, repeat=1)
    assert (codes(result.notes), verdict.verdict) == ({"stand-in"}, "inconclusive")
    assert "stands in for the base commit" in verdict.warnings[0].message
    misfit = imported(folder(name="acme__stats-13", base=OTHER), stand_in="HEAD")[1]
    assert misfit.status == "needs-source"


def test_a_bare_clone_without_a_config_file(folder, imported, clone, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", clone, "bare")
    (tmp_path / "bare/config").unlink()
    assert imported(folder(), repo=tmp_path / "bare")[0].base["stats.py"].data == BUGGY.encode()


def test_a_link_out_of_the_folder_is_not_followed(folder, imported, tmp_path):
    write_files(tmp_path, {"private.md": "- PR title: private\n"})
    task, result = imported(folder({"README.md": Link(tmp_path / "private.md")}))
    assert (task.manifest.title, codes(result.notes)) == ("The mean of nothing", {"unreadable"})


BY_PATH = """
    import ast
    from pathlib import Path

    names = {}
    exec(compile(ast.parse(Path("stats.py").read_text()), "stats.py", "exec"), names)

    def test_old():
        assert names["mean"]([2]) == 2

    def test_new():
        assert names["mean"]([]) == 0
"""


def test_tests_that_never_import_paddle_run_without_it(folder, imported, verify):
    task, _ = imported(folder({"tests/test.patch": diff({TEST_FILE: BY_PATH})}, PADDLE))
    result = verify(task.folder, repeat=1)
    assert (result.verdict, result.fidelity, task.manifest.wheel) == ("valid", "exact", None)
    assert lint_codes(task) == set()


@pytest.mark.parametrize(
    ("files", "lacking"),
    [
        ({"solution/code.patch": diff({"paddle/phi/kernels/mean.cc": "\n"})}, "mean.cc"),
        ({"tests/test.patch": diff({TEST_FILE: "from op_test import OpTest\n"})}, "op_test"),
        ({"tests/test.sh": f"pytest {OP_TEST}\n"}, OP_TEST),
        ({"solution/code.patch": diff({"test/legacy_test/op_test.py": "\n"})}, "op_test.py"),
    ],
)
def test_what_no_wheel_has(folder, imported, files, lacking):
    sound = {
        "solution/code.patch": diff({"python/paddle/mean.py": FIXED}),
        "tests/test.patch": diff({TEST_FILE: "import paddle\n"}),
    }
    _, result = imported(folder(sound | files, PADDLE), repo=None)
    assert result.status == "needs-source"
    assert f"{lacking}. Import it again" in result.notes[0].message


@pytest.mark.paddle
def test_a_wheel_serves_where_it_has_the_files(folder, imported, verify):
    tests = """
        import paddle

        def test_old():
            assert paddle.ones([2]).mean() == 1

        def test_new():
            from paddle.stats import mean
            assert mean([]) == 0
    """
    files = {
        "README.md": "- Merged at: 2025-08-01\n",  # 3.1.1 is nearer, but may have the fix
        "solution/code.patch": diff({"python/paddle/stats.py": FIXED}),
        "tests/test.patch": diff({TEST_FILE: tests}),
    }
    task, _ = imported(folder(files, PADDLE), repo=None)
    assert task.manifest.snapshot.wheel == "paddlepaddle==3.1.0"
    assert verify(task.folder, repeat=1).verdict == "valid"


def test_source_that_is_named_like_tests_is_declared(folder, imported, tmp_path):
    repo = tmp_path / "web"
    files = {"web/__init__.py": "from .test import io\n", "web/test/io.py": BUGGY}
    write_files(repo, files)
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        git(repo, *arguments)
    solution = {"solution/code.patch": git_diff(files, {"web/test/io.py": FIXED})}
    task, _ = imported(folder(solution, base=commit_of(repo, "HEAD")), repo=repo)
    assert task.manifest.tests.source_paths == ["web/test"]


def test_a_test_that_the_task_is_to_repair_is_its_source(folder, imported, verify, tmp_path):
    broken = "test/test_average.py"
    repo = Repository(tmp_path / "repo", {broken: BUGGY})
    tests = BY_PATH.replace('Path("stats.py")', f'Path("{broken}")')
    files = {
        "instruction.md": f"# Repair a test\n\n`{broken}` fails on an empty list.\n",
        "solution/code.patch": git_diff({broken: BUGGY}, {broken: FIXED}),
        "tests/test.patch": git_diff({}, {"test/test_repair.py": tests}),
        "tests/test.sh": "pytest test/test_repair.py\n",
    }
    task, _ = imported(folder(files, base=commit_of(repo.folder, "HEAD")), repo=repo.folder)
    assert (task.manifest.tests.source_paths, lint_codes(task)) == ([broken], set())
    assert verify(task.folder, repeat=1).verdict == "valid"
