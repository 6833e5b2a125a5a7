"""Judge observations: pure functions from what calls did to what is worth a look."""

from collections.abc import Iterable, Mapping
from typing import Literal

from .catalogue import Call, Probe
from .models import Observation, Record, Step

# The gravest first. A refusal is an exception where the catalogue has no numpy to ask.
Kind = Literal[
    "crash", "timeout", "garbage", "mismatch", "gradient", "error", "accepted", "refusal", "ok"
]
Change = Literal["fixed", "broken", "changed"]
Seen = Mapping[str, Observation]  # by the id of the call

_DEATHS: dict[str, Kind] = {"crashed": "crash", "timeout": "timeout"}


class Behaviour(Record):
    """What one call did on one wheel, with our judgement of it."""

    kind: Kind
    message: str
    observation: Observation

    @property
    def is_sound(self) -> bool:
        return self.kind in ("ok", "refusal")


class OperatorFault(Record):
    """A zero-size call that is wrong on a wheel, or that changed between two."""

    call: Call
    wheels: dict[str, Behaviour]
    change: Change | None = None


class Skipped(Record):
    """A call that is wrong on ordinary input: the catalogue's mistake, or a missing operator."""

    call: Call
    wheel: str
    message: str


class Survey(Record):
    """All that a probe found."""

    wheels: list[str]
    operators: int
    calls: int
    findings: list[OperatorFault]
    skipped: list[Skipped]


def survey(probes: list[Probe], seen: Mapping[str, Seen]) -> Survey:
    """Judge every call. `seen` holds one wheel's observations, or an older and a newer one's."""
    findings, skipped = [], []
    for probe in probes:
        usable = {}
        for wheel, observations in seen.items():
            ordinary_fault = _judge_forward(observations[probe.ordinary.id])
            if ordinary_fault:
                _, message = ordinary_fault
                skipped.append(Skipped(call=probe.ordinary, wheel=wheel, message=message))
            else:
                usable[wheel] = observations
        for call in probe.empty:
            wheels = {
                wheel: judge(call, observations[call.id], observations[probe.ordinary.id])
                for wheel, observations in usable.items()
            }
            change = compare(*wheels.values()) if len(wheels) == 2 else None
            if change or any(behaviour.kind != "ok" for behaviour in wheels.values()):
                findings.append(OperatorFault(call=call, wheels=wheels, change=change))
    return Survey(
        wheels=list(seen),
        operators=len({probe.ordinary.operator for probe in probes}),
        calls=sum(len(probe.empty) for probe in probes),
        findings=sorted(findings, key=lambda finding: finding.call.operator.lower()),
        skipped=skipped,
    )


def judge(call: Call, seen: Observation, ordinary: Observation) -> Behaviour:
    """Judge a zero-size call, given what the same call did on ordinary input."""
    expected = list(ordinary.gradients)
    if not expected:  # no backward pass on ordinary input, so none to judge here
        seen = seen.model_copy(update={"backward": None})
    fault = _judge_forward(seen) or _judge_backward(call, seen, expected)
    if seen.numpy and seen.numpy.status == seen.forward.status == "raised":
        fault = None
    if seen.backward and seen.backward.status in _DEATHS:  # outranks a wrong output
        fault = _judge_backward(call, seen, expected)
    kind, message = fault or ("ok", str(seen.forward))
    return Behaviour(kind=kind, message=message, observation=seen)


def compare(old: Behaviour, new: Behaviour) -> Change | None:
    """Return how a call changed between two wheels, or None if it did not."""
    if old.is_sound != new.is_sound:
        return "fixed" if new.is_sound else "broken"
    before, after = old.observation, new.observation
    is_same = _same(before.forward, after.forward)
    if is_same and before.backward and after.backward:
        is_same = _same(before.backward, after.backward)
    if is_same:
        return None
    return "fixed" if (old.kind, new.kind) == ("refusal", "ok") else "changed"


def _same(one: Step, other: Step) -> bool:
    return one.agrees_with(other) and _dtypes(one) == _dtypes(other)


def _dtypes(step: Step) -> list[str]:
    return [array.dtype for array in step.arrays.values()]


def _judge_forward(seen: Observation) -> tuple[Kind, str] | None:
    forward, numpy = seen.forward, seen.numpy
    if forward.status in _DEATHS:
        return _DEATHS[forward.status], str(forward)
    if any(array.is_unwritten for array in forward.arrays.values()):
        return "garbage", f"{forward}; numpy {numpy}" if numpy else str(forward)
    if not numpy:
        return None if forward.returned else ("refusal", str(forward))
    if not forward.returned:
        return "error", f"numpy {numpy}; it {forward}"
    if not numpy.returned:
        return "accepted", f"{forward}; numpy {numpy}"
    if not forward.agrees_with(numpy):
        return "mismatch", f"{forward}; numpy {numpy}"
    return None


def _judge_backward(
    call: Call, seen: Observation, expected: Iterable[str]
) -> tuple[Kind, str] | None:
    if not (seen.backward and seen.forward.arrays):
        return None
    if not seen.backward.returned:
        return _DEATHS.get(seen.backward.status, "gradient"), f"the backward pass {seen.backward}"
    has_no_output = all(0 in array.shape for array in seen.forward.arrays.values())
    for name in expected:
        gradient = seen.gradients.get(name)
        if not gradient:
            return "gradient", f"{name} gets no gradient"
        if tuple(gradient.shape) != call.inputs[name].shape:
            return "gradient", f"the gradient of {name} is {gradient}, not of its shape"
        if gradient.is_unwritten:
            return "garbage", f"the gradient of {name} is {gradient}"
        if has_no_output and any(gradient.values):
            return "gradient", f"the gradient of {name} is {gradient}, though the output is empty"
    return None
