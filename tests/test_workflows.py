"""The GitHub workflows: checked with actionlint, and their scripts run in a scratch clone."""

import json
import os
import re
import shlex
import subprocess

import pytest
import yaml

from support import FIXED, ROOT, Executable, cli, command, git, write_files, write_task
from support.fleet import program

WORKFLOWS = {
    path.stem: yaml.safe_load(path.read_text()) for path in ROOT.glob(".github/workflows/*.yml")
}
VALIDATE = WORKFLOWS["validate"]


def test_actionlint_finds_nothing():
    files = ROOT.glob(".github/workflows/*.yml")
    done = subprocess.run([program("actionlint"), *files], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_workflows_only_read_and_put_no_expression_into_a_script():
    for workflow in WORKFLOWS.values():
        assert workflow["permissions"] == {"contents": "read"}
        for job in workflow["jobs"].values():
            assert "permissions" not in job
            assert not any("${{" in step.get("run", "") for step in job.get("steps", []))


def test_the_workflows_run_the_static_checks_that_a_change_must_pass():
    checks = re.findall(r"^\.venv/bin/.*", (ROOT / ".ci/run").read_text(), re.MULTILINE)
    scripts = [step.get("run") for step in WORKFLOWS["tool"]["jobs"]["static"]["steps"]]
    assert checks
    assert [check for check in checks if check not in scripts] == []


class Actions:
    """Runs a workflow's scripts in one folder, which stands in for the artifacts too."""

    def __init__(self, clone, workflow, *, dying_shard=None):
        git(clone, "clean", "-qfd")
        inputs = WORKFLOWS[workflow]["jobs"]["validate"]["with"]
        self.clone = clone
        self.values = {
            "inputs.changed-since": inputs.get("changed-since", ""),
            "inputs.no-cache && 'yes' || ''": "yes" if inputs.get("no-cache") else "",
        }
        self.log = ""
        assert self.job("plan") == "success", self.log
        matrix = (clone / "output").read_text().removeprefix("matrix=").removesuffix("\n")
        self.shards = json.loads(matrix)["include"]
        is_skipped = VALIDATE["jobs"]["verify"]["if"].endswith(f"!= '{matrix}'")
        assert is_skipped == (not self.shards)
        outcomes = set()
        for shard in self.shards:
            self.values["matrix.shard"] = shard["shard"]
            self.values["toJSON(matrix.tasks)"] = json.dumps(shard["tasks"], indent=2)
            if shard["shard"] == dying_shard:
                write_files(clone, {f"results/{dying_shard[0]}.json": ""})
            outcomes.add("failure" if shard["shard"] == dying_shard else self.job("verify"))
        self.values["needs.plan.result"] = "success"
        self.values["needs.verify.result"] = min(outcomes, default="skipped")
        self.outcome = self.job("report")
        self.summary = (clone / "summary").read_text()

    def job(self, name):
        outcome = "success"
        for step in (step for step in VALIDATE["jobs"][name]["steps"] if "run" in step):
            env = {
                name: self.values[re.fullmatch(r"\$\{\{ (.*) }}", value)[1]]
                for name, value in (VALIDATE["env"] | step.get("env", {})).items()
            }
            done = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", step["run"]],
                cwd=self.clone,
                env=os.environ
                | env
                | {"GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "summary"},
                capture_output=True,
                text=True,
            )
            self.log += done.stdout + done.stderr
            outcome = "failure" if done.returncode else outcome
        return outcome


@pytest.mark.slow
@pytest.mark.docker
def test_a_pull_request_and_a_night(tmp_path):
    program("jq")
    ours, other = tmp_path / "tasks/acme__it's $(a)-1", tmp_path / "tasks/acme__stats-2"

    def commit(files):
        git(tmp_path, "clean", "-qfd", "--exclude=tasks")
        write_files(tmp_path, files)
        git(tmp_path, "add", "-A")
        git(tmp_path, "commit", "-qm", "Change")

    git(tmp_path, "init", "-q")
    cli("verify", write_task(ours), write_task(other), "--record", "--runner", "docker")
    commit({"scripts/run": Executable(f'#!/bin/sh\nexec {shlex.join(command())} "$@"\n')})

    commit({"README.md": "Hello\n"})
    run = Actions(tmp_path, "pull-request")
    assert (run.outcome, run.summary) == ("success", "No task is affected by this change.\n")

    write_task(ours, "def test_more():\n    assert stats.mean([2]) == 2\n")
    cli("verify", ours, "--record", "--runner", "docker")
    commit({})
    run = Actions(tmp_path, "pull-request")
    assert [shard["tasks"] for shard in run.shards] == [[f"tasks/{ours.name}"]]
    assert (run.outcome, "1 task: **1 valid**" in run.summary) == ("success", True), run.log

    write_task(ours, solution={"stats.py": FIXED.replace("return 0", "return 1")})
    commit({})
    run = Actions(tmp_path, "pull-request")
    assert (run.outcome, "`still-failing`" in run.summary) == ("failure", True), run.log

    # Valid again, but not as recorded. The time that is recorded makes it two shards.
    write_task(ours)
    evidence = json.loads((other / "verified.json").read_text()) | {"seconds": 400}
    commit({other / "verified.json": json.dumps(evidence)})
    run = Actions(tmp_path, "nightly", dying_shard="1/2")
    assert (run.outcome, "(cached)" in run.log) == ("failure", False)
    assert "**valid, drift**" in run.summary
    assert "differs from its verified.json" in run.log
    assert r"Shard 1/2, 1 task: acme\_\_stats-2" in run.summary
