"""A set's version and splits, and the brief instruction, through the commands that use them."""

import json
import tomllib

import pytest

from support import cli, write_files
from swe_tasks import SweTasksError, load_tasks
from swe_tasks.task.sets import set_version

BRIEF = {"instruction.brief.md": "It fails.\n"}
UNFIXED = '[source]\nsplit = "Unfixed"\nupstream = "none"'


@pytest.mark.parametrize("name", ["instruction.md", "instruction.brief.md", "tests/test.patch"])
def test_the_version_follows_what_a_file_says_and_not_how_it_is_saved(make_task, name):
    task, other = make_task(files=BRIEF), make_task()
    version = set_version([task, other])
    text = (task / name).read_bytes()
    write_files(task, {name: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")})
    assert set_version([other, task]) == version
    write_files(task, {name: b"More.\n" + text})
    assert set_version([task, other]) != version


def test_a_split_that_has_no_task_is_refused(make_task):
    done = cli("list", make_task(), "--split", "unfixed")
    assert (done.returncode, "Leave out --split" in done.stderr) == (2, True)


@pytest.mark.sandbox
def test_exports_and_grades_of_a_split_carry_the_same_version(make_task, tmp_path):
    unfixed, public = make_task(toml=UNFIXED, files=BRIEF), make_task()
    options = [unfixed.parent, "--split", "unfixed", "--runner", "local"]
    version = set_version([unfixed])

    done = cli("export", *options, "--format=swebench", "--out=-", "--instruction=brief")
    row = json.loads(done.stdout)
    labels = [row[key] for key in ("split", "upstream", "instruction_kind", "set_version")]
    assert (labels, row["problem_statement"]) == (
        ["unfixed", "none", "brief", version],
        "It fails.\n",
    )

    cli("export", *options, "--format=harbor", "--out", tmp_path / "out")
    metadata = tomllib.loads((tmp_path / "out" / unfixed.name / "task.toml").read_text())[
        "metadata"
    ]
    assert (metadata["set_version"], metadata["instruction_kind"]) == (version, "full")

    rows = [{"instance_id": task.name, "model_patch": ""} for task in (unfixed, public)]
    (tmp_path / "predictions.json").write_text(json.dumps(rows))
    graded = json.loads(
        cli("grade", tmp_path / "predictions.json", "--json", "--tasks", *options).stdout
    )
    assert [(row["id"], row["set_version"]) for row in graded["results"]] == [
        (unfixed.name, version)
    ]
    assert not graded["problems"]


@pytest.mark.sandbox
def test_a_checkout_gives_the_brief_instruction_or_says_that_there_is_none(make_task, tmp_path):
    done = cli("checkout", make_task(files=BRIEF), tmp_path / "one", "--instruction", "brief")
    assert (done.stdout, "Warning" in done.stderr) == ("It fails.\n", False)
    task = make_task()
    done = cli("checkout", task, tmp_path / "two", "--instruction", "brief")
    assert done.stdout == (task / "instruction.md").read_text()
    assert "has no instruction.brief.md" in done.stderr


def test_a_program_can_ask_for_the_brief_instruction(make_task):
    [task] = load_tasks(make_task(toml=UNFIXED, files=BRIEF), instruction="brief")
    assert (task.instruction, task.split) == ("It fails.\n", "unfixed")
    with pytest.raises(SweTasksError, match='"full" or "brief"'):
        load_tasks(task.folder, instruction="short")


@pytest.mark.parametrize(
    ("text", "code"),
    [("See #12.", "instruction-leaks-pr"), ("\n", "draft-instruction"), (b"\xff", "bad-task")],
)
def test_the_brief_instruction_is_linted_under_its_own_name(make_task, text, code):
    task = make_task(toml="[source]\npr = 12", files={"instruction.brief.md": text})
    [finding] = json.loads(cli("lint", task, "--json").stdout)["tasks"][0]["findings"]
    assert (finding["file"], finding["code"]) == ("instruction.brief.md", code)
