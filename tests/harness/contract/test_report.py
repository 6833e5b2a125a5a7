from typing import get_args

from swe_tasks.harness.contract.report import Outcome
from swe_tasks.harness.portable.outcomes import OUTCOMES


def test_workers_know_every_outcome():
    assert get_args(Outcome) == OUTCOMES
