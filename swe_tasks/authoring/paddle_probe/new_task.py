"""Start a task from a finding: all of it but the solution."""

import builtins
import difflib
import math
from dataclasses import dataclass, field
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

from .catalogue import Call
from .faults import Behaviour, OperatorFault
from .models import ABSOLUTE, PERTURB, RELATIVE, Array, Observation

OutcomesByWheel = dict[str, dict[str, Outcome]]  # of each test, on each untouched wheel


@dataclass(frozen=True)
class _Test:
    """What a test demands of a call. What is not known is not demanded."""

    name: str
    call: Call
    outputs: list[Array] | None = None
    has_dtypes: bool = True
    gradients: dict[str, Array] = field(default_factory=dict)
    raises: str = ""
    may_refuse: bool = False


def task_folder(into: Path, wheel: str, call: Call) -> Path:
    return into / f"{profile_for(wheel).repo.replace('/', '__')}-{call.operator}"


def start_task(
    finding: OperatorFault,
    wheel: str,
    ordinary: tuple[Call, Observation],
    folder: Path,
    session: Session,
) -> OutcomesByWheel:
    """Write a task without a solution, and return its tests' outcomes on the untouched wheels.

    `ordinary` is the finding's call on ordinary input, and what it did on the base `wheel`.
    """
    call, base = finding.call, finding.wheels[wheel]
    later = {name: seen for name, seen in finding.wheels.items() if name != wheel}
    fixed = next((name for name, seen in later.items() if finding.change and seen.is_sound), None)
    if base.kind == "ok" and not fixed:
        raise UsageError(
            f"{call.id} is no fault of {wheel}. Name the release that has the fault first."
        )
    control, usual = ordinary
    if fixed:
        zero_size_test = _as_observed("zero_size", call, later[fixed].observation)
    else:
        zero_size_test = _as_it_should_be(call, base, usual)
    tests = [zero_size_test, _as_observed("ordinary_input", control, usual)]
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
        source = _render(
            "test.py",
            tests=tests,
            literal=_literal,
            tolerances=(RELATIVE, ABSOLUTE),
            perturb=PERTURB,
        )
        path = f"test/legacy_test/test_{call.operator.strip('_')}_zero_size.py"
        task.write(TEST_PATCH, _new_file(path, source))
        facts = {"mark": DRAFT_MARK, "title": manifest.title, "today": base.message}
        task.write(INSTRUCTION, _render("instruction.md", test=zero_size_test, **facts))
        return _try_tests(task, session)


def _as_observed(name: str, call: Call, seen: Observation) -> _Test:
    """Return a test that demands what a wheel was seen to do."""
    if not seen.forward.returned:
        return _Test(name, call, raises=_builtin_exception(seen.forward.message))
    return _Test(name, call, list(seen.forward.arrays.values()), gradients=seen.gradients)


def _as_it_should_be(call: Call, base: Behaviour, usual: Observation) -> _Test:
    """Return a test for a call that no release gets right.

    It demands numpy's answer, or else the part of the wheel's answer that is not at fault.
    """
    seen = base.observation
    if seen.numpy and not seen.numpy.returned:
        return _Test("zero_size", call, raises="Exception")
    answer = seen.numpy or seen.forward
    if not answer.returned:
        return _Test("zero_size", call, may_refuse=base.kind != "refusal")
    outputs, gradients = list(answer.arrays.values()), {}
    if any(output.is_unwritten for output in outputs):  # zeros are a guess, for the author to check
        outputs = [o.model_copy(update={"values": [0.0] * len(o.values)}) for o in outputs]
    has_no_output = all(0 in output.shape for output in outputs)
    for name, gradient in usual.gradients.items():
        shape = list(call.inputs[name].shape)
        values = []
        if has_no_output:  # then the gradient is zero; otherwise only its shape is known
            parts = 2 if gradient.dtype.startswith("complex") else 1
            values = [0.0] * (math.prod(shape) * parts)
        gradients[name] = Array(shape=shape, dtype=gradient.dtype, values=values)
    return _Test("zero_size", call, outputs, not seen.numpy, gradients)


def _builtin_exception(message: str) -> str:
    name = message.partition(":")[0]
    return name if hasattr(builtins, name) else "Exception"


def _literal(array: Array) -> str:
    """Return the arguments of the test file's `check`. Values that aren't known are left out."""
    values = ", ".join(repr(v) if math.isfinite(v) else f'float("{v}")' for v in array.values)
    return f"{array.shape}, [{values}]" if values else str(array.shape)


def _new_file(path: str, text: str) -> str:
    hunk = difflib.unified_diff([], text.splitlines(keepends=True), "/dev/null", f"b/{path}")
    return f"diff --git a/{path} b/{path}\nnew file mode 100644\n{''.join(hunk)}"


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


def _render(name: str, **facts: object) -> str:
    return templates(__package__).get_template(f"{name}.j2").render(**facts)
