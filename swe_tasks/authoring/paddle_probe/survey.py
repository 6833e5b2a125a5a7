"""Judge all calls of a run, on every wheel and route."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from .calls import Call, Probe
from .faults import Behaviour, Change, Reference, compare, judge, judge_ordinary
from .models import Observation, Record
from .routes import Route

Seen = Mapping[str, Observation]  # by the id of the call


class OperatorFault(Record):
    """A zero-size call that is wrong on a wheel, or that changed between two."""

    call: Call
    wheels: dict[str, Behaviour]
    change: Change | None = None
    repeats: str | None = None  # the id of the dynamic finding, if this one adds only its route


class Skipped(Record):
    """A call that is wrong on ordinary input: the catalogue's mistake, or a missing operator."""

    call: Call
    wheel: str
    message: str


class Survey(Record):
    """All that a probe found."""

    wheels: list[str]
    operators: int
    routes: dict[Route, int]  # how many zero-size calls each took
    torch_calls: int  # the dynamic zero-size calls on which PyTorch had a say
    findings: list[OperatorFault]
    skipped: list[Skipped]

    @property
    def calls(self) -> int:
        return sum(self.routes.values())


@dataclass(frozen=True)
class Evidence:
    """What calls did on one wheel, or on an older and a newer one, and in PyTorch."""

    wheels: Mapping[str, Seen]
    torch: Seen = field(default_factory=dict)

    def ordinary(self, wheel: str, probe: Probe) -> Observation:
        """Return what a probe's ordinary call did, or the dynamic one if that was not made."""
        seen = self.wheels[wheel]
        return seen.get(probe.ordinary.id) or seen[probe.ordinary.dynamic.id]

    def exists(self, wheel: str, call: Call) -> bool:
        return self.wheels[wheel][call.id].forward.status != "absent"

    def ordinary_fault(self, wheel: str, probe: Probe) -> str | None:
        dynamic = self.wheels[wheel][probe.ordinary.dynamic.id]
        return judge_ordinary(self.ordinary(wheel, probe), dynamic)

    def behaviour(self, wheel: str, probe: Probe, call: Call) -> Behaviour:
        seen, twins = self.wheels[wheel], (call.dynamic.id, probe.ordinary.dynamic.id)
        torch = dynamic = None
        if call.dynamic.id in self.torch:
            torch = Reference(*(self.torch[twin] for twin in twins))
        if call.route != "dynamic" and self.behaviour(wheel, probe.dynamic, call.dynamic).is_sound:
            dynamic = Reference(*(seen[twin] for twin in twins))
        return judge(call, seen[call.id], self.ordinary(wheel, probe), torch, dynamic)


def survey(probes: list[Probe], evidence: Evidence) -> Survey:
    """Judge every call. A probe on another route needs the evidence of its dynamic twin too."""
    findings, skipped = [], []
    routes: Counter[Route] = Counter()
    torch_calls = 0
    for probe in probes:
        present = [wheel for wheel in evidence.wheels if evidence.exists(wheel, probe.empty[0])]
        routes[probe.ordinary.route] += len(probe.empty) if present else 0
        usable = []
        for wheel in present:
            if probe.ordinary.route != "dynamic" and evidence.ordinary_fault(wheel, probe.dynamic):
                continue  # it is listed once, as the dynamic call
            fault = evidence.ordinary_fault(wheel, probe)
            if fault:
                skipped.append(Skipped(call=probe.ordinary, wheel=wheel, message=fault))
            else:
                usable.append(wheel)
        for call in probe.empty:
            wheels = {wheel: evidence.behaviour(wheel, probe, call) for wheel in usable}
            if call.route == "dynamic" and any(seen.torch for seen in wheels.values()):
                torch_calls += 1
            change = compare(*wheels.values()) if len(wheels) == 2 else None
            if change or any(behaviour.kind != "ok" for behaviour in wheels.values()):
                findings.append(OperatorFault(call=call, wheels=wheels, change=change))
    by_id = {finding.call.id: finding for finding in findings}
    findings = [_with_repeats(finding, by_id) for finding in findings]
    return Survey(
        wheels=list(evidence.wheels),
        operators=len({probe.ordinary.operator for probe in probes}),
        routes=routes,
        torch_calls=torch_calls,
        findings=sorted(findings, key=lambda finding: finding.call.operator.lower()),
        skipped=skipped,
    )


def _with_repeats(finding: OperatorFault, by_id: Mapping[str, OperatorFault]) -> OperatorFault:
    """Mark a finding that has the same kinds and outputs as the dynamic one."""
    dynamic = by_id.get(finding.call.dynamic.id)
    if not dynamic or dynamic is finding or dynamic.change != finding.change:
        return finding
    for wheel, one in finding.wheels.items():
        other = dynamic.wheels[wheel]
        # Garbage differs with the pattern in memory, which differs with the route.
        is_alike = one.kind == "garbage" or one.observation.forward.agrees_with(
            other.observation.forward
        )
        if one.kind != other.kind or not is_alike:
            return finding
    return finding.model_copy(update={"repeats": dynamic.call.id})
