"""What a script that brings its own harness starts from: an order, a checkout, and no host."""

from __future__ import annotations

import json
import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import ZipFile

from .edits import find_edits
from .job import Job
from .output import Output
from .store import Store
from .supervisor import Context
from .workspace import Workspace

ORDER = "order.json"
# Where an exported image keeps things.
TESTBED = "/testbed"
PYTHON = "/opt/runtime/bin/python"
SHELF = "/opt/swe-tasks"  # the origin's archive, and the precompiled headers
ORIGIN = f"{SHELF}/origin.zip"


@dataclass(frozen=True)
class Order:
    job: Job
    has_origin: bool
    origin_sha256: str  # where the job's tree is made from the archive
    required: dict[str, str]  # each test that must pass, and the name to report it under

    @classmethod
    def read(cls, folder: Path) -> Order:
        raw = json.loads((folder / ORDER).read_text())
        job = replace(Job.from_json(raw["job"]), workers=len(os.sched_getaffinity(0)))
        return cls(**{**raw, "job": job})

    def job_for(self, checkout: Path, origin: Path) -> Job:
        archive = ZipFile(origin) if self.has_origin else None
        return replace(self.job, changes=find_edits(checkout, archive, self.job.base))


def open_context(folder: Path, store: Store, job: Job, origin: Path) -> Context:
    """A workspace in `folder`. Of what an image has built, only the headers are taken."""
    shelved = {path.name: path for path in Path(SHELF).glob("*.gch")}
    for name, path in {**shelved, **({job.origin: origin} if job.origin else {})}.items():
        (store.folder / name).unlink(missing_ok=True)
        (store.folder / name).symlink_to(path)
    tempfile.tempdir = str(folder)
    return Context(Workspace(folder), store, Output())
