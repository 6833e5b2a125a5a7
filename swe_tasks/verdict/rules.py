"""A task's verdict, from the outcomes of its two phases."""

from dataclasses import dataclass

from ..harness.job import Phase
from ..harness.records import Run
from ..task.evidence import Note, Verdict
from .advice import broken_script, lack_of, notes_on
from .classify import Kind, classify, fails_alone, tabulate
from .models import Outcomes

_COUNT_WITHOUT_DEVICE = frozenset(
    {"bad-task", "patch-does-not-apply", "build-failed", "regression", "flaky-test"}
)


@dataclass(frozen=True)
class Circumstances:
    """What, besides the outcomes, bears on a verdict."""

    approximate: bool = False
    not_exercised: tuple[str, ...] = ()
    absent_device: str = ""
    stand_in: bool = False

    @property
    def is_inexact(self) -> bool:
        return self.approximate or self.stand_in


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reasons: list[Note]
    warnings: list[Note]
    fail_to_pass: list[str]
    pass_to_pass: list[str]
    tests: dict[str, Outcomes]
    failures: dict[str, dict[Phase, str]]


def judge(base: list[Run], fixed: list[Run], circumstances: Circumstances) -> Judgement:
    tests = tabulate(base, fixed)
    by_kind: dict[Kind | None, list[str]] = {}
    for test, outcomes in tests.items():
        by_kind.setdefault(classify(outcomes, fails_alone=fails_alone(test, base)), []).append(test)
    fail_to_pass, pass_to_pass = (by_kind.get(k, []) for k in ("fail-to-pass", "pass-to-pass"))
    failures = {test: said for test in tests if (said := _failures(test, base, fixed))}

    def notes(*kinds: Kind) -> list[Note]:
        return [n for k in kinds for n in notes_on(k, by_kind.get(k, []), tests, failures)]

    reasons = notes("flaky-test", "regression", "still-failing") + disarmed(fixed)
    reasons += [broken_script(run.script_failure) for run in fixed if run.script_failure][:1]
    if not fail_to_pass:
        reasons.append(lack_of("no-fail-to-pass", by_kind.get(None, []), tests, failures))
    if not pass_to_pass:
        reasons.append(lack_of("no-pass-to-pass", by_kind.get(None, []), tests, failures))
    if circumstances.absent_device:
        reasons = [reason for reason in reasons if reason.code in _COUNT_WITHOUT_DEVICE]
    # Whether a test that is no P2P test here could be one on a full build.
    may_gain = bool(by_kind.keys() - {"fail-to-pass"}) if circumstances.is_inexact else False
    verdict = decide(reasons, circumstances, p2p_in_doubt=may_gain or "regression" in by_kind)
    warnings = notes("order-dependent") + explain(verdict, circumstances)
    return Judgement(verdict, reasons, warnings, fail_to_pass, pass_to_pass, tests, failures)


def decide(
    reasons: list[Note], circumstances: Circumstances, *, p2p_in_doubt: bool = False
) -> Verdict:
    codes = {reason.code for reason in reasons}
    if "flaky-test" in codes:
        return "flaky"
    if not codes:
        return "needs-hardware" if circumstances.absent_device else "valid"
    doubtful = set()
    if circumstances.is_inexact or circumstances.not_exercised:
        doubtful = {"regression", "still-failing", "no-fail-to-pass"}
        doubtful |= {"no-pass-to-pass"} if p2p_in_doubt else set()
    # Generated code can break a compile. CUDA that was left out can't.
    if circumstances.is_inexact or any(p.endswith(".yaml") for p in circumstances.not_exercised):
        doubtful.add("build-failed")
    return "inconclusive" if codes <= doubtful else "invalid"


def explain(verdict: Verdict, circumstances: Circumstances) -> list[Note]:
    """Why a verdict stops short of valid or invalid."""
    if verdict == "needs-hardware":
        message = (
            f"The task needs {circumstances.absent_device}, which this machine or its wheel lacks. "
            "What can run without it has run."
        )
    elif verdict == "inconclusive":
        causes = ["the snapshot ran on a wheel that is only near it"] * circumstances.approximate
        if circumstances.not_exercised:
            causes.append(f"{', '.join(circumstances.not_exercised)} did not run")
        remedies = ['a full build (build = "command")'] * bool(causes)
        if circumstances.stand_in:
            causes.insert(0, "the snapshot only stands in for the base commit")
            remedies.insert(0, "that commit (import --repo)")
        remedy = " and ".join(remedies).capitalize()
        message = (
            f"The task may not be at fault: {', and '.join(causes)}. {remedy} would settle it."
        )
    else:
        return []
    return [Note(code=verdict, message=message)]


def disarmed(runs: list[Run]) -> list[Note]:
    return [
        Note(
            code="canary-passed",
            message=f"A check that must fail has passed: the code under test has disarmed {what}.",
        )
        for what in sorted({what for run in runs for what in run.passed_canaries})
    ]


def _failures(test: str, base: list[Run], fixed: list[Run]) -> dict[Phase, str]:
    phases: dict[Phase, list[Run]] = {"base": base, "fixed": fixed}
    said = {
        phase: next(filter(None, (run.detail(test) for run in runs)), "")
        for phase, runs in phases.items()
    }
    return {phase: text for phase, text in said.items() if text}
