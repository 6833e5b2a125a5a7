"""Turn an exception into the reason that a result gives."""

import logging

from swe_tasks.errors import ControlError, MachineError, TaskError, describe_internal_fault
from swe_tasks.task.notes import Note

logger = logging.getLogger(__name__)


def note_from_error(error: Exception) -> Note:
    """The reason for a result that `error` has cut short. Its traceback goes to the debug log."""
    logger.debug("a result is cut short by an error", exc_info=error)
    if isinstance(error, TaskError):
        return Note(code=error.code, message=str(error))
    if isinstance(error, ControlError):
        return Note(code="control-failed", message=str(error))
    if isinstance(error, MachineError):
        return Note(code="error", message=str(error))
    if isinstance(error, OSError):
        remedy = "Check the permissions and the free space there, or set SWE_TASKS_CACHE."
        return Note(code="error", message=f"{error}. {remedy}")
    return Note(code="error", message=describe_internal_fault(error))
