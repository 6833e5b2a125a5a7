"""How the programs in harness/entry exit."""

RESOLVED = 0
UNRESOLVED = 1  # only ever for the edits' own failure, as an export scores it as such
USAGE = 2
FAULT = 3  # of the machine or of the harness, so it says nothing about a task or its edits

# `.git/run` passes its command's status on. So, like `env` and `docker run`, it keeps one that
# commands don't use for each failure of its own.
NOT_RUN = 125
