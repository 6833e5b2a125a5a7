"""The folder that `run` writes, and reads again to resume."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from swe_tasks.errors import UsageError
from swe_tasks.report.output import write_report
from swe_tasks.text import json_text

from .attempts import Attempt

SETTINGS = "run.json"
PREDICTIONS = "predictions.jsonl"
GRADES = "grades.json"
REPORT = "report.html"
TRAJECTORIES = "trajectories"

_LOCK = ".lock"
_OUR_KEY = "swe_tasks"  # in a trajectory's file, which is otherwise the agent's own


class RunFolder:
    """Each file appears whole or not at all."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextlib.contextmanager
    def claimed(self, settings: dict[str, Any]) -> Iterator[None]:
        """Hold the folder for one run. It must be vacant, or have these settings."""
        self.check_is_ours()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / _LOCK, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise UsageError(
                f"another run is writing to {self.path}. Wait for it to end."
            ) from None
        try:
            if self._has_attempt_to_keep():
                self._check_settings(settings)
            self.write(SETTINGS, json_text({"schema_version": 1, **settings}) + "\n")
            yield
        finally:
            lock.release()

    def check_is_ours(self) -> None:
        """Raise if the folder holds something other than a run."""
        if not (self.path / SETTINGS).is_file() and any(self.path.glob("[!.]*")):
            raise UsageError(f"{self.path} holds files, and no run. Give --out a new folder.")

    def write(self, name: str, text: str) -> None:
        write_report(self.path / name, text)

    def file_of(self, task_id: str, number: int) -> Path:
        return self.path / TRAJECTORIES / task_id / f"{number}.traj.json"

    def save(self, attempt: Attempt, trajectory: dict[str, Any]) -> None:
        document = {**trajectory, "instance_id": attempt.id, _OUR_KEY: attempt.model_dump()}
        write_report(self.file_of(attempt.id, attempt.number), json_text(document) + "\n")

    def load(self, task_id: str, number: int) -> tuple[Attempt, dict[str, Any]] | None:
        """An attempt and its trajectory, or None if it has not been made."""
        file = self.file_of(task_id, number)
        return _read_attempt(file) if file.exists() else None

    def _has_attempt_to_keep(self) -> bool:
        """False if all have failed, so that a wrong name of a model can be corrected in place."""
        files = (self.path / TRAJECTORIES).glob("*/*.traj.json")
        return any(not _read_attempt(file)[0].error for file in files)

    def _check_settings(self, settings: dict[str, Any]) -> None:
        file = self.path / SETTINGS
        try:
            earlier = dict(json.loads(file.read_bytes()))
        except (ValueError, TypeError):
            raise UsageError(
                f"{file} is damaged. Restore it, or give --out a new folder."
            ) from None
        for name, value in settings.items():
            if earlier.get(name) != value:
                raise UsageError(
                    f"{file} has --{name.replace('_', '-')} {earlier.get(name)}, and this call has "
                    f"{value}. Give the same to resume, or give --out a new folder."
                )


def _read_attempt(file: Path) -> tuple[Attempt, dict[str, Any]]:
    try:
        document = json.loads(file.read_bytes())
        return Attempt.model_validate(document[_OUR_KEY]), document
    except (ValueError, KeyError, TypeError):
        raise UsageError(f"{file} is damaged. Delete it to make that attempt again.") from None
