"""Ids that change by themselves, or that the solution renames, count for nothing."""

import pytest

from support import codes
from swe_tasks.harness.contract.report import RepeatResult
from swe_tasks.verdict.judge import judge_runs
from swe_tasks.verdict.rules import NO_LIMITATIONS


def repeat(new_outcome, words):
    """A repeat with two steady tests. Each word is `name`, `name=outcome` or `name@definition`."""
    run = RepeatResult(tests={"t.py::old": "passed", "t.py::new": new_outcome})
    for word in words.split():
        word, _, definition = word.partition("@")
        name, _, outcome = word.partition("=")
        run.tests[f"t.py::{name}"] = outcome or "passed"
        run.definitions[f"t.py::{name}"] = definition
    return run


@pytest.mark.parametrize(
    ("base", "fixed", "reasons", "warnings"),
    [
        (["f[1]", "f[2]"], ["f[3]", "f[4]"], "", "unstable-id"),
        (["f[1]", "f[1]"], ["f[1]", "f[2]"], "", "unstable-id"),
        (["f[1]=failed", "f[2]=failed"], ["f[1]", "f[2]"], "", "unstable-id"),
        (["f[1]", "f[2]"], ["f[3]=failed", "f[4]=failed"], "still-failing", "unstable-id"),
        (["f[a]"], ["f[b]"], "", "renamed-id"),
        (["f[a]=failed"], ["f[b] f[c]"], "", "renamed-id"),
        (["a@t.py:3"], ["b@t.py:3"], "", "renamed-id"),
        (["f[a]"], ["f[b]=failed"], "still-failing", "renamed-id"),
        (["a@t.py:3"], ["b@t.py:9"], "regression", ""),
        (["f[a]"], ["g[a]"], "regression", ""),
        (["f[a] f[b]"], ["f[c]"], "regression", ""),
        (["f[a]"], ["f[b]=skipped"], "regression", ""),
        (["f[1] f[2]", "f[3] f[4]"], ["f[5]", "f[6]"], "flaky-test", ""),
        (["f[1]", ""], ["f[1]", "f[1]"], "flaky-test", ""),
    ],
)
def test_only_a_lost_or_failing_test_is_a_reason(base, fixed, reasons, warnings):
    judgement = judge_runs(
        [repeat("failed", words) for words in base],
        [repeat("passed", words) for words in fixed],
        NO_LIMITATIONS,
    )
    assert codes(judgement.reasons) == set(reasons.split())
    assert codes(judgement.warnings) == set(warnings.split())
    assert (judgement.fail_to_pass, judgement.pass_to_pass) == (["t.py::new"], ["t.py::old"])


def test_a_file_that_the_solution_breaks_is_not_flaky_for_its_ids():
    broken = RepeatResult(uncollected=["t.py"])
    base = [repeat("failed", "f[1]"), repeat("failed", "f[2]")]
    assert judge_runs(base, [broken, broken], NO_LIMITATIONS).verdict == "invalid"
