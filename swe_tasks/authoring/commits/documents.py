"""The documents of a task that is made from a commit."""

import re
import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from swe_tasks.authoring.git.change import Change
from swe_tasks.profiles import profile_for
from swe_tasks.task.folder import (
    DRAFT_MARK,
    ENVIRONMENT_README,
    INSTRUCTION,
    PROPOSAL,
    SCRIPT,
    Task,
)
from swe_tasks.task.manifest import Manifest
from swe_tasks.text import gist, markdown, one_line, templates
from swe_tasks.verdict.models import TaskResult

# Such as "Signed-off-by: …".
_TRAILER = re.compile(r"^([\w-]+-(by|id)|cc|refs?|see also):.*$", re.IGNORECASE | re.MULTILINE)
# What would lead a model to the fix: links, numbers of issues and pull requests, and hashes.
_POINTER = re.compile(
    r"[ \t]*[(\[]?(?:\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|see|issue|pr):? +)?"
    r"(?:https?://[^\s)\]]+|(?:[\w.-]+/[\w.-]+)?#\d+\b|\bgh-\d+\b|\bpr ?\d+\b"
    r"|\b(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,40}\b)[)\]]?",
    re.IGNORECASE,
)
_NOT_PUNCTUATION = re.compile(r"[^\s.,:*-]")
_CODE_SPAN = re.compile(r"((?<!`)`[^`]+`(?!`))")
_SYMPTOMS_SHOWN = 3


def script_for(manifest: Manifest, test_files: list[str]) -> str:
    """The text of a tests/test.sh that runs these files as their project does."""
    profile = profile_for(manifest.wheel)
    folders = [*manifest.runtime.import_paths, *profile.project.import_paths]
    scripts = []
    if profile.runs_files_as_scripts:
        files = map(PurePosixPath, test_files)
        scripts = [(_argument(str(file.parent)), _argument(file.name)) for file in files]
    return _render(
        "test.sh",
        folders=[shlex.quote(folder) for folder in folders],
        files=[_argument(path) for path in test_files],
        scripts=scripts,
        command=_filled_in(manifest.tests.command, test_files),
    )


def write_script(task: Task, test_files: list[str]) -> None:
    """Write a tests/test.sh that runs these files."""
    task.write(SCRIPT, script_for(task.manifest, test_files))
    (task.folder / SCRIPT).chmod(0o755)


def write_instruction(task: Task, change: Change, result: TaskResult | None = None) -> None:
    """Draft instruction.md from the change's message, and from how the tests fail in `result`."""
    symptoms = _symptoms(result) if result else []
    text = _render(
        "instruction.md",
        mark=DRAFT_MARK,
        heading=_heading(without_pointers(change.title) or "A bug"),
        body=without_pointers(change.body),
        symptoms=symptoms[:_SYMPTOMS_SHOWN],
    )
    task.write(INSTRUCTION, text)


def write_community_documents(
    task: Task, change: Change, result: TaskResult, tried: Sequence[str] = ()
) -> None:
    """Draft proposal.md and environment/README.md, which a community folder has."""
    facts = {"task": task, "manifest": task.manifest, "change": change, "result": result}
    task.write(PROPOSAL, _render("proposal.md", **facts))
    task.write(ENVIRONMENT_README, _render("environment.md", tried=tried, **facts))


def without_pointers(message: str) -> str:
    """A commit's message without its trailers, and without what would lead a model to the fix."""
    text = _POINTER.sub("", _TRAILER.sub("", message))
    lines = []
    for line in text.split("\n"):
        if _NOT_PUNCTUATION.search(line):
            lines.append(line.rstrip())
        else:
            lines.append("")  # at most the punctuation around a pointer is left
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines))
    return text.strip("\n").lstrip(":,. ")


def _filled_in(command: str, test_files: list[str]) -> str:
    """A test command with the files, or with their modules as seen from the tests' folder."""
    modules = [
        re.sub(r"^tests?/", "", path).removesuffix(".py").replace("/", ".") for path in test_files
    ]
    words = {"{files}": test_files, "{modules}": modules}
    return re.sub(
        r"\{(files|modules)\}", lambda found: " ".join(map(_argument, words[found[0]])), command
    )


def _argument(path: str) -> str:
    """`path` quoted for the shell, and spelled so that no command takes it for options."""
    if path.startswith(("-", "@")):
        path = f"./{path}"
    return shlex.quote(path)


def _symptoms(result: TaskResult) -> list[str]:
    """One line for each way in which the F2P tests fail on the base."""
    symptoms = []
    for test in result.fail_to_pass:
        failure = result.failures.get(test, {}).get("base")
        if failure is not None:
            line = gist(failure, result.tests[test].base[:1])
            symptoms.append(line.removeprefix("E ").strip())
    return list(dict.fromkeys(symptoms))


def _heading(title: str) -> str:
    """The title as Markdown. Its code spans are not escaped, as a model reads the text raw."""
    parts = []
    for index, part in enumerate(_CODE_SPAN.split(title)):
        is_code_span = index % 2 == 1
        parts.append(one_line(part) if is_code_span else markdown(part))
    return "".join(parts)


def _render(name: str, **facts: object) -> str:
    return templates(__package__).get_template(f"{name}.j2").render(**facts)
