import pytest
from rich.console import Console

from swe_tasks.cli.results import print_results
from swe_tasks.verdict.models import Check, TaskResult


@pytest.mark.parametrize(("field", "kind"), [("checks", "hunk"), ("mutants", "mutant")])
def test_a_long_run_shows_the_valid_task_whose_tests_are_weak(field, kind, capsys):
    failed = Check(kind=kind, name="code.patch:5", holds=False, detail="the tests accept it")
    results = [TaskResult(id=f"sound-{number}", verdict="valid") for number in range(60)]
    results.append(TaskResult(id="weak", verdict="valid", **{field: [failed]}))
    print_results(results, Console())
    printed = capsys.readouterr().out
    assert "weak: valid" in printed
    assert "sound-" not in printed
