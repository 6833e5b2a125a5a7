import pytest

from swe_tasks.authoring.paddle_probe.calls import Call, Input, Probe
from swe_tasks.authoring.paddle_probe.demand import Demand, can_be_met, demand_for
from swe_tasks.authoring.paddle_probe.models import Array, Observation, Step
from swe_tasks.authoring.paddle_probe.survey import Evidence


def call(size):
    return Call("f", "paddle.f(x)", "", {"x": Input("float32", (size,))})


def number(value, dtype="float32"):
    return Array(shape=[], dtype=dtype, values=[value])


def returns(*arguments):
    return Observation(forward=Step(status="returned", arrays={"0": number(*arguments)}))


DYNAMIC = Probe(call(2), (call(0),))
(STATIC,) = DYNAMIC.on("static")
USUAL = returns(5)
RAISES = Observation(forward=Step(status="raised", message="ValueError: no"))
DIES = Observation(forward=Step(status="crashed", message="SIGSEGV"))


def wheel(dynamic, static, static_ordinary=USUAL):
    return {
        call(2).id: USUAL,
        call(0).id: dynamic,
        STATIC.ordinary.id: static_ordinary,
        STATIC.empty[0].id: static,
    }


@pytest.mark.parametrize(
    ("dynamic", "static", "torch", "demand"),
    [
        (returns(1), RAISES, None, Demand([number(1)])),
        (RAISES, returns(2), None, Demand([number(2)])),  # the route that works is believed
        (DIES, DIES, returns(3, "float64"), Demand([number(3)])),
        (DIES, DIES, RAISES, Demand(raises="Exception")),
        (DIES, DIES, None, Demand(may_refuse=True)),
    ],
)
def test_what_is_demanded_where_no_release_has_a_fix(dynamic, static, torch, demand):
    by_torch = {call(2).id: USUAL, call(0).id: torch} if torch else {}
    evidence = Evidence({"base": wheel(dynamic, static)}, by_torch)
    assert demand_for(STATIC, evidence, "base", None) == demand


@pytest.mark.parametrize(
    ("base", "fixed", "is_tested"),
    [
        (wheel(DIES, DIES), wheel(returns(1), returns(1)), True),
        (wheel(DIES, DIES), wheel(returns(1), DIES), False),
        (wheel(DIES, DIES, static_ordinary=RAISES), wheel(returns(1), returns(1)), False),
    ],
)
def test_a_route_is_left_out_if_no_fix_of_the_zero_size_would_mend_it(base, fixed, is_tested):
    evidence = Evidence({"base": base, "fixed": fixed})
    demand = demand_for(DYNAMIC, evidence, "base", "fixed")
    assert can_be_met(demand, STATIC, evidence, "base", "fixed") == is_tested
