"""What an exported script hands to its own copy of the harness."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

from .job import Job

BUNDLE_FILE = "bundle.json"


@dataclass(frozen=True)
class Bundle:
    """A job without its changes, which the script finds in a checkout."""

    job: Job
    has_origin: bool  # the checkout is compared with an origin's archive
    origin_sha256: str  # that archive's hash, if the job's tree is made from it too
    required: dict[str, str]  # each test that must pass, and the name to report it under

    @classmethod
    def read(cls, folder: Path) -> Bundle:
        """The bundle in `folder`, set to compile on all of this machine's cores."""
        raw = json.loads((folder / BUNDLE_FILE).read_text())
        job = replace(Job.from_json(raw["job"]), compile_jobs=len(os.sched_getaffinity(0)))
        return cls(**{**raw, "job": job})
