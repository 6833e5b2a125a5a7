"""What pytest's reports say of a test."""

import pytest

from ..portable.outcomes import Outcome
from . import pytest_compat
from .outcomes import Tally, shortened


class PytestTally(Tally):
    """A tally that reads pytest's reports."""

    def add_report(self, report: "pytest.TestReport") -> None:
        """Count a report. A setup or a teardown that passes is not yet a pass of the test."""
        if str(report.outcome) == "rerun":
            self._stages.clear()  # a plugin tries the test again, and the last attempt counts
            return
        outcome = _outcome(report)
        if outcome != "passed" or report.when == "call":
            self.add(report.when or "", outcome, failure_text(report))


def failure_text(report: "pytest.TestReport | pytest.CollectReport") -> str:
    """The end of a report's traceback without the test runner's frames, or a skip's reason."""
    if isinstance(report.longrepr, tuple):
        _file, _line, text = report.longrepr
    else:
        text = str(report.longrepr or "")
    return shortened(text)


def _outcome(report: "pytest.TestReport") -> Outcome:
    expected_to_fail = hasattr(report, "wasxfail")
    if report.passed:
        return "xpassed" if expected_to_fail else "passed"
    if report.skipped:
        return "xfailed" if expected_to_fail else "skipped"
    if pytest_compat.is_unexpected_pass(report):
        return "xpassed"
    return "failed" if report.when == "call" else "error"
