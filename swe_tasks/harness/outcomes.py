"""From pytest's reports on one test to its outcome."""

from __future__ import annotations

import re

import pytest

from .limits import DETAIL_CHARACTERS
from .records import FAILING, Outcome, worst

# A frame of pytest, unittest or ours, with its source lines.
_NOISE = re.compile(
    r'^  File "(.*/(_pytest|pluggy|unittest|swe_harness)/|<frozen ).*\n(    .*\n)*', re.MULTILINE
)


def failure_text(report: pytest.TestReport | pytest.CollectReport) -> str:
    why = report.longrepr
    text = why[2] if isinstance(why, tuple) else str(why or "")
    text = _NOISE.sub("", text[-20 * DETAIL_CHARACTERS :])
    return text.strip()[-DETAIL_CHARACTERS:].encode(errors="replace").decode()


class Tally:
    """Gathers the reports on a test's setup, call, subtests and teardown."""

    def __init__(self) -> None:
        self._seen: list[tuple[Outcome, str, str]] = []

    def add(self, report: pytest.TestReport) -> None:
        outcome = _outcome(report)
        if outcome != "passed" or report.when == "call":
            self._seen.append((outcome, report.when or "", failure_text(report)))

    @property
    def outcome(self) -> Outcome:
        return worst(outcome for outcome, _, _ in self._seen) if self._seen else "missing"

    def summary(self) -> dict[str, object]:
        stages = {stage for outcome, stage, _ in self._seen if outcome in FAILING}
        detail = "\n".join([text for _, _, text in self._seen if text][:3])
        return {
            "outcome": self.outcome,
            "detail": detail[-DETAIL_CHARACTERS:],
            "only_teardown": stages == {"teardown"},
        }


def _outcome(report: pytest.TestReport) -> Outcome:
    expected_to_fail = hasattr(report, "wasxfail")
    if report.passed:
        return "xpassed" if expected_to_fail else "passed"
    if report.skipped:
        return "xfailed" if expected_to_fail else "skipped"
    if re.match(r"\[XPASS\(strict\)\]|(Failed: )?Unexpected success$", str(report.longrepr)):
        return "xpassed"
    return "failed" if report.when == "call" else "error"
