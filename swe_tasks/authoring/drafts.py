"""The documents of a task that is made from a commit."""

import re
import shlex

from ..profiles import profile_for
from ..task.folder import (
    DRAFT_MARK,
    ENVIRONMENT_README,
    INSTRUCTION,
    PROPOSAL,
    SCRIPT,
    Task,
)
from ..text import gist, markdown, one_line, templates
from ..verdict.models import TaskResult
from .change import Change

_TRAILER = re.compile(r"^([\w-]+-(by|id)|cc|refs?|see also):.*$", re.IGNORECASE | re.MULTILINE)
# What would lead a model to the fix: links, numbers of issues and pull requests, and hashes.
_POINTER = re.compile(
    r"[ \t]*[(\[]?(?:\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|see|issue|pr):? +)?"
    r"(?:https?://[^\s)\]]+|(?:[\w.-]+/[\w.-]+)?#\d+\b|\bgh-\d+\b|\bpr ?\d+\b"
    r"|\b(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,40}\b)[)\]]?",
    re.IGNORECASE,
)
_SYMPTOMS = 3


def without_pointers(message: str) -> str:
    text = _POINTER.sub("", _TRAILER.sub("", message))
    lines = [line.rstrip() if re.search(r"[^\s.,:*-]", line) else "" for line in text.split("\n")]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n").lstrip(":,. ")


def write_script(task: Task, files: list[str]) -> None:
    manifest = task.manifest
    folders = [*manifest.runtime.import_paths, *profile_for(manifest.wheel).recipe.import_paths]
    arguments = [shlex.quote(f"./{path}" if path[0] in "-@" else path) for path in files]
    task.write(SCRIPT, _render("test.sh", folders=[*map(shlex.quote, folders)], files=arguments))
    (task.folder / SCRIPT).chmod(0o755)


def write_instruction(task: Task, change: Change, result: TaskResult | None = None) -> None:
    failures = [result.failures.get(test, {}) for test in result.fail_to_pass] if result else []
    symptoms = [
        gist(said["base"]).removeprefix("E ").strip() for said in failures if "base" in said
    ]
    text = _render(
        "instruction.md",
        mark=DRAFT_MARK,
        heading=_heading(without_pointers(change.title) or "A bug"),
        body=without_pointers(change.body),
        symptoms=list(dict.fromkeys(symptoms))[:_SYMPTOMS],
    )
    task.write(INSTRUCTION, text)


def write_community_documents(task: Task, change: Change, result: TaskResult) -> None:
    facts = {"task": task, "manifest": task.manifest, "change": change, "result": result}
    task.write(PROPOSAL, _render("proposal.md", **facts))
    task.write(ENVIRONMENT_README, _render("environment.md", **facts))


def _heading(title: str) -> str:
    """Escaped but for its code spans, as a model reads the Markdown raw."""
    parts = re.split(r"((?<!`)`[^`]+`(?!`))", title)
    return "".join((one_line if at % 2 else markdown)(part) for at, part in enumerate(parts))


def _render(name: str, **facts: object) -> str:
    return templates("swe_tasks.authoring").get_template(f"{name}.j2").render(**facts)
