"""Pick the rows that a clone can build."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass

from swe_tasks.authoring.git.history import History
from swe_tasks.authoring.git.repository import find_commit
from swe_tasks.errors import UsageError
from swe_tasks.task.notes import Note

from .read import BadRow, Row
from .results import RowResult


@dataclass(frozen=True)
class Selection:
    """The rows to build, and what is known of the others already."""

    rows: list[Row]
    settled: list[RowResult]
    other_repositories: int


def select_rows(records: list[Row | BadRow], history: History, only: Collection[str]) -> Selection:
    """Raises `UsageError` for an id in `only` that no row has, or if the clone fits no row."""
    if only:
        _check_ids(records, only)
        records = [record for record in records if _id(record) in only]
    settled = []
    present = []
    absent = []
    for record in records:
        if isinstance(record, BadRow):
            reason = Note(code="unreadable", message=record.message)
            settled.append(RowResult.without_run(record.id, "refused", reason))
        elif find_commit(history.repo, record.base_commit):
            present.append(record)
        else:
            absent.append(record)
    if absent and not present:
        raise UsageError(
            f"{history.shown_place} has the base commit of no row, such as "
            f"{absent[0].base_commit[:12]} of {absent[0].instance_id}. "
            "Give --repo a full clone of the rows' repository."
        )
    # A row of the clone's own repository is not passed over in silence.
    own_repos = {row.repo for row in present}
    lacking = [row for row in absent if row.repo in own_repos or only]
    for row in lacking:
        message = f"The clone lacks the base commit {row.base_commit}. Fetch it, and run again."
        reason = Note(code="unknown-base", message=message)
        settled.append(RowResult.without_run(row.instance_id, "skipped", reason))
    return Selection(present, settled, other_repositories=len(absent) - len(lacking))


def _check_ids(records: list[Row | BadRow], only: Collection[str]) -> None:
    ids = [_id(record) for record in records]
    for wanted in only:
        if wanted not in ids:
            close = difflib.get_close_matches(wanted, ids, n=1)
            remedy = f"Did you mean {close[0]}?" if close else "Give a row's `instance_id`."
            raise UsageError(f"--only {wanted}: no row has that id. {remedy}")


def _id(record: Row | BadRow) -> str:
    return record.id if isinstance(record, BadRow) else record.instance_id
