"""Make the calls that a survey needs, and no others."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from .calls import Call, Probe
from .on_torch import Torch
from .on_wheel import observe
from .routes import STATIC_ROUTES
from .run import Workers
from .survey import Evidence, Survey, survey


@dataclass(frozen=True)
class Gatherer:
    wheels: list[str]
    torch: Torch | None
    jobs: int
    use_cache: bool

    def gather(
        self, probes: list[Probe], progress: Callable[[str, str], None], *, thorough: bool = False
    ) -> Evidence:
        """Return the evidence on these probes, which must include their dynamic twins.

        Most calls are sound. So on the slower routes, an ordinary call is made only for a probe
        that has a finding, unless `thorough` is set.
        """

        def workers(name: str) -> Workers:
            return Workers(self.jobs, partial(progress, name), self.use_cache)

        calls: list[Call] = []
        deferred = []
        for probe in probes:
            calls += probe.empty
            if thorough or probe.ordinary.route not in STATIC_ROUTES:
                calls.append(probe.ordinary)
            else:
                deferred.append(probe)
        seen = {wheel: observe(wheel, calls, workers(wheel)) for wheel in self.wheels}
        by_torch = {}
        if self.torch:
            dynamic = [call for call in calls if call.route == "dynamic"]
            by_torch = self.torch.observe(dynamic, workers(self.wheels[-1]))
        controls = _controls(deferred, survey(probes, Evidence(seen, by_torch)))
        if controls:
            for wheel in self.wheels:
                seen[wheel] |= observe(wheel, controls, workers(wheel))
        return Evidence(seen, by_torch)


def _controls(probes: Iterable[Probe], so_far: Survey) -> list[Call]:
    """Return the ordinary calls of the probes that have a finding."""
    suspects = {finding.call.id for finding in so_far.findings}
    return [probe.ordinary for probe in probes if any(c.id in suspects for c in probe.empty)]
