"""Gather the reasons and warnings that a task's two phases give, and ask for the verdict."""

from collections import defaultdict
from dataclasses import dataclass, field

from swe_tasks.harness.contract.job import Phase
from swe_tasks.harness.contract.report import FAILING, RepeatResult
from swe_tasks.task.evidence import Verdict
from swe_tasks.task.notes import Note

from . import messages
from .caveats import verdict_caveats
from .changing_ids import find_changing_ids
from .classify import REASON_FAULTS, WARNING_FAULTS, Category, classify, tabulate
from .models import PhaseOutcomes
from .rules import RunLimitations, reasons_that_count, verdict_for

# The tests of each category. Those under None count for nothing.
_TestsByCategory = defaultdict[Category | None, list[str]]


@dataclass(frozen=True)
class Judgement:
    """The part of a `TaskResult` that follows from the two phases alone."""

    verdict: Verdict
    reasons: list[Note]
    warnings: list[Note]
    fail_to_pass: list[str] = field(default_factory=list)
    pass_to_pass: list[str] = field(default_factory=list)
    tests: dict[str, PhaseOutcomes] = field(default_factory=dict)
    failures: dict[str, dict[Phase, str]] = field(default_factory=dict)
    changing_ids: list[str] = field(default_factory=list)


def judge_failure(failure: Note, limitations: RunLimitations) -> Judgement:
    """Judge a task whose tests did not run, for the reason `failure`."""
    verdict = verdict_for([failure], limitations)
    return Judgement(verdict, [failure], verdict_caveats(verdict, limitations, [failure]))


def judge_runs(
    base: list[RepeatResult], fixed: list[RepeatResult], limitations: RunLimitations
) -> Judgement:
    """Judge a task by the repeats of its two phases."""
    tests = tabulate(base, fixed)
    by_category: _TestsByCategory = defaultdict(list)
    failures = {}
    changing_ids = find_changing_ids(base, fixed)
    order_dependent = {test for run in base for test in run.order_dependent}
    for test, outcomes in tests.items():
        category = classify(outcomes, is_order_dependent=test in order_dependent)
        if test in changing_ids:
            # Whatever its id, a test that fails with the solution fails the project's own run.
            category = changing_ids[test] if FAILING.isdisjoint(outcomes.fixed) else "still-failing"
        by_category[category].append(test)
        if category == "order-dependent":
            by_category["pass-to-pass"].append(test)
        texts = _failure_texts(test, {"base": base, "fixed": fixed})
        if texts:
            failures[test] = texts

    all_reasons = _reasons(by_category, tests, failures, fixed, is_inexact=limitations.is_inexact)
    reasons = reasons_that_count(all_reasons, limitations)
    p2p_in_doubt = bool(by_category["regression"])
    if limitations.is_inexact and len(by_category["fail-to-pass"]) < len(tests):
        p2p_in_doubt = True  # on the real code, any test but an F2P one might be P2P
    verdict = verdict_for(reasons, limitations, p2p_in_doubt=p2p_in_doubt)

    warnings = []
    for fault in WARNING_FAULTS:
        warnings += messages.fault_notes(fault, by_category[fault], tests, failures)
    warnings += verdict_caveats(verdict, limitations, all_reasons)
    return Judgement(
        verdict=verdict,
        reasons=reasons,
        warnings=warnings,
        fail_to_pass=by_category["fail-to-pass"],
        pass_to_pass=by_category["pass-to-pass"],
        tests=tests,
        failures=failures,
        changing_ids=[*by_category["renamed-id"], *by_category["unstable-id"]],
    )


def _reasons(
    by_category: _TestsByCategory,
    tests: dict[str, PhaseOutcomes],
    failures: messages.Failures,
    fixed: list[RepeatResult],
    *,
    is_inexact: bool,
) -> list[Note]:
    """Every reason why the task is not valid, in the order in which a result gives them."""
    reasons = []
    for fault in REASON_FAULTS:
        reasons += messages.fault_notes(
            fault, by_category[fault], tests, failures, is_inexact=is_inexact
        )
    reasons += messages.canary_notes(fixed)
    script_failures = [run.script_failure for run in fixed if run.script_failure]
    if script_failures:
        reasons.append(messages.broken_script_note(script_failures[0]))
    uncounted = by_category[None]
    if not by_category["fail-to-pass"]:
        reasons.append(messages.no_test_note("no-fail-to-pass", uncounted, tests, failures))
    if not by_category["pass-to-pass"]:
        reasons.append(messages.no_test_note("no-pass-to-pass", uncounted, tests, failures))
    return reasons


def _failure_texts(test: str, phases: dict[Phase, list[RepeatResult]]) -> dict[Phase, str]:
    """Why a test did not pass in each phase, from the first repeat that tells."""
    texts = {}
    for phase, runs in phases.items():
        for run in runs:
            text = run.detail(test)
            if text:
                texts[phase] = text
                break
    return texts
