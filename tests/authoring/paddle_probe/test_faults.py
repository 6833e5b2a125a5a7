import math

import pytest

from swe_tasks.authoring.paddle_probe.catalogue import Call, Input, Probe
from swe_tasks.authoring.paddle_probe.faults import judge, survey
from swe_tasks.authoring.paddle_probe.models import Array, Observation, Step


def returns(shape, *values, name="0", dtype="float32"):
    return Step(status="returned", arrays={name: Array(shape=shape, dtype=dtype, values=values)})


def call(*shape):
    return Call("f", "f(x, y)", "", {"x": Input("float32", (3,)), "y": Input("float32", shape)})


def seen(forward, numpy=None, backward=None):
    return Observation(forward=forward, numpy=numpy, backward=backward)


PROBE = Probe(call(2), (call(0),))
RAISES = Step(status="raised", message="ValueError: no")
DIES = Step(status="crashed", message="SIGSEGV")
EMPTY, NAN, ZERO = returns([0]), returns([], math.nan), returns([], 0)
ZEROS = returns([3], 0, 0, 0, name="x")
USUAL = seen(returns([], 1), backward=returns([3], 1, 1, 1, name="x"))


@pytest.mark.parametrize(
    ("observation", "kind"),
    [
        (seen(NAN, NAN, ZEROS), "ok"),
        (seen(ZERO, returns([], 0, dtype="float64"), ZEROS), "ok"),
        (seen(RAISES, RAISES), "ok"),
        (seen(RAISES), "refusal"),
        (seen(RAISES, EMPTY), "error"),
        (seen(ZERO, RAISES, ZEROS), "accepted"),
        (seen(ZERO, NAN, ZEROS), "mismatch"),
        (seen(EMPTY, returns([0, 3]), ZEROS), "mismatch"),
        (seen(returns([], 1.536522e16), None, ZEROS), "garbage"),
        (seen(ZERO, ZERO, returns([3], 0, 0, 1.536522e16, name="x")), "garbage"),
        (seen(Step(status="returned"), None, Step(status="returned")), "ok"),
        (seen(DIES, RAISES), "crash"),
        (seen(ZERO, NAN, DIES), "crash"),
        (seen(Step(status="timeout")), "timeout"),
        (seen(EMPTY, EMPTY, RAISES), "gradient"),
        (seen(EMPTY, EMPTY, Step(status="returned")), "gradient"),
        (seen(EMPTY, EMPTY, returns([0], name="x")), "gradient"),
        (seen(EMPTY, EMPTY, returns([3], 0, 7, 0, name="x")), "gradient"),
    ],
)
def test_kinds(observation, kind):
    assert judge(call(0), observation, USUAL).kind == kind


def test_an_operator_without_a_backward_pass_is_not_blamed_for_it():
    assert judge(call(0), seen(EMPTY, EMPTY, RAISES), seen(ZERO, ZERO, RAISES)).kind == "ok"


def wheel(observation, ordinary=USUAL):
    return {call(2).id: ordinary, call(0).id: observation}


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        (seen(DIES), seen(RAISES), ["fixed"]),
        (seen(RAISES), seen(EMPTY, None, ZEROS), ["fixed"]),
        (seen(EMPTY, None, ZEROS), seen(EMPTY, None, DIES), ["broken"]),
        (seen(EMPTY, None, ZEROS), seen(RAISES), ["changed"]),
        (seen(ZERO, None, ZEROS), seen(NAN, None, ZEROS), ["changed"]),
        (seen(RAISES), seen(Step(status="raised", message="OSError: other words")), [None]),
        (seen(NAN, None, ZEROS), seen(NAN, None, ZEROS), []),
    ],
)
def test_changes(old, new, changes):
    result = survey([PROBE], {"old": wheel(old), "new": wheel(new)})
    assert [finding.change for finding in result.findings] == changes


@pytest.mark.parametrize("ordinary", [seen(RAISES), seen(ZERO, NAN), seen(ZERO, RAISES)])
def test_a_call_that_is_wrong_on_ordinary_input_is_no_finding_and_no_change(ordinary):
    wheels = {"old": wheel(seen(DIES), ordinary), "new": wheel(seen(EMPTY, None, ZEROS))}
    result = survey([PROBE], wheels)
    assert result.findings == []
    assert [skip.wheel for skip in result.skipped] == ["old"]


def test_what_a_busy_machine_may_cause_is_not_remembered():
    assert seen(DIES).is_repeatable
    assert not seen(Step(status="timeout")).is_repeatable
    assert not seen(EMPTY, None, Step(status="crashed", message="SIGKILL")).is_repeatable
