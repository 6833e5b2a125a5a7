"""Rewind the wheel that the runtime has installed, for an agent to work on.

It leaves no sign of which files have changed: their times, bytecode and recorded hashes all fit.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import re
import subprocess
from pathlib import Path

from ..builds.graft.toolchain import set_aside
from ..contract.bundle import Bundle
from ..contract.job import Job
from ..contract.paths import translate_path
from ..workspace.runtime import runtime


def main(folder: Path, library: str = "") -> int:
    """Install the rewound files of the bundle in `folder`, and the `library` of its units."""
    job = Bundle.read(folder).job
    site = runtime().site_packages
    contents = _contents(job, site)
    graft = job.project.graft
    if library and graft:
        contents[set_aside(graft.library)] = (site / graft.library).read_bytes()
        contents[graft.library] = Path(library).read_bytes()
    for place, data in contents.items():
        _replace(site / place, data)
        if place.endswith(".py"):
            _replace_bytecode(site / place)
    for record in site.glob("*.dist-info/RECORD"):
        _update_record(record, contents)
    return 0


def _contents(job: Job, site: Path) -> dict[str, bytes | None]:
    """What each place in site-packages is to hold. A source that the wheel lacks stays out."""
    contents = {}
    for path, file in job.rewound.items():
        place = translate_path(path, job.project.layout)
        if place and ((site / place).is_file() or not re.search(job.project.compiled, path)):
            contents[place] = file.data if file else None
    return contents


def _replace(file: Path, data: bytes | None) -> None:
    """Give `file` new content, or remove it, with the time that it and its folder had."""
    file.parent.mkdir(parents=True, exist_ok=True)
    folder_time = file.parent.stat().st_mtime_ns
    old = file.stat() if file.exists() else None
    file.unlink(missing_ok=True)  # it may be a hard link into another environment
    if data is not None:
        file.write_bytes(data)
        file.chmod(old.st_mode if old else 0o644)
        time = old.st_mtime_ns if old else folder_time
        os.utime(file, ns=(time, time))
    os.utime(file.parent, ns=(folder_time, folder_time))


def _replace_bytecode(source: Path) -> None:
    """Compile a module anew. Its old bytecode would give its old text away."""
    bytecode = _bytecode_of(source)
    if not bytecode.exists():
        return
    folder_time = bytecode.parent.stat().st_mtime_ns
    time = bytecode.stat().st_mtime_ns
    bytecode.unlink()
    if source.exists():
        command = [str(runtime().python), "-IB", "-m", "py_compile", str(source)]
        subprocess.run(command, capture_output=True, check=False)
    if bytecode.exists():
        os.utime(bytecode, ns=(time, time))
    os.utime(bytecode.parent, ns=(folder_time, folder_time))


def _bytecode_of(source: Path) -> Path:
    return source.parent / "__pycache__" / f"{source.stem}.{runtime().cache_tag}.pyc"


def _update_record(record: Path, contents: dict[str, bytes | None]) -> None:
    """Give the changed files their new hashes in an installed wheel's list of files."""
    rows = list(csv.reader(io.StringIO(record.read_text(encoding="utf-8"))))
    if not any(row[0] in contents for row in rows):
        return
    gone = {str(_bytecode_of(Path(place))) for place, data in contents.items() if data is None}
    kept = [row for row in rows if row[0] not in contents and row[0] not in gone]
    for place, data in contents.items():
        if data is not None:
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
            kept.append([place, f"sha256={digest.decode()}", str(len(data))])
    text = io.StringIO()
    csv.writer(text).writerows(sorted(kept))
    _replace(record, text.getvalue().encode())
