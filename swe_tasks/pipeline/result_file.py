"""What `verify --json` and `grade --json` add to results, so that a report needs no task."""

from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

from swe_tasks.errors import TaskError
from swe_tasks.task.evidence import Fidelity, VerdictSummary
from swe_tasks.task.folder import SOLUTION, TEST_PATCH, Task
from swe_tasks.verdict.grades import Grade
from swe_tasks.verdict.models import TaskResult

from .verify.drift import drift

_PATCH_BYTES = 100_000


class ResultRow(TaskResult):
    """One task in a result file."""

    patches: dict[str, str] = {}  # by their paths in the task folder
    drift: list[str] = []  # with --check: how verified.json differs


class Message(BaseModel):
    """A turn in an agent's trajectory: what the model has said and run, or what it got back."""

    model_config = ConfigDict(frozen=True)

    role: str
    text: str = ""
    commands: list[str] = []


class AgentRun(BaseModel):
    """How an agent has come to a patch."""

    model_config = ConfigDict(frozen=True)

    ending: str
    steps: int = 0
    cost: float = 0.0  # in dollars; 0 if the model's price is not known
    seconds: float = 0.0
    messages: list[Message] = []


class GradeRow(Grade):
    """One grade in a result file."""

    patch: str = ""
    set_version: str = ""  # a key of the file's `sets`
    instruction: str = ""  # "full" or "brief", if it is known
    agent: AgentRun | None = None


class GradedTask(BaseModel):
    """What a report shows of a task beside its grades."""

    model_config = ConfigDict(frozen=True)

    title: str = ""
    digest: str = ""
    build: str = ""
    fidelity: Fidelity = "exact"
    solution: str = ""


class Shard(BaseModel):
    """Which shard a result file holds.

    It lists the other shards too, so that any one file shows what is missing.
    """

    model_config = ConfigDict(frozen=True)

    index: int  # from 1
    plan: list[list[str]]  # the ids in each shard

    @model_validator(mode="after")
    def _is_in_plan(self) -> Self:
        if not 1 <= self.index <= len(self.plan):
            raise ValueError(f"the plan has no shard {self.index}")
        return self


def result_row(task: Task, result: TaskResult, *, check: bool) -> ResultRow:
    """The result with the task's patches and, with `check`, its drift."""
    patches = {}
    for name in (SOLUTION, TEST_PATCH):
        try:
            patches[name] = patch_text(task.data(name))
        except (TaskError, OSError):
            continue  # the result says what is wrong
    differences = drift(task, result) if check else []
    return ResultRow(**dict(result), patches=patches, drift=differences)


def graded_task(task: Task, summary: VerdictSummary) -> GradedTask:
    return GradedTask(
        title=task.manifest.title,
        digest=task.digest,
        build=summary.build,
        fidelity=summary.fidelity,
        solution=patch_text(task.data(SOLUTION)),
    )


def patch_text(data: bytes) -> str:
    """A patch as text with LF line endings, cut short if it is long."""
    text = data[:_PATCH_BYTES].decode("utf-8-sig", "backslashreplace").replace("\r\n", "\n")
    if len(data) > _PATCH_BYTES:
        text += f"\n[and {len(data) - _PATCH_BYTES} more bytes]\n"
    return text
