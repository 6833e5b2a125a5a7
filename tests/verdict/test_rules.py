from itertools import product
from typing import get_args

import pytest

from swe_tasks.harness.contract.report import FAILING, Outcome
from swe_tasks.task.notes import Note
from swe_tasks.verdict.classify import classify
from swe_tasks.verdict.grades import Grade
from swe_tasks.verdict.models import PhaseOutcomes
from swe_tasks.verdict.rules import RunLimitations, verdict_for
from swe_tasks.verdict.scores import pass_at, score, wilson


def kind(base, fixed, is_order_dependent=False):
    return classify(
        PhaseOutcomes(base=list(base), fixed=list(fixed)), is_order_dependent=is_order_dependent
    )


@pytest.mark.parametrize(
    ("base", "fixed", "expected"),
    [
        ("failed crashed", "passed passed", "fail-to-pass"),
        ("passed passed", "passed passed", "pass-to-pass"),
        ("passed passed", "skipped missing", "regression"),
        ("timeout error", "xpassed xpassed", "still-failing"),
        ("skipped skipped", "failed skipped", "still-failing"),
        ("failed skipped", "passed passed", None),
        ("xfailed xfailed", "xpassed xpassed", None),
        ("failed failed", "passed skipped", "flaky-test"),
        ("passed failed", "failed failed", "flaky-test"),
    ],
)
def test_the_table(base, fixed, expected):
    assert kind(base.split(), fixed.split()) == expected


def test_only_steady_failures_that_become_steady_passes_are_fail_to_pass():
    pairs = list(product(get_args(Outcome), repeat=2))
    for base, fixed in product(pairs, pairs):
        is_proof = FAILING.issuperset(base) and set(fixed) == {"passed"}
        assert (kind(base, fixed) == "fail-to-pass") == is_proof
        assert kind(base, fixed, is_order_dependent=True) != "fail-to-pass"


@pytest.mark.parametrize(
    ("reasons", "limitations", "verdict"),
    [
        ("regression flaky-test", RunLimitations(approximate=True), "flaky"),
        ("still-failing", RunLimitations(), "invalid"),
        ("still-failing", RunLimitations(not_exercised=("a.cu",)), "inconclusive"),
        ("build-failed", RunLimitations(not_exercised=("a.cu",)), "invalid"),
        ("build-failed", RunLimitations(approximate=True), "inconclusive"),
        (
            "build-failed",
            RunLimitations(not_exercised=("ops.yaml",), lacks_generated_code=True),
            "inconclusive",
        ),
        ("error flaky-test", RunLimitations(), "error"),
        ("no-pass-to-pass", RunLimitations(approximate=True), "invalid"),
        ("still-failing canary-passed", RunLimitations(approximate=True), "invalid"),
        ("", RunLimitations(absent_device="cuda"), "needs-hardware"),
        ("", RunLimitations(approximate=True), "valid"),
    ],
)
def test_the_first_verdict_that_fits(reasons, limitations, verdict):
    assert (
        verdict_for([Note(code=code, message="") for code in reasons.split()], limitations)
        == verdict
    )


def test_statistics_agree_with_values_worked_by_formula():
    assert wilson(8, 10) == (0.4902, 0.9433)
    assert wilson(0, 10) == (0.0, 0.2775)
    assert pass_at(2, [True, False, False, False]) == 0.5


def test_an_error_is_not_held_against_a_model():
    grades = [Grade(id="a", model="m", status="resolved"), Grade(id="b", model="m", status="error")]
    result = score("m", grades, {"a": "exact", "b": "exact", "c": "reconstructed"})
    assert (result.tasks, result.rate, result.errored, result.missing) == (2, 0.5, ["b"], ["c"])
    assert {name: part.rate for name, part in result.by_fidelity.items()} == {
        "exact": 1,
        "reconstructed": 0,
    }
