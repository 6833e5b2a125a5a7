"""Start a task from a finding: all of it but the solution."""

from pathlib import Path

from swe_tasks.authoring.writer import new_task, write_manifest
from swe_tasks.errors import MachineError, UsageError
from swe_tasks.harness.contract.report import Outcome
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.profiles import profile_for
from swe_tasks.task.folder import DRAFT_MARK, INSTRUCTION, TEST_PATCH, Task
from swe_tasks.task.manifest import Manifest, Origin, Runtime
from swe_tasks.text import templates

from .calls import Call, Probe
from .demand import can_be_met, demand_for
from .new_tests import make_test_patch
from .survey import Evidence, OperatorFault

OutcomesByWheel = dict[str, dict[str, Outcome]]  # of each test, on each untouched wheel


def task_folder(into: Path, wheel: str, call: Call) -> Path:
    return into / f"{profile_for(wheel).repo.replace('/', '__')}-{call.operator}"


def start_task(
    finding: OperatorFault, probes: list[Probe], evidence: Evidence, folder: Path, session: Session
) -> OutcomesByWheel:
    """Write a task without a solution, and return its tests' outcomes on the untouched wheels.

    `probes` make the finding's call on each route. The first wheel of `evidence` is the base.
    """
    wheel = next(iter(evidence.wheels))
    call, base = finding.call, finding.wheels.get(wheel)
    later = {name: seen for name, seen in finding.wheels.items() if name != wheel}
    fixed = next((name for name, seen in later.items() if finding.change and seen.is_sound), None)
    if not base or (base.kind == "ok" and not fixed):
        raise UsageError(
            f"{call.id} is no fault of {wheel}. Name the release that has the fault first."
        )
    own = next(probe for probe in probes if call in probe.empty)
    demand = demand_for(own, evidence, wheel, fixed)
    others: list[Call] = []
    for probe in probes:
        if probe is not own and can_be_met(demand, probe, evidence, wheel, fixed):
            others += probe.empty
    manifest = Manifest(
        schema_version=1,
        repo=profile_for(wheel).repo,
        title=f"{call.operator} of zero-size tensors",
        snapshot=Origin(wheel=wheel),
        runtime=Runtime(
            build="overlay", wheel=wheel, fixed_release=fixed.partition("==")[2] if fixed else None
        ),
    )
    with new_task(folder) as task:
        write_manifest(task, manifest)
        task.write(TEST_PATCH, make_test_patch(own, demand, others, wheel))
        template = templates(__package__).get_template("instruction.md.j2")
        facts = {"mark": DRAFT_MARK, "title": manifest.title, "today": base.message}
        task.write(INSTRUCTION, template.render(call=call, demand=demand, others=others, **facts))
        return _try_tests(task, session)


def _try_tests(task: Task, session: Session) -> OutcomesByWheel:
    """Run the new tests on the base wheel, and on the fixed release if there is one."""
    prepared = PreparedTask(task, session)
    job = prepared.unpatched_wheel_job()
    pending = {}
    for requirements in (prepared.manifest.requirements, prepared.manifest.fixed_requirements):
        if requirements:
            environment = prepared.environments.with_requirements(requirements)
            pending[requirements[0]] = prepared.submit(job, environment)
    outcomes = {}
    for wheel, future in pending.items():
        report = future.result()
        if report.failure:
            raise MachineError(f"the new tests could not run: {report.failure[1]}")
        outcomes[wheel] = report.runs[0].tests
    return outcomes
