"""Carry a change over from one version of a file to another."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

from ..contract.files import File


def merge(target: File, old: File, new: File) -> File | None:
    """`target` with the change from `old` to `new`, or None on a conflict."""
    with tempfile.TemporaryDirectory() as folder:
        for name, file in {"target": target, "old": old, "new": new}.items():
            Path(folder, name).write_bytes(file.data)
        command = ["git", "merge-file", "--stdout", "target", "old", "new"]
        merged = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return None if merged.returncode else File.of(merged.stdout)
