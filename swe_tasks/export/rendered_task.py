"""What an export keeps of a task between checking it and writing it."""

from dataclasses import dataclass
from pathlib import Path

from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.manifest import Manifest

from .exported_task import ExportOptions


@dataclass(frozen=True)
class RenderedTask:
    """A task that goes out. Its bulk waits on the disk, so any number of tasks fit in memory."""

    id: str
    folder: Path
    manifest: Manifest
    summary: VerdictSummary
    options: ExportOptions
    image: str
    origin_image: str
    entry_file: Path

    def read_entry(self) -> str:
        """What the format's `entry` has made of the task."""
        return self.entry_file.read_text(encoding="utf-8")
