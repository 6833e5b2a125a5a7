"""Each way of failing, with its exit status. A message names the cause and the remedy."""


class SweTasksError(Exception):
    exit_status = 3


class UsageError(SweTasksError):
    """A wrong call, or input that can't be read."""

    exit_status = 2


class MachineError(SweTasksError):
    """We or the machine failed. This says nothing about a task or a model."""


class TaskError(SweTasksError):
    """The task is at fault. `code` is the reason that its verdict gives."""

    exit_status = 1
    code = "bad-task"


class PatchError(TaskError):
    """A patch is malformed, or does not fit its snapshot."""

    code = "patch-does-not-apply"
