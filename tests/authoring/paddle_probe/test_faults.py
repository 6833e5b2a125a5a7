import math

import pytest

from swe_tasks.authoring.paddle_probe.calls import Call, Input, Probe
from swe_tasks.authoring.paddle_probe.faults import Reference, judge
from swe_tasks.authoring.paddle_probe.models import Array, Observation, Step
from swe_tasks.authoring.paddle_probe.survey import Evidence, survey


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
ONES = returns([3], 1, 1, 1, name="x")
USUAL = seen(returns([], 1), backward=ONES)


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
        (seen(returns([], 3.003922), None, ZEROS), "garbage"),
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


@pytest.mark.parametrize(
    ("observation", "torch", "verdict"),
    [
        (seen(RAISES), seen(RAISES), ("ok", None)),
        (seen(RAISES), seen(ZERO), ("error", "torch")),
        (seen(ZERO, None, ZEROS), seen(RAISES), ("accepted", "torch")),
        (seen(ZERO, None, ZEROS), seen(NAN), ("mismatch", "torch")),
        (seen(ZERO, ZERO, ZEROS), seen(NAN, None, ONES), ("ok", None)),  # numpy comes first
        (seen(ZERO, ZERO, ZEROS), seen(ZERO, None, ONES), ("gradient", "torch")),
        (seen(ZERO, None, ZEROS), seen(ZERO, None, RAISES), ("ok", None)),
        (seen(RAISES), seen(DIES), ("refusal", None)),
    ],
)
def test_torch_as_an_oracle(observation, torch, verdict):
    behaviour = judge(call(0), observation, USUAL, torch=Reference(torch, USUAL))
    assert (behaviour.kind, behaviour.oracle) == verdict


def test_torch_has_no_say_in_what_differs_on_ordinary_input():
    other_values = Reference(seen(NAN), seen(returns([], 2)))
    other_gradients = Reference(seen(ZERO, None, ONES), seen(USUAL.forward, None, ZEROS))
    for torch in (other_values, other_gradients):
        assert judge(call(0), seen(ZERO, None, ZEROS), USUAL, torch=torch).kind == "ok"


def on_route(observation, dynamic, ordinary=USUAL):
    (probe,) = PROBE.on("static")
    observations = wheel(dynamic) | {probe.ordinary.id: ordinary, probe.empty[0].id: observation}
    return survey([PROBE, probe], Evidence({"only": observations}))


@pytest.mark.parametrize(
    ("observation", "dynamic", "kinds"),
    [
        (seen(ZERO, None, ZEROS), seen(ZERO, None, ZEROS), []),
        (seen(NAN, None, ZEROS), seen(ZERO, None, ZEROS), ["divergence"]),
        (seen(RAISES), seen(ZERO, None, ZEROS), ["divergence"]),
        (seen(ZERO, None, ONES), seen(ZERO, None, ZEROS), ["divergence"]),
        (seen(returns([0], dtype="int64"), None, ZEROS), seen(EMPTY, None, ZEROS), ["divergence"]),
        (seen(ZERO, None, ZEROS), seen(RAISES), ["refusal", "divergence"]),
        (seen(RAISES, ZERO), seen(ZERO, ZERO, ZEROS), ["error"]),
        (seen(ZERO, None, ZEROS), seen(DIES), ["crash"]),  # a faulty call is no yardstick
    ],
)
def test_a_route_is_judged_by_the_dynamic_call_too(observation, dynamic, kinds):
    findings = on_route(observation, dynamic).findings
    assert [finding.wheels["only"].kind for finding in findings] == kinds


def test_a_fault_that_the_dynamic_call_has_too_is_marked():
    assert [found.repeats for found in on_route(seen(DIES), seen(DIES)).findings] == [
        None,
        call(0).id,
    ]
    assert [found.repeats for found in on_route(seen(RAISES), seen(DIES)).findings] == [None, None]


def test_a_route_that_differs_on_ordinary_input_is_skipped():
    result = on_route(seen(DIES), seen(EMPTY, None, ZEROS), ordinary=seen(returns([], 2)))
    assert (result.findings, [skip.call.route for skip in result.skipped]) == ([], ["static"])


def test_a_form_that_paddle_lacks_is_neither_counted_nor_skipped():
    absent = seen(Step(status="absent"))
    result = on_route(absent, seen(EMPTY, None, ZEROS), ordinary=absent)
    assert (result.findings, result.skipped, result.calls) == ([], [], 1)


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
    result = survey([PROBE], Evidence({"old": wheel(old), "new": wheel(new)}))
    assert [finding.change for finding in result.findings] == changes


@pytest.mark.parametrize("ordinary", [seen(RAISES), seen(ZERO, NAN), seen(ZERO, RAISES)])
def test_a_call_that_is_wrong_on_ordinary_input_is_no_finding_and_no_change(ordinary):
    wheels = {"old": wheel(seen(DIES), ordinary), "new": wheel(seen(EMPTY, None, ZEROS))}
    result = survey([PROBE], Evidence(wheels))
    assert result.findings == []
    assert [skip.wheel for skip in result.skipped] == ["old"]


def test_what_a_busy_machine_may_cause_is_not_remembered():
    assert seen(DIES).is_repeatable
    assert not seen(Step(status="timeout")).is_repeatable
    assert not seen(EMPTY, None, Step(status="crashed", message="SIGKILL")).is_repeatable
