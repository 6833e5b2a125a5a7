import json
import re
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from support import cli, command
from support.reports import HOSTILE, HOSTILE_FILE, grade, regression, render, task, write_results
from swe_tasks.errors import UsageError
from swe_tasks.report.formats import FORMATS
from swe_tasks.report.result_files import read_results


@pytest.mark.parametrize("format", FORMATS)
def test_the_fields_of_the_contract_are_enough(tmp_path, format):
    files = write_results(
        tmp_path, {"tasks": [task("a-1")]}, {"results": [grade("a-1", "tiny", "resolved")]}
    )
    assert cli("report", *files, "--format", format, "--out", tmp_path / "new/out").returncode == 0
    text = (tmp_path / "new/out").read_text()
    assert all(word in text for word in ("a-1", "t.py::new", "tiny"))


@pytest.mark.parametrize("format", FORMATS)
def test_no_control_character_or_actions_command_gets_through(tmp_path, format):
    text = render(tmp_path, format, HOSTILE_FILE)
    assert "alert(1)" in text
    assert not re.search(r"[\0-\x08\x0b-\x1f\u202e\udc80]|^\s*::|##\[", text, re.MULTILINE)


def test_markup_stays_text_in_markdown(tmp_path):
    def elements(text):
        document = {
            "tasks": [regression(text, text)],
            "results": [grade(text, text, "unresolved", text)],
            "missing": [{"shard": text, "tasks": [f"other {text}"]}],
        }
        page = MarkdownIt().enable("table").render(render(tmp_path, "markdown", document))
        return re.findall(r"<[^>]*>", page)

    assert elements(HOSTILE) == elements("harmless")


def test_markup_stays_text_in_junit(tmp_path):
    root = ElementTree.fromstring(render(tmp_path, "junit", HOSTILE_FILE))
    assert {e.tag for e in root.iter()} == {
        "testsuites",
        "testsuite",
        "testcase",
        "failure",
        "error",
    }
    assert root[0].get("name").startswith(HOSTILE.partition("\0")[0])


def test_json_loses_nothing_and_can_be_merged_again(tmp_path):
    merged = json.loads(render(tmp_path, "json", HOSTILE_FILE))
    assert merged["tasks"][0] == HOSTILE_FILE["tasks"][0]
    assert json.loads(render(tmp_path, "json", merged)) == merged


def test_junit_fails_what_is_at_fault_and_nothing_else(tmp_path):
    gpu = {"t.py::gpu": {"base": ["failed"], "fixed": ["failed"]}}
    tasks = [task("a"), regression("b"), task("c", "needs-hardware", tests=gpu)]
    tasks.append(task("d", "error", tests={}))
    shard = {"index": 1, "plan": [list("abcd"), ["e"]]}
    root = ElementTree.fromstring(render(tmp_path, "junit", {"tasks": tasks, "shard": shard}))
    states = {
        (c.get("classname"), c.get("name")): c[0].tag for c in root.iter("testcase") if len(c)
    }
    assert states == {
        ("b", "verdict"): "failure",
        ("b", "verified.json"): "failure",
        ("b", "t.py::sum"): "failure",
        ("c", "verdict"): "skipped",
        ("c", "t.py::gpu"): "skipped",
        ("d", "verdict"): "error",
        ("missing shard 2/2", "e"): "error",
    }
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["12", "3", "2"]
    assert set(root.attrib) == {"name", "tests", "failures", "errors", "time"}  # as junit-10.xsd
    assert [suite.get("skipped") for suite in root] == ["0", "0", "2", "0", "0"]


def test_markdown_fits_a_comment_and_keeps_what_is_wrong(tmp_path):
    tasks = [task(f"a-{n:04}", title="long " * 30) for n in range(2000)] + [regression("z-1")]
    text = render(tmp_path, "markdown", {"tasks": tasks})
    assert len(text) < 65_536
    assert all(part in text for part in ("**2000 valid**", "### z-1", "1 != 2", "more tasks"))


def test_a_score_is_that_of_grade_also_after_merging(tmp_path):
    grades = [grade("a", "m", "resolved"), grade("a", "m", "unresolved"), grade("b", "m", "error")]
    problem = {"code": "unknown-id", "message": "no task is called z"}
    first = {"results": grades, "scores": [{"model": "m", "missing": ["c", "d"]}]}
    second = {"results": [grade("c", "m", "resolved")], "problems": [problem]}
    text = render(tmp_path, "markdown", json.loads(render(tmp_path, "json", first, second)))
    assert "| m | 1.5 of 3 | 50.0% |" in text
    assert "| a | 1 of 2 resolved |\n| b | error |\n| c | resolved |\n| d | no prediction |" in text
    assert "no task is called z" in text


@pytest.mark.parametrize(
    ("verdicts", "kept", "conflicts"),
    [
        (["error", "valid"], "valid", False),
        (["needs-hardware", "valid"], "valid", False),
        (["needs-hardware", "error"], "needs-hardware", False),
        (["invalid", "valid"], "invalid", True),
    ],
)
@pytest.mark.parametrize("order", [list, reversed])
def test_two_results_for_one_task(tmp_path, order, verdicts, kept, conflicts):
    files = ({"tasks": [task("a", verdict)]} for verdict in order(verdicts))
    [result] = json.loads(render(tmp_path, "json", *files))["tasks"]
    assert (result["verdict"], bool(result["warnings"])) == (kept, conflicts)


@pytest.mark.parametrize("order", [list, reversed])
def test_two_grades_for_one_prediction(tmp_path, order):
    files = ({"results": [grade("a", "m", s)]} for s in order(["resolved", "error", "unresolved"]))
    [result] = json.loads(render(tmp_path, "json", *files))["results"]
    assert (result["status"], result["reasons"][0]["code"]) == ("unresolved", "conflicting-results")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    path = tmp_path / "results.json"
    path.write_text(json.dumps({"tasks": [task("é")]}, indent=1), encoding, newline="\r\n")
    assert read_results(path).tasks[0].id == "é"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "did not finish"),
        ('{"tasks": [', "not JSON"),
        ("[]", "neither"),
        ('{"schema_version": 2, "tasks": []}', "Upgrade"),
        ('{"schema_version": "1", "tasks": []}', "number 1.*Give a file"),
        ('{"schema_version": 0, "tasks": []}', "number 1.*Give a file"),
        ('{"tasks": [{"id": "a", "findings": []}]}', "tasks.0.verdict"),
        ('{"tasks": [], "shard": {"index": 2, "plan": [[]]}}', "no shard 2"),
        (json.dumps({"tasks": [task("a", tests={"t": {"base": [], "fixed": []}})]}), "lacks"),
    ],
)
def test_a_file_that_holds_no_results(tmp_path, text, said):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(UsageError, match=f"bad.json.*{said}"):
        read_results(tmp_path / "bad.json")


def test_results_are_not_overwritten_by_their_report(tmp_path):
    [file] = write_results(tmp_path, {"tasks": [task("a")]})
    assert cli("report", file, "--format", "html", "--out", file).returncode == 2
    assert read_results(file).tasks


def test_a_file_that_stdout_appends_to_keeps_what_it_holds(tmp_path):
    [file] = write_results(tmp_path, {"tasks": [task("a")]})
    (tmp_path / "summary").write_text("earlier\n")
    with (tmp_path / "summary").open("a") as stream:
        call = command("report", file, "--format", "json", "--out", "/dev/stdout")
        subprocess.run(call, stdout=stream, check=True)
    assert (tmp_path / "summary").read_text().startswith("earlier\n{")
