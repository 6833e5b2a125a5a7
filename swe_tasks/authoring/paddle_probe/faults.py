"""Judge one call: pure functions from what it did to whether it is worth a look."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from .calls import Call
from .models import Observation, Record, Step

# The gravest first. A refusal is an exception where there is no oracle to ask.
Kind = Literal[
    "crash",
    "timeout",
    "garbage",
    "mismatch",
    "gradient",
    "error",
    "accepted",
    "divergence",
    "refusal",
    "ok",
]
Change = Literal["fixed", "broken", "changed"]
Oracle = Literal["numpy", "torch", "dynamic"]

_DEATHS: dict[str, Kind] = {"crashed": "crash", "timeout": "timeout"}
_NAMES: dict[Oracle, str] = {"numpy": "numpy", "torch": "PyTorch", "dynamic": "the dynamic call"}


@dataclass(frozen=True)
class Fault:
    kind: Kind
    message: str
    oracle: Oracle | None = None  # None if it takes no second opinion to see the fault


class Behaviour(Record):
    """What one call did on one wheel, with our judgement of it."""

    kind: Kind
    message: str
    oracle: Oracle | None = None
    observation: Observation
    torch: Observation | None = None

    @property
    def is_sound(self) -> bool:
        return self.kind in ("ok", "refusal")


@dataclass(frozen=True)
class Reference:
    """What the same call did elsewhere, at the zero size and on ordinary input."""

    seen: Observation
    ordinary: Observation

    def as_far_as_it_agrees(self, ordinary: Observation) -> Observation | None:
        """Return the part of the zero-size result that another call can be held to.

        That is the part in which the two calls agree on ordinary input.
        """
        is_comparable = ordinary.forward.returned and ordinary.forward.agrees_with(
            self.ordinary.forward
        )
        if not is_comparable or self.seen.forward.status in _DEATHS:
            return None
        gradients = {}
        for name, gradient in self.seen.gradients.items():
            one, other = ordinary.gradients.get(name), self.ordinary.gradients.get(name)
            if one and other and one.agrees_with(other):
                gradients[name] = gradient
        backward = Step(status="returned", arrays=gradients)
        return Observation(forward=self.seen.forward, backward=backward)


def judge(
    call: Call,
    seen: Observation,
    ordinary: Observation,
    torch: Reference | None = None,
    dynamic: Reference | None = None,
) -> Behaviour:
    """Judge a zero-size call, given what the same call did on ordinary input.

    `dynamic` is for a call on another route, if the dynamic call is sound.
    """
    if not ordinary.gradients:  # no backward pass on ordinary input, so none to judge here
        seen = seen.model_copy(update={"backward": None})
    by_torch = torch.as_far_as_it_agrees(ordinary) if torch else None
    fault = _judge_forward(seen, by_torch) or _judge_backward(call, seen, ordinary.gradients)
    if seen.backward and seen.backward.status in _DEATHS:  # outranks a wrong output
        fault = _judge_backward(call, seen, ordinary.gradients)
    if by_torch and not fault and seen.forward.agrees_with(by_torch.forward):
        fault = _compare_gradients(seen, by_torch, "gradient", "torch")
    if dynamic and (not fault or fault.kind == "refusal"):
        fault = _judge_route(seen, ordinary, dynamic) or fault
    fault = fault or Fault("ok", str(seen.forward))
    return Behaviour(
        kind=fault.kind,
        message=fault.message,
        oracle=fault.oracle,
        observation=seen,
        torch=by_torch,
    )


def judge_ordinary(seen: Observation, dynamic: Observation) -> str | None:
    """Return what is wrong with a call on ordinary input, given what the dynamic one did."""
    fault = _judge_forward(seen, None)
    if fault:
        return fault.message
    if not seen.forward.returned:
        return str(seen.forward)
    if not seen.forward.agrees_with(dynamic.forward):
        return f"{seen.forward}; {_NAMES['dynamic']} {dynamic.forward}"
    return None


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


def _judge_forward(seen: Observation, torch: Observation | None) -> Fault | None:
    """Judge the outputs by numpy's, or by PyTorch's where the catalogue has no numpy."""
    forward = seen.forward
    answers: dict[Oracle, Step] = {}
    if seen.numpy:
        answers["numpy"] = seen.numpy
    if torch:
        answers["torch"] = torch.forward
    opinions = [f"{_NAMES[oracle]} {answer}" for oracle, answer in answers.items()]
    message = "; ".join([str(forward), *opinions])
    if forward.status in _DEATHS:
        return Fault(_DEATHS[forward.status], str(forward))
    if any(array.is_unwritten for array in forward.arrays.values()):
        return Fault("garbage", message)
    if not answers:
        return None if forward.returned else Fault("refusal", message)
    oracle, answer = next(iter(answers.items()))
    if forward.agrees_with(answer):
        return None
    if not forward.returned:
        return Fault("error", "; ".join([*opinions, f"it {forward}"]), oracle)
    return Fault("mismatch" if answer.returned else "accepted", message, oracle)


def _judge_backward(call: Call, seen: Observation, expected: Iterable[str]) -> Fault | None:
    if not (seen.backward and seen.forward.arrays):
        return None
    if not seen.backward.returned:
        kind = _DEATHS.get(seen.backward.status, "gradient")
        return Fault(kind, f"the backward pass {seen.backward}")
    has_no_output = all(0 in array.shape for array in seen.forward.arrays.values())
    for name in expected:
        gradient = seen.gradients.get(name)
        if not gradient:
            return Fault("gradient", f"{name} gets no gradient")
        fact = f"the gradient of {name} is {gradient}"
        if tuple(gradient.shape) != call.inputs[name].shape:
            return Fault("gradient", f"{fact}, not of its shape")
        if gradient.is_unwritten:
            return Fault("garbage", fact)
        if has_no_output and any(gradient.values):
            return Fault("gradient", f"{fact}, though the output is empty")
    return None


def _judge_route(seen: Observation, ordinary: Observation, dynamic: Reference) -> Fault | None:
    """Judge a call on another route by the dynamic call."""
    wanted = dynamic.as_far_as_it_agrees(ordinary)
    if not wanted:
        return None
    is_same = seen.forward.agrees_with(wanted.forward)
    if _dtypes(ordinary.forward) == _dtypes(dynamic.ordinary.forward):  # in place, they may differ
        is_same = _same(seen.forward, wanted.forward)
    if not is_same:
        message = f"{_NAMES['dynamic']} {wanted.forward}; it {seen.forward}"
        return Fault("divergence", message, "dynamic")
    return _compare_gradients(seen, wanted, "divergence", "dynamic")


def _compare_gradients(
    seen: Observation, wanted: Observation, kind: Kind, oracle: Oracle
) -> Fault | None:
    for name, expected in wanted.gradients.items():
        gradient = seen.gradients.get(name)
        if gradient and not gradient.agrees_with(expected):
            message = f"the gradient of {name} is {gradient}; {_NAMES[oracle]} gives {expected}"
            return Fault(kind, message, oracle)
    return None
