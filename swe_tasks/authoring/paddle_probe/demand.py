"""Decide what a started task's tests demand of a zero-size call, and on which routes."""

import builtins
import math
from dataclasses import dataclass, field

from .calls import Call, Probe
from .faults import Behaviour
from .models import Array, Observation
from .survey import Evidence


@dataclass(frozen=True)
class Demand:
    """What a test demands of a call. What is not known is not demanded."""

    outputs: list[Array] | None = None
    gradients: dict[str, Array] = field(default_factory=dict)  # without values, only a shape
    raises: str = ""
    may_refuse: bool = False


def demand_for(probe: Probe, evidence: Evidence, base: str, fixed: str | None) -> Demand:
    """Return what the one zero-size call of a probe should do."""
    (call,) = probe.empty
    if fixed:
        return _as_observed(evidence.behaviour(fixed, probe, call).observation)
    seen, usual = evidence.behaviour(base, probe, call), evidence.ordinary(base, probe)
    dynamic = evidence.behaviour(base, probe.dynamic, call.dynamic)
    if dynamic.kind == "ok":
        wanted = _as_observed(dynamic.observation)
        if wanted.outputs is None:
            return Demand(raises="Exception")  # each mode has its own
        gradients = {name: g for name, g in wanted.gradients.items() if name in usual.gradients}
        return Demand(_with_dtypes(wanted.outputs, usual), gradients)
    return _as_it_should_be(call, seen, usual)


def can_be_met(
    demand: Demand, probe: Probe, evidence: Evidence, base: str, fixed: str | None
) -> bool:
    """Tell whether it is fair to make the demand on the route of this probe too."""
    (call,) = probe.empty
    for wheel in filter(None, (base, fixed)):
        if not evidence.exists(wheel, call) or evidence.ordinary_fault(wheel, probe):
            return False
    if fixed:
        return _meets(evidence.behaviour(fixed, probe, call), demand)
    usual = evidence.ordinary(base, probe)
    outputs = demand.outputs or []
    has_dtypes = [out.dtype for out in _with_dtypes(outputs, usual)] == [o.dtype for o in outputs]
    return has_dtypes and demand.gradients.keys() <= usual.gradients.keys()


def _meets(behaviour: Behaviour, demand: Demand) -> bool:
    found = _as_observed(behaviour.observation)
    if not behaviour.is_sound or found.raises != demand.raises:
        return False
    if not demand.gradients.keys() <= found.gradients.keys():
        return False
    wanted = [*(demand.outputs or []), *demand.gradients.values()]
    given = [*(found.outputs or []), *(found.gradients[name] for name in demand.gradients)]
    if len(given) != len(wanted):
        return False
    pairs = zip(given, wanted, strict=True)
    return all(one.agrees_with(other) and one.dtype == other.dtype for one, other in pairs)


def _as_observed(seen: Observation) -> Demand:
    """Demand what a wheel was seen to do."""
    if not seen.forward.returned:
        name = seen.forward.message.partition(":")[0]
        return Demand(raises=name if hasattr(builtins, name) else "Exception")
    return Demand(list(seen.forward.arrays.values()), seen.gradients)


def _as_it_should_be(call: Call, base: Behaviour, usual: Observation) -> Demand:
    """Demand an oracle's answer, or else the part of the wheel's answer that is not at fault."""
    seen, torch = base.observation, base.torch
    oracle = seen.numpy or (torch.forward if torch else None)
    if oracle and not oracle.returned:
        return Demand(raises="Exception")
    answer = oracle or seen.forward
    if not answer.returned:
        return Demand(may_refuse=base.kind != "refusal")
    outputs = _with_dtypes(list(answer.arrays.values()), usual)
    if any(output.is_unwritten for output in outputs):  # zeros are a guess, for the author to check
        outputs = [o.model_copy(update={"values": [0.0] * len(o.values)}) for o in outputs]
    known = torch.gradients if torch and torch.forward.agrees_with(answer) else {}
    has_no_output = all(0 in output.shape for output in outputs)
    gradients = {}
    for name, gradient in usual.gradients.items():
        shape = list(call.inputs[name].shape)
        values = []
        if name in known:
            values = known[name].values
        elif has_no_output:
            parts = 2 if gradient.dtype.startswith("complex") else 1
            values = [0.0] * (math.prod(shape) * parts)
        gradients[name] = Array(shape=shape, dtype=gradient.dtype, values=values)
    return Demand(outputs, gradients if outputs else {})


def _with_dtypes(outputs: list[Array], usual: Observation) -> list[Array]:
    """Give outputs the dtypes that they have on ordinary input, since an oracle has its own."""
    dtypes = [array.dtype for array in usual.forward.arrays.values()]
    pairs = zip(outputs, dtypes, strict=False)
    typed = [output.model_copy(update={"dtype": dtype}) for output, dtype in pairs]
    return typed + outputs[len(typed) :]
