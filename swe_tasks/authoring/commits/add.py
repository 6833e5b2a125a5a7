"""From a plan to a verified task: the steps that `add` and `mine` take for one change."""

from swe_tasks.authoring.git.change import UnusableCommitError
from swe_tasks.errors import TaskError
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.pipeline.verify.record import write_evidence, write_lock
from swe_tasks.task.folder import INSTRUCTION, SOLUTION, TEST_PATCH, Task
from swe_tasks.verdict.models import TaskResult

from .documents import write_community_documents, write_instruction
from .plan import TaskPlan
from .settle_split import settle_split
from .sources import write_sources


def build_task(
    task: Task, plan: TaskPlan, session: Session, instruction: str | None = None
) -> TaskResult:
    """Fill the empty `task`, and record its verdict. Without an `instruction`, one is drafted.

    If the verdict is `error`, the task is unfinished and must not be kept.
    """
    try:
        return _build(task, plan, session, instruction)
    except TaskError as error:
        # No task is written, so a place in one of its patches would point at nothing.
        problem = error.problem if error.file in (SOLUTION, TEST_PATCH) else str(error)
        message = f"{plan.change.name} can't make a task: {problem}"
        raise UnusableCommitError(error.code, message) from error


def _build(task: Task, plan: TaskPlan, session: Session, instruction: str | None) -> TaskResult:
    session.progress(task.id, "taking the snapshot")
    missing_files = write_sources(task, plan)
    write_instruction(task, plan.change)  # a task can't be verified without one
    best = settle_split(task, plan, session)
    if best.result.verdict == "error":
        return best.result
    if best.result.tests:  # otherwise its requirements may be what failed
        write_lock(task, session)
    # No test reads these, so the verdict still holds.
    if instruction is None:
        write_instruction(task, plan.change, best.result)
    else:
        task.write(INSTRUCTION, instruction)
    write_community_documents(task, plan.change, best.result, best.tried)
    result = best.result.amended(warnings=missing_files)
    write_evidence(task, result)
    return result
