"""What a model is told of a task."""

import re

from swe_tasks.task.folder import BRIEF_INSTRUCTION, DRAFT_MARK, INSTRUCTION, Task

from .scripts import render


def instruction_kind(task: Task, wanted: str) -> str:
    """Whether the task's instruction is "brief" or "full". Not every task has a brief one."""
    return "brief" if wanted == "brief" and task.has(BRIEF_INSTRUCTION) else "full"


def own_instruction(task: Task, wanted: str) -> str:
    """The author's text, without the mark of a draft."""
    name = BRIEF_INSTRUCTION if instruction_kind(task, wanted) == "brief" else INSTRUCTION
    return re.sub(rf"{re.escape(DRAFT_MARK)}\n*", "", task.text(name))


def instruction_for(task: Task, wanted: str, *, in_image: bool) -> str:
    """The author's text, and how to run the edits in the task's image, or else in a checkout."""
    return render(
        "instruction.md",
        instruction=own_instruction(task, wanted),
        needs_building=not task.manifest.traits.runs_in_place,
        in_image=in_image,
    )
