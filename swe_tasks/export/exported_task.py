"""A valid task, split into what a model may see and what only its evaluation holds."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypedDict

from swe_tasks.harness.contract.bundle import Bundle
from swe_tasks.harness.contract.exit_statuses import NOT_RUN
from swe_tasks.harness.contract.files import EXECUTABLE, File
from swe_tasks.harness.contract.job import PatchLimits
from swe_tasks.harness.contract.paths import ORIGIN, SUPERVISOR
from swe_tasks.pipeline.execution.prepared_task import NO_PATCH, AppliedPatch, PreparedTask
from swe_tasks.pipeline.grade.options import GradeOptions
from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.origins import origin_without
from swe_tasks.task.snapshot import Snapshot

from .git_objects import clean_patch
from .instructions import instruction_for, instruction_kind
from .scripts import program, render

# What SWE-bench's log parser would drop or join, or would take for one of its markers.
_LOST_IN_A_LOG = re.compile(r"[\0-\x1f]|[^\S ]| (?= |$)|\[(?=\d+m)|>(?=>{4})|%(?=[0-9A-F]{2})")


def name_in_a_log(test: str) -> str:
    """A test's id, with what SWE-bench's log parser would lose spelled as %XX."""
    return _LOST_IN_A_LOG.sub(lambda found: f"%{ord(found[0]):02X}", test)


class Labels(TypedDict):
    """What every format says of a task, to divide or compare scores by."""

    build: str
    fidelity: str
    split: str
    upstream: str
    instruction_kind: str
    set_version: str


class Runtime(NamedTuple):
    """Where `.git/run` may find the task's Python, and the origin's archive beside it."""

    python: str
    origin: str  # empty if the task has none


@dataclass(frozen=True)
class ExportOptions:
    """What holds for all tasks of an export."""

    instruction: str = "full"  # or "brief", for the tasks that have such a one
    image_prefix: str = ""  # a registry's, with its last slash
    timeout: float | None = None  # as in `grade`
    set_version: str = ""


DEFAULT_OPTIONS = ExportOptions()


class ExportedTask:
    """The parts from which every export format and a checkout are made."""

    def __init__(
        self,
        prepared: PreparedTask,
        summary: VerdictSummary,
        options: ExportOptions = DEFAULT_OPTIONS,
    ) -> None:
        self.options = options
        self.prepared = prepared
        self.evaluated = prepared  # how its evaluation runs the tests
        self.summary = summary
        self.id = prepared.task.id
        self.manifest = prepared.manifest

    @property
    def instruction(self) -> str:
        """What a model in the task's image is told."""
        return instruction_for(self.prepared.task, self.options.instruction, in_image=True)

    @property
    def labels(self) -> Labels:
        source = self.manifest.source
        return Labels(
            build=self.summary.build,
            fidelity=self.summary.fidelity,
            split=source.split,
            upstream=source.upstream or "",
            instruction_kind=instruction_kind(self.prepared.task, self.options.instruction),
            set_version=self.options.set_version,
        )

    @property
    def limits(self) -> PatchLimits:
        """When its evaluation gives up on a patch."""
        return GradeOptions(timeout=self.options.timeout).limits(self.summary)

    @property
    def created_at(self) -> str:
        """The fix's date as SWE-bench writes a time, or "" if the task has none."""
        day = self.manifest.source.created_at
        return f"{day.isoformat()}T00:00:00Z" if day else ""

    @property
    def version(self) -> str:
        """The project's version, or else that of its wheel, or ""."""
        wheel = self.manifest.wheel or self.manifest.snapshot.wheel or ""
        return self.manifest.source.version or wheel.partition("==")[2]

    @cached_property
    def replaced_by_base(self) -> list[str]:
        """The origin's files that base/ replaces, and that no image may hold.

        They may hold the fix. An installed wheel's are no secret unless it is rewound, and keeping
        them lets its tasks share a layer.
        """
        snapshot = self.prepared.snapshot
        if self.manifest.snapshot_is_runtime_wheel and not self.prepared.rewound:
            return []
        return sorted(Snapshot(snapshot.archive, {}).paths & snapshot.base.keys())

    @cached_property
    def origin(self) -> Path | None:
        """The origin's archive, without the files that base/ replaces."""
        whole = self.prepared.snapshot.archive
        if whole is None or not self.replaced_by_base:
            return whole
        return origin_without(whole, self.replaced_by_base)

    @cached_property
    def public_bundle(self) -> Bundle:
        """All that it takes to build the snapshot, and nothing of the tests or the solution."""
        job = self.prepared.job("fixed", NO_PATCH, [])
        job = replace(
            job,
            test_patch_files={},
            script=None,
            test_files=[],
            ignore=[],
            timeout=0,
            rewound={},
            compile_jobs=1,
        )
        return Bundle(job, has_origin=bool(self.origin), origin_sha256="", required={})

    def run_script(self, local_runtimes: Sequence[Runtime] = ()) -> File:
        """The checkout's `.git/run`. It uses the first runtime that exists, the image's last."""
        text = render(
            "run",
            runtimes=[*local_runtimes, Runtime(SUPERVISOR, ORIGIN)],
            program=program("run_checkout", self.public_bundle, fault_status=NOT_RUN),
        )
        return File.of(text, EXECUTABLE)

    @cached_property
    def _solution(self) -> AppliedPatch:
        selected = self.summary.test_files
        return self.prepared.apply(
            self.prepared.task.solution, {*selected, *self.prepared.test_files}
        )

    @cached_property
    def patch(self) -> str:
        """The solution as `git apply` takes it, without its edits to protected files."""
        return clean_patch(self.prepared.snapshot, self._solution.changes)

    @cached_property
    def test_patch(self) -> str:
        """The test patch as `git apply` takes it."""
        return clean_patch(self.prepared.snapshot, self.prepared.tests)

    @property
    def evaluation(self) -> str:
        """The program that scores a checkout. It holds the tests, but not the solution."""
        job = self.evaluated.job("fixed", replace(self._solution, changes={}), [1])
        job = replace(job, calls=self.summary.calls, compile_jobs=1, limits=self.limits)
        origin_sha256 = ""
        if self.origin and job.origin:
            origin_sha256 = hashlib.sha256(self.origin.read_bytes()).hexdigest()
        bundle = Bundle(
            job,
            has_origin=bool(self.origin),
            origin_sha256=origin_sha256,
            required={test: name_in_a_log(test) for test in self.summary.required},
        )
        return program("evaluate", bundle)
