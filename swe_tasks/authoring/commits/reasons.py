"""Why a change has made no valid task, as `mine` and `import` report it."""

import logging

from swe_tasks.authoring.git.change import UnusableCommitError
from swe_tasks.authoring.git.repository import git_stderr
from swe_tasks.errors import UsageError
from swe_tasks.pipeline.error_notes import note_from_error
from swe_tasks.task.git import GitCommandError
from swe_tasks.task.notes import MISSING_FILES, Note, NoteCode
from swe_tasks.verdict.models import TaskResult

logger = logging.getLogger(__name__)


def reasons_against(result: TaskResult) -> list[Note]:
    """The reasons of a verdict. There are none for a valid task."""
    if result.verdict == "valid":
        return []
    # These warnings say why the verdict stops short, and what would settle it.
    caveats = [note for note in result.warnings if note.code in (result.verdict, MISSING_FILES)]
    return [*result.reasons, *caveats]


def cause_of(result: TaskResult) -> NoteCode | None:
    """The one code under which a summary counts a task that is not valid."""
    reasons = reasons_against(result)
    if not reasons:
        return None
    first = reasons[0].code
    if first in ("error", "patch-does-not-apply") or _tests_have_run(result):
        return first
    return "no-environment"


def _tests_have_run(result: TaskResult) -> bool:
    """Whether some test has passed, and the solution has let every test file load."""
    # A file that can't be collected stands under its path.
    if any("::" not in test for test in result.tests):
        return False
    return any("passed" in (*test.base, *test.fixed) for test in result.tests.values())


def may_pass_later(reasons: list[Note]) -> bool:
    """Whether a drop must not be remembered, as the next run may get files that this one lacked."""
    return any(reason.code == MISSING_FILES for reason in reasons)


def reason_from_error(error: Exception) -> Note:
    """The reason for a change whose build has raised. The traceback goes to the debug log."""
    if not isinstance(error, UsageError | GitCommandError):
        return note_from_error(error)
    logger.debug("a change's build is cut short", exc_info=error)
    if isinstance(error, UnusableCommitError):
        return Note(code=error.code, message=str(error))
    if isinstance(error, GitCommandError):
        return Note(code="error", message=f"git failed: {git_stderr(error)}")
    return Note(code="error", message=str(error))
