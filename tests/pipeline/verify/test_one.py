"""Verdicts, the result cache, and records."""

import json

import pytest

from support import BUGGY, FIXED, NEW, TEST_FILE, TESTS, Link, codes, diff, git, write_files
from swe_tasks.task.folder import Task


def test_a_test_that_already_passes_is_no_fail_to_pass(make_task, verify):
    result = verify(make_task(base={"stats.py": FIXED}, solution={"stats.py": FIXED + "# x\n"}))
    assert (result.verdict, codes(result.reasons)) == ("invalid", {"no-fail-to-pass"})


def test_a_task_needs_a_passing_test(make_task, verify):
    result = verify(make_task(tests={TEST_FILE: TESTS.replace("test_old", "helper")}))
    assert (result.verdict, codes(result.reasons)) == ("invalid", {"no-pass-to-pass"})


@pytest.mark.parametrize(
    ("test", "outcome"),
    [
        ("def test_it(): assert not FIXED", "failed"),
        ("@pytest.mark.skipif(FIXED, reason='')\ndef test_it(): pass", "skipped"),
        ("if not FIXED:\n    def test_it(): pass", "missing"),
    ],
)
def test_breaking_skipping_or_removing_a_test_is_a_regression(make_task, verify, test, outcome):
    result = verify(make_task(test))
    assert (result.verdict, codes(result.reasons)) == ("invalid", {"regression"})
    assert result.tests[f"{TEST_FILE}::test_it"].fixed == [outcome] * 2


def test_a_solution_that_only_edits_tests_is_not_valid(make_task, verify):
    task = make_task(
        base={"tests/helper.py": "OK = False\n"},
        tests={TEST_FILE: "import helper\ndef test_a(): assert helper.OK\ndef test_b(): pass\n"},
        solution={"tests/helper.py": "OK = True\n"},
    )
    result = verify(task)
    assert (result.verdict, codes(result.warnings)) == ("invalid", {"protected-files"})


def test_only_pytests_section_of_a_shared_file_is_protected(make_task, verify):
    before = '[project]\nname = "a"\n\n[tool.pytest.ini_options]\npython_functions = "check test"\n'
    after = before.replace('"a"', '"b"').replace("check test", "test_old")
    test = "def check_name(): assert 'name = \"b\"' in open('pyproject.toml').read()\n"
    solution = {"stats.py": FIXED, "pyproject.toml": after}
    result = verify(make_task(test, base={"pyproject.toml": before}, solution=solution))
    assert result.fail_to_pass == [NEW, f"{TEST_FILE}::check_name"]
    assert codes(result.warnings) == {"protected-files"}


def test_an_absent_device_needs_hardware_unless_the_task_is_broken(make_task, verify):
    needs_xpu = {TEST_FILE: TESTS.replace("def test_new", "@pytest.mark.skip\ndef test_new")}
    result = verify(make_task(tests=needs_xpu, toml='device = "xpu"\n'))
    assert (result.verdict, result.reasons) == ("needs-hardware", [])
    result = verify(make_task("def test_it(): assert not FIXED", toml='device = "xpu"\n'))
    assert (result.verdict, codes(result.reasons)) == ("invalid", {"regression"})


def test_a_second_run_starts_no_test_and_an_edit_does(make_task, verify, tmp_path):
    counter = tmp_path / "runs"
    task = make_task(f"def test_counts(): open({str(counter)!r}, 'a').write('x')")
    first, second = verify(task, use_cache=True), verify(task, use_cache=True)
    assert (first.cached, second.cached, counter.read_text()) == (False, True, "xxxx")
    assert second.tests == first.tests
    write_files(
        task, {"solution/code.patch": diff({"stats.py": BUGGY}, {"stats.py": BUGGY + "\n#"})}
    )
    third = verify(task, use_cache=True)
    assert (third.cached, third.verdict) == (False, "invalid")


def test_files_as_windows_saves_them_give_the_same_result(make_task, verify):
    task = make_task(files={"tests/test.sh": "set -e\npytest\n"})
    digest = Task(task).digest
    for name in ("task.toml", "tests/test.sh", "tests/test.patch", "solution/code.patch"):
        text = (task / name).read_bytes().removesuffix(b"\n").replace(b"\n", b"\r\n")
        (task / name).write_bytes(b"\xef\xbb\xbf" + text)
    assert (verify(task).fail_to_pass, Task(task).digest) == ([NEW], digest)


@pytest.mark.parametrize("name", ["base/secret", "instruction.md", "solution/code.patch"])
def test_a_link_out_of_the_task_is_refused(make_task, verify, tmp_path, name):
    (tmp_path / "secret").write_text("secret")
    result = verify(make_task(files={name: Link(tmp_path / "secret")}))
    assert codes(result.reasons) == {"bad-task"}
    assert "leads out" in result.reasons[0].message


def test_a_git_origin_is_fetched_and_its_local_path_never_recorded(
    make_task, verify, runner, tmp_path, monkeypatch
):
    origin = tmp_path / "origin"
    files = {"stats.py": BUGGY, ".gitattributes": "* export-ignore\n", "out": Link("/etc")}
    write_files(origin, files | {"unique": str(tmp_path)})
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
        git(origin, *step)
    commit = git(origin, "rev-parse", "HEAD").decode().strip()
    task = make_task(
        "def test_no_way_out(): assert not os.path.lexists('out')",
        toml=f'[snapshot]\ngit = "{origin}"\ncommit = "{commit}"\n',
        files={"base/stats.py": None},
    )
    configuration = (origin / ".git/config").read_text()
    monkeypatch.setenv("GIT_DIR", str(origin / ".git"))  # as in a hook
    assert verify(task, record=True).verdict == "valid"
    assert (origin / ".git/config").read_text() == configuration
    assert json.loads((task / "base.lock").read_text())["origin"] == commit
    for name in ("base.lock", "verified.json", "README.md"):
        assert str(origin) not in (task / name).read_text()


def test_only_record_writes_into_a_task_and_it_keeps_an_authors_readme(make_task, verify):
    task = make_task(files={"README.md": "Notes of my own.\n"})

    def contents():
        return {path: path.read_bytes() for path in task.rglob("*") if path.is_file()}

    before = contents()
    verify(task)
    assert contents() == before
    verify(task, record=True)
    recorded, readme = contents(), (task / "README.md").read_text()
    assert readme.startswith("Notes of my own.\n")
    assert "| Base + test patch | 1 passed | 1 failed |" in readme
    assert Task(task).current_evidence.fail_to_pass == [NEW]
    verify(task, record=True)
    assert contents() == recorded
    write_files(task, {"base/other.py": "\n"})
    assert Task(task).current_evidence is None


def test_controls_say_so_where_there_are_none(make_task, verify):
    result = verify(make_task(), controls=True, repeat=1)
    assert (result.verdict, codes(result.warnings)) == ("valid", {"no-controls"})
