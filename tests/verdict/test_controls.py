"""What a task's tests on released wheels do to its verdict."""

import pytest

from support import codes
from swe_tasks.verdict.controls import with_controls, with_fix_in_wheel
from swe_tasks.verdict.models import Check, TaskResult


@pytest.mark.parametrize(
    ("unbuilt", "existing", "verdict", "reasons"),
    [
        ([], [], "valid", set()),
        (["op.cc"], ["b"], "valid", set()),
        (["op.cc"], ["a"], "inconclusive", {"no-pass-to-pass"}),
    ],
)
def test_a_wheel_with_the_fix_puts_new_p2p_tests_in_doubt(unbuilt, existing, verdict, reasons):
    valid = TaskResult(id="id", verdict="valid", fail_to_pass=["a"], pass_to_pass=["b"])
    result = with_fix_in_wheel(valid, "acme==2", unbuilt, lambda test: test in existing)
    assert (result.verdict, codes(result.reasons)) == (verdict, reasons)
    assert codes(result.warnings) == {"wheel-holds-fix" if unbuilt else "rewound"}


@pytest.mark.parametrize(
    ("verdict", "afterwards"), [("valid", "invalid"), ("needs-hardware", "needs-hardware")]
)
def test_a_control_that_fails_counts_only_with_the_device(verdict, afterwards):
    result = TaskResult(id="id", verdict=verdict)
    holding = Check(kind="control", name="one", holds=True, detail="")
    failing = Check(kind="control", name="two", holds=False, detail="")
    assert with_controls(result, [holding]).verdict == verdict
    failed = with_controls(result, [holding, failing])
    assert failed.verdict == afterwards
    assert codes(failed.reasons + failed.warnings) == {"control-failed"}
