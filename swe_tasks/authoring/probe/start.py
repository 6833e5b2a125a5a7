"""Start a task from a finding: all of it but the solution."""

import builtins
import difflib
import math
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...errors import MachineError, UsageError
from ...harness.records import Outcome
from ...pipeline.session import Session
from ...pipeline.setup import Fix, Setup
from ...profiles import profile_for
from ...task.folder import DRAFT_MARK, INSTRUCTION, TEST_PATCH, Task
from ...task.manifest import Manifest, Origin, Runtime
from ...text import templates
from ..new_task import new_task, write_manifest
from .catalogue import Call
from .findings import Behaviour, Finding
from .observations import ABSOLUTE, PERTURB, RELATIVE, Array, Observation

Outcomes = dict[str, dict[str, Outcome]]  # of each test, on each untouched wheel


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
    finding: Finding, wheel: str, ordinary: tuple[Call, Observation], folder: Path, session: Session
) -> Outcomes:
    """`ordinary` is the finding's call on ordinary input, and what it did on the base `wheel`."""
    call, base = finding.call, finding.wheels[wheel]
    later = {name: seen for name, seen in finding.wheels.items() if name != wheel}
    fixed = next((name for name, seen in later.items() if finding.change and seen.is_sound), None)
    if base.kind == "ok" and not fixed:
        raise UsageError(
            f"{call.id} is no fault of {wheel}. Name the release that has the fault first."
        )
    control, usual = ordinary
    tests = [
        _as_observed("zero_size", call, later[fixed].observation)
        if fixed
        else _as_it_should_be(call, base, usual),
        _as_observed("ordinary_input", control, usual),
    ]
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
        task.write(INSTRUCTION, _render("instruction.md", test=tests[0], **facts))
        return _try_tests(task, session)


def _as_observed(name: str, call: Call, seen: Observation) -> _Test:
    if not seen.forward.returned:
        return _Test(name, call, raises=_builtin_exception(seen.forward.message))
    return _Test(name, call, list(seen.forward.arrays.values()), gradients=seen.gradients)


def _as_it_should_be(call: Call, base: Behaviour, usual: Observation) -> _Test:
    """No release shows the way: ask numpy, or else keep what is not at fault."""
    seen = base.observation
    if seen.numpy and not seen.numpy.returned:
        return _Test("zero_size", call, raises="Exception")
    answer = seen.numpy or seen.forward
    if not answer.returned:
        return _Test("zero_size", call, may_refuse=base.kind != "refusal")
    outputs, gradients = list(answer.arrays.values()), {}
    if any(output.is_unwritten for output in outputs):  # zeros are a guess, for the author to check
        outputs = [o.model_copy(update={"values": [0.0] * len(o.values)}) for o in outputs]
    for name, gradient in usual.gradients.items():
        shape = list(call.inputs[name].shape)
        is_zero = all(0 in output.shape for output in outputs)
        parts = 2 if gradient.dtype.startswith("complex") else 1
        values = [0.0] * (math.prod(shape) * parts * is_zero)
        gradients[name] = Array(shape=shape, dtype=gradient.dtype, values=values)
    return _Test("zero_size", call, outputs, not seen.numpy, gradients)


def _builtin_exception(message: str) -> str:
    name = message.partition(":")[0]
    return name if hasattr(builtins, name) else "Exception"


def _literal(array: Array) -> str:
    """The arguments of the test file's `check`. Values that aren't known are left out."""
    values = ", ".join(repr(v) if math.isfinite(v) else f'float("{v}")' for v in array.values)
    return f"{array.shape}, [{values}]" if values else str(array.shape)


def _new_file(path: str, text: str) -> str:
    hunk = difflib.unified_diff([], text.splitlines(keepends=True), "/dev/null", f"b/{path}")
    return f"diff --git a/{path} b/{path}\nnew file mode 100644\n{''.join(hunk)}"


def _try_tests(task: Task, session: Session) -> Outcomes:
    setup = Setup(task, session)
    job = replace(setup.job("base", Fix({}, [], []), [1]), bare=True)
    wheels = filter(None, (setup.manifest.requirements, setup.manifest.fixed_requirements))
    pending = {needs[0]: setup.submit(job, setup.environment_of(needs)) for needs in wheels}
    outcomes = {}
    for wheel, future in pending.items():
        report = future.result()
        if report.refusal:
            raise MachineError(f"the new tests could not run: {report.refusal[1]}")
        outcomes[wheel] = report.runs[0].tests
    return outcomes


def _render(name: str, **facts: object) -> str:
    return templates(__package__).get_template(f"{name}.j2").render(**facts)
