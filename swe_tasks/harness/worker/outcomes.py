"""From a runner's reports on one test to its outcome."""

import re
from typing import List, NamedTuple

from ..contract.limits import DETAIL_CHARACTERS
from ..portable.events import Finished
from ..portable.layout import PYTEST_INTERNALS
from ..portable.outcomes import FAILING, Outcome, worst

_RUNNER_PACKAGES = "|".join([*PYTEST_INTERNALS, "unittest", "swe_harness"])
# A traceback's frame in pytest, unittest or the harness, with its source lines.
_RUNNER_FRAME = re.compile(
    rf'^  File "(.*/({_RUNNER_PACKAGES})/|<frozen ).*\n(    .*\n)*', re.MULTILINE
)
_SEARCHED_CHARACTERS = 20 * DETAIL_CHARACTERS
_MAX_TEXTS = 3  # of the reports on one test


def shortened(text: str) -> str:
    """The end of a traceback, without the test runner's frames."""
    text = _RUNNER_FRAME.sub("", text[-_SEARCHED_CHARACTERS:])
    return text.strip()[-DETAIL_CHARACTERS:].encode(errors="replace").decode()


class _Stage(NamedTuple):
    """What one report says."""

    name: str  # setup, call or teardown
    outcome: Outcome
    text: str


class Tally:
    """Gathers the reports on a test's setup, call, subtests and teardown."""

    def __init__(self) -> None:
        self._stages: List[_Stage] = []

    def add(self, stage: str, outcome: Outcome, text: str = "") -> None:
        """Count the outcome of a test's `setup`, `call` or `teardown`."""
        self._stages.append(_Stage(stage, outcome, text))

    @property
    def outcome(self) -> Outcome:
        """The worst outcome of any stage."""
        if not self._stages:
            return "missing"
        return worst(stage.outcome for stage in self._stages)

    def as_event(self) -> Finished:
        """The test's result."""
        failed_stages = {stage.name for stage in self._stages if stage.outcome in FAILING}
        texts = [stage.text for stage in self._stages if stage.text]
        detail = "\n".join(texts[:_MAX_TEXTS])[-DETAIL_CHARACTERS:]
        return Finished(self.outcome, detail, failed_only_in_teardown=failed_stages == {"teardown"})
