"""Reasons and warnings: every code that a result can give, and the note that carries one."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, GetPydanticSchema

# Why a task is not valid. The rules in `verdict/rules.py` turn these into a verdict.
ReasonCode = Literal[
    "bad-task",
    "build-failed",
    "canary-passed",
    "conflicting-results",
    "control-failed",
    "drift",
    "error",
    "flaky-test",
    "no-fail-to-pass",
    "no-pass-to-pass",
    "patch-does-not-apply",
    "regression",
    "right-fix-rejected",
    "still-failing",
    "untested-hunk",
    "wrong-fix-accepted",
]
# What a reader should know, though it does not decide the verdict.
WarningCode = Literal[
    "class-isolation",
    "inconclusive",
    "left-out",
    "missing-files",
    "needs-hardware",
    "no-controls",
    "not-merged",
    "order-dependent",
    "protected-files",
    "renamed-id",
    "rewound",
    "script-failed",
    "stale-lock",
    "unpublished",
    "unstable-id",
    "wheel-holds-fix",
]
# Why a prediction is not resolved, beside the reasons that it shares with a task.
GradeCode = Literal[
    "agent-failed",
    "agent-stopped",
    "changed-image",
    "crashed",
    "machine-limit",
    "not-exercised",
    "test-failed",
    "time-limit",
]
# What `add`, `mine` and `import` say of a commit or a folder.
AuthoringCode = Literal[
    "exists",
    "is-a-task",
    "malformed-patch",
    "needs-source",
    "no-code",
    "no-environment",
    "no-parent",
    "no-tests",
    "other-system",
    "proposal-only",
    "recounted",
    "refused",
    "several-prs",
    "shallow",
    "stand-in",
    "unknown-base",
    "unknown-device",
    "unknown-repo",
    "unreadable",
]
NoteCode = ReasonCode | WarningCode | GradeCode | AuthoringCode

# The warning that a new task lacks a submodule or a file of Git LFS.
MISSING_FILES: WarningCode = "missing-files"
# The warning that bars a task from being graded, checked out or exported.
WHEEL_HOLDS_FIX: WarningCode = "wheel-holds-fix"
# The warning by which a wheel that is also the snapshot's origin is known to need rewinding.
REWOUND: WarningCode = "rewound"


class Note(BaseModel):
    """A reason or a warning."""

    model_config = ConfigDict(frozen=True)

    # mypy holds our own code to the list. A file may come from a version with other codes, so
    # any text is read.
    code: Annotated[NoteCode, GetPydanticSchema(lambda _, schema_for: schema_for(str))]
    message: str
