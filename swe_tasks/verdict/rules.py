"""The rule that gives a task its verdict. docs/reference/verdicts.md has the same table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from swe_tasks.task.evidence import Verdict
from swe_tasks.task.notes import Note, ReasonCode

# The reasons that hold even though the task's device is absent.
_COUNT_WITHOUT_DEVICE: frozenset[ReasonCode] = frozenset(
    {
        "bad-task",
        "patch-does-not-apply",
        "build-failed",
        "regression",
        "flaky-test",
    }
)


@dataclass(frozen=True)
class RunLimitations:
    """The ways in which a run fell short of a full build of the base commit, on its device."""

    approximate: bool = False  # the snapshot ran on a wheel that is only near it
    stand_in: bool = False  # the patches were written for another snapshot
    not_exercised: tuple[str, ...] = ()  # the solution's files that did not run
    out_of_reach: tuple[str, ...] = ()  # those of them that a CPU may run, and no graft takes in
    # Those of them that only an accelerator runs, each with that device.
    accelerator_files: Mapping[str, str] = field(default_factory=dict)
    lacks_generated_code: bool = False  # one of those files is the input of a code generator
    absent_device: str = ""

    @property
    def is_inexact(self) -> bool:
        """Whether other code ran than the task was written for."""
        return self.approximate or self.stand_in


NO_LIMITATIONS = RunLimitations()


def verdict_for(
    reasons: Sequence[Note],
    limitations: RunLimitations = NO_LIMITATIONS,
    *,
    p2p_in_doubt: bool = False,
    check_failed: bool = False,
) -> Verdict:
    """The first verdict that fits. No other code makes one from reasons.

    `p2p_in_doubt` says that a full build might find a P2P test where this run found none.
    `check_failed` says that a further check, such as a control, has found a fault in a task that
    had its verdict already. Nothing excuses that.
    """
    codes = {reason.code for reason in reasons}
    if check_failed:
        return "invalid"
    if "error" in codes:
        return "error"
    if "flaky-test" in codes:
        return "flaky"
    if codes and codes <= _excusable_codes(limitations, p2p_in_doubt=p2p_in_doubt):
        return "inconclusive"
    if codes:
        return "invalid"
    if limitations.absent_device:
        return "needs-hardware"
    return "valid"


def _excusable_codes(limitations: RunLimitations, *, p2p_in_doubt: bool) -> set[ReasonCode]:
    """The reasons that may be due to the run's limitations, and not to the task."""
    codes: set[ReasonCode] = set()
    if limitations.is_inexact or limitations.not_exercised:
        codes.update(("regression", "still-failing", "no-fail-to-pass"))
        if p2p_in_doubt:
            codes.add("no-pass-to-pass")
    # A lack of generated code can break a compile. Any other file that was left out can't.
    if limitations.is_inexact or limitations.lacks_generated_code:
        codes.add("build-failed")
    return codes


def reasons_that_count(reasons: list[Note], limitations: RunLimitations) -> list[Note]:
    """The reasons, less those that an absent device explains."""
    if not limitations.absent_device:
        return reasons
    return [reason for reason in reasons if reason.code in _COUNT_WITHOUT_DEVICE]
