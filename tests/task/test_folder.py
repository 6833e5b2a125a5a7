"""When a task's files are read anew, and the names that no result can hold."""

import json

import pytest

from support import FIXED, TEST_FILE, TESTS, cli, codes, write_files, write_task
from swe_tasks.task.folder import EVIDENCE, MANIFEST, SCRIPT, Task


def test_base_is_read_once_until_it_is_reloaded(make_task):
    task = Task(make_task())
    digest = task.digest
    write_files(task.folder, {"base/new.py": "x = 1\n"})
    assert "new.py" not in task.base
    assert task.digest == digest

    task.reload_base()
    assert "new.py" in task.base
    assert task.digest == Task(task.folder).digest != digest


def test_writing_a_file_renews_what_was_made_of_it(make_task):
    task = Task(make_task())
    digest, title = task.digest, task.manifest.title
    task.write(MANIFEST, task.text(MANIFEST).replace(title, "Another title"))
    assert task.manifest.title == "Another title"
    assert task.digest == Task(task.folder).digest != digest


@pytest.mark.parametrize(
    ("parts", "named"),
    [
        ({"tests": {"test_\udcff.py": TESTS}}, r"tests/test.patch:1: the file test_\udcff.py"),
        ({"solution": {"stats.py": FIXED, "\udcff": "x"}}, r"the file \udcff"),
        ({"base": {"test_\udcff.py": TESTS}}, r"base/test_\udcff.py"),
    ],
)
def test_a_file_name_that_is_not_utf8_is_a_bad_task(make_task, verify, parts, named):
    [reason] = verify(make_task(**parts)).reasons
    assert reason.code == "bad-task"
    assert reason.message.endswith(f"{named} has a name that is not UTF-8. Rename it.")


def test_the_tests_data_may_have_any_name(make_task, verify):
    task = make_task(base={"old\udcff": "x"}, tests={TEST_FILE: TESTS, "tests/\udcff": "x"})
    assert verify(task, record=True).verdict == "valid"


def test_a_folder_name_that_is_not_utf8_is_a_bad_task(tmp_path):
    write_task(tmp_path / "acme__\udcff-1")
    for *command, notes in [("verify", "--runner=local", "reasons"), ("lint", "findings")]:
        done = cli(*command, tmp_path, "--json")
        [task] = json.loads(done.stdout)["tasks"]
        assert (done.returncode, codes(task[notes])) == (1, {"bad-task"})


@pytest.mark.parametrize("empty", [b"", b"\n", b"\xef\xbb\xbf\r\n"])
def test_evidence_tells_an_empty_script_from_none_though_the_digest_cannot(make_task, empty):
    folder = make_task()
    digest = Task(folder).digest

    def is_current(script, **evidence):
        evidence |= {"id": folder.name, "digest": digest}
        write_files(folder, {SCRIPT: script, EVIDENCE: json.dumps(evidence)})
        assert Task(folder).digest == digest
        return Task(folder).current_evidence is not None

    assert is_current(None, verdict="valid", fail_to_pass=["a"])
    assert not is_current(empty, verdict="valid", fail_to_pass=["a"])
    reasons = [{"code": "bad-task", "message": f"{SCRIPT} hands over no test."}]
    assert is_current(empty, verdict="invalid", reasons=reasons)
    assert not is_current(None, verdict="invalid", reasons=reasons)
