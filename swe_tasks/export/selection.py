"""Sort tasks into those that go out and those that are left out. One never stops the others."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ..errors import MachineError, TaskError, UsageError
from ..pipeline.eligible import conclusion_of, require_eligible
from ..pipeline.session import Session
from ..pipeline.setup import Setup
from ..pipeline.verify import note_of
from ..task.folder import DRAFT_MARK, INSTRUCTION, Task
from ..text import one_line
from .handout import Handout


@dataclass(frozen=True)
class LeftOut:
    id: str
    reason: str
    exit_status: int


def hand_out(task: Task, session: Session) -> Handout:
    conclusion, setup = require_eligible(task, session), Setup(task, session)
    setup.check_lock()
    if DRAFT_MARK in task.instruction:
        warning = (
            f"Warning: {one_line(task.id)}/{INSTRUCTION} is still a draft, and may not say all "
            "that the tests demand. Rewrite it before you score a model."
        )
        session.progress("", warning)
    return Handout(setup, conclusion)


def select(folders: list[Path], session: Session) -> tuple[list[Handout], list[LeftOut]]:
    """Both by id, so that the order of the arguments doesn't show in an export."""
    for name, count in Counter(folder.name for folder in folders).items():
        if count > 1:
            raise UsageError(f"{count} of the tasks have the id {name}. Rename or leave out one.")
    results = session.each(lambda folder: _consider(Task(folder), session), folders)
    ordered = sorted(results, key=lambda result: result.id)
    return (
        [result for result in ordered if isinstance(result, Handout)],
        [result for result in ordered if isinstance(result, LeftOut)],
    )


def _consider(task: Task, session: Session) -> Handout | LeftOut:
    try:
        handout = hand_out(task, session)
        _ = handout.instruction, handout.patch, handout.test_patch  # fail now, if at all
    except TaskError as error:
        is_blameless = conclusion_of(task, session).verdict == "needs-hardware"
        return LeftOut(task.id, str(error), 0 if is_blameless else error.exit_status)
    except (MachineError, OSError) as error:
        return LeftOut(task.id, note_of(error).message, MachineError.exit_status)
    return handout
