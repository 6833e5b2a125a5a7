"""The paths in a task folder, and `Task`, which reads and writes its files.

Import every such path from here. Two are defined elsewhere, by code that can't import this module:
`SCRIPT` in harness/contract/paths.py, and `MANIFEST` in manifest.py.
"""

import codecs
import hashlib
import os
import stat
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from swe_tasks.errors import TaskError
from swe_tasks.harness.contract.files import EXECUTABLE, REGULAR, SYMLINK, File, Files
from swe_tasks.harness.contract.paths import IGNORED_NAMES
from swe_tasks.harness.contract.paths import SCRIPT as SCRIPT
from swe_tasks.harness.policy.invocations import TEST_FILE
from swe_tasks.text import as_utf8

from .evidence import RecordedVerdict
from .lock import Lock
from .manifest import MANIFEST as MANIFEST
from .manifest import Manifest, parse_manifest
from .notes import Note
from .patch import MAX_PATCH_BYTES, Patch, parse_patch

INSTRUCTION = "instruction.md"
BRIEF_INSTRUCTION = "instruction.brief.md"
BASE = "base"
LOCK = "base.lock"
TEST_PATCH = "tests/test.patch"
SOLUTION = "solution/code.patch"
WRONG_FIXES = "solution/wrong"
RIGHT_FIXES = "solution/right"
EVIDENCE = "verified.json"
README = "README.md"
PROPOSAL = "proposal.md"
ENVIRONMENT_README = "environment/README.md"

# The line that marks a drafted instruction, until its author has edited it.
DRAFT_MARK = "<!-- swe-tasks: draft. Describe the problem, not the fix, then delete this line. -->"

MAX_BASE_BYTES = 100 << 20

# With base/, these define a task. Their order is part of the digest.
_DIGESTED_FILES = (MANIFEST, INSTRUCTION, LOCK, SCRIPT, TEST_PATCH, SOLUTION)

_Model = TypeVar("_Model", bound=BaseModel)


class Task:
    """A task folder. Each file is read once, so a verdict and its hash are of the same bytes."""

    def __init__(self, folder: Path) -> None:
        self.folder = Path(os.path.abspath(folder))
        self.id = self.folder.name
        self._contents: dict[str, bytes | None] = {}  # None for a file that is absent

    @staticmethod
    def is_at(folder: Path) -> bool:
        """Whether `folder` is meant as a task, though it may be incomplete."""
        return any((folder / name).is_file() for name in (MANIFEST, TEST_PATCH, SOLUTION))

    @cached_property
    def manifest(self) -> Manifest:
        _check_utf8_name(self.id, "the task's folder")
        return parse_manifest(self.text(MANIFEST))

    @property
    def instruction(self) -> str:
        return self.text(INSTRUCTION)

    @property
    def script(self) -> str | None:
        """The text of tests/test.sh, which is optional."""
        return self.text(SCRIPT) if self.has(SCRIPT) else None

    @cached_property
    def test_patch(self) -> Patch:
        return self.patch(TEST_PATCH)

    @cached_property
    def solution(self) -> Patch:
        return self.patch(SOLUTION)

    @property
    def lock(self) -> Lock | None:
        return self._read_generated(LOCK, Lock)

    @property
    def evidence(self) -> RecordedVerdict | None:
        """`verified.json`, even if it is stale."""
        return self._read_generated(EVIDENCE, RecordedVerdict)

    @property
    def current_evidence(self) -> RecordedVerdict | None:
        """`verified.json`, unless the task has changed since it was recorded."""
        evidence = self.evidence
        if evidence is None or evidence.digest != self.digest:
            return None
        # The digest can't tell an empty tests/test.sh, which runs no test, from none.
        if SCRIPT in self.empty_files and (evidence.required or evidence.verdict == "valid"):
            return None
        if not self.has(SCRIPT) and any(_blames_script(note) for note in evidence.reasons):
            return None
        return evidence

    @cached_property
    def base(self) -> Files:
        """The files and links under base/, by their paths in the snapshot."""
        self._check_inside(BASE)
        top = self.folder / BASE
        files: Files = {}
        total_bytes = 0
        for path in _walk(top):
            name = path.relative_to(top).as_posix()
            if TEST_FILE.fullmatch(path.name):  # tests/test.sh may select it
                _check_utf8_name(f"{BASE}/{name}", "the test file")
            if path.is_symlink():
                files[name] = File.of(os.fsencode(os.readlink(path)), SYMLINK)
            elif path.is_file():
                info = path.stat()
                total_bytes += info.st_size
                if total_bytes > MAX_BASE_BYTES:
                    raise TaskError(
                        f"{BASE}/ is past the limit of {MAX_BASE_BYTES >> 20} MB",
                        f"Name the repository under [snapshot] in {MANIFEST} instead.",
                    )
                mode = EXECUTABLE if info.st_mode & stat.S_IXUSR else REGULAR
                files[name] = File.of(path.read_bytes(), mode)
        return files

    @cached_property
    def digest(self) -> str:
        """A hash of all that defines the task. Generated and optional documents are left out.

        Every verified.json stores it, so it must never change for a folder that has not changed.
        """
        digest = hashlib.sha256()
        for name in _DIGESTED_FILES:
            data = _normalised(name, self._bytes(name) or b"")
            digest.update(hashlib.sha256(data).digest())
        # Each `File` is hashed as its tuple: its base64 text, then its mode. Any other form, such
        # as its bytes, would make the evidence of every task with a base/ stale.
        rows = [(path, *(file or ())) for path, file in self.base.items()]
        digest.update(ascii(sorted(rows)).encode())
        return digest.hexdigest()

    @property
    def empty_files(self) -> list[str]:
        """The files that are there, but that `digest` hashes as if they were not."""
        present = [name for name in _DIGESTED_FILES if self.has(name)]
        return [name for name in present if not _normalised(name, self.data(name))]

    def other_fixes(self, folder: str) -> list[str]:
        """The patches in WRONG_FIXES or RIGHT_FIXES."""
        return [f"{folder}/{path.name}" for path in sorted((self.folder / folder).glob("*.patch"))]

    def has(self, name: str) -> bool:
        return self._bytes(name) is not None

    def patch(self, name: str) -> Patch:
        """Parse one of the task's patches."""
        patch = parse_patch(self.data(name), name)
        for section in patch.sections:
            # Results and the lock name the patched files, but not the tests' new data.
            is_new_data = not section.old and not section.path.endswith(".py")
            if name == TEST_PATCH and is_new_data:
                continue
            for path in section.paths:
                _check_utf8_name(path, "the file", file=name, line=section.line)
        return patch

    def text(self, name: str) -> str:
        """A file's text, with LF line endings and without a byte order mark."""
        try:
            return self.data(name).decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError:
            raise TaskError(f"{name} is not UTF-8 text", "Save it as UTF-8.") from None

    def data(self, name: str) -> bytes:
        """The bytes of a file that must be there."""
        data = self._bytes(name)
        if data is None:
            raise TaskError(
                f"{name} is missing", "Every task needs one: see docs/reference/tasks.md."
            )
        return data

    def write(self, name: str, content: str | bytes) -> None:
        """Replace a file in one step, so that no reader sees half of it."""
        data = content.encode() if isinstance(content, str) else content
        self._check_inside(name)
        path = self.folder / name
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        self._contents[name] = data
        self._forget("digest", "manifest", "test_patch", "solution")

    def reload_base(self) -> None:
        """Read base/ anew when it is next needed. Call this after writing into that folder."""
        self._forget("base", "digest")

    def _forget(self, *cached_properties: str) -> None:
        for name in cached_properties:
            self.__dict__.pop(name, None)  # where `cached_property` keeps its value

    def _bytes(self, name: str) -> bytes | None:
        if name not in self._contents:
            self._contents[name] = self._read(name)
        return self._contents[name]

    def _read(self, name: str) -> bytes | None:
        path = self.folder / name
        if not path.is_file():
            return None
        self._check_inside(name)
        if path.stat().st_size > MAX_PATCH_BYTES:
            raise TaskError(
                f"{name} is past the limit of {MAX_PATCH_BYTES >> 20} MB",
                "Leave generated files and large data out of it.",
            )
        return path.read_bytes()

    @cached_property
    def _real_folder(self) -> str:
        return os.path.realpath(self.folder) + os.sep

    def _check_inside(self, name: str) -> None:
        """Refuse a path that a link takes out of the task's folder."""
        if not os.path.realpath(self.folder / name).startswith(self._real_folder):
            raise TaskError(
                f"{name} is a link that leads out of the task", "Put the file itself there."
            )

    def _read_generated(self, name: str, model: type[_Model]) -> _Model | None:
        """A JSON file that `verify --record` writes, if it is there."""
        if not self.has(name):
            return None
        try:
            return model.model_validate_json(self.text(name))
        except ValidationError as error:
            raise TaskError(
                f"{name} is damaged, or from a newer swe-tasks ({error.errors()[0]['msg']})",
                "Delete it, and run `swe-tasks verify --record`.",
            ) from None


def _blames_script(reason: Note) -> bool:
    """Whether a recorded reason is about tests/test.sh. Evidence keeps only its code and text."""
    return reason.code == "bad-task" and reason.message.startswith(f"{SCRIPT} ")


def _walk(top: Path) -> Iterator[Path]:
    """All under `top` but what tools leave behind, in a fixed order. Links are not followed."""
    for parent, folder_names, file_names in os.walk(top):
        folder_names[:] = sorted(set(folder_names) - IGNORED_NAMES)
        # A link to a folder is among the folders.
        for name in sorted({*file_names, *folder_names} - IGNORED_NAMES):
            yield Path(parent, name)


def _normalised(name: str, data: bytes) -> bytes:
    """A file's bytes without what an editor or git may add: a BOM, CRLF and a last newline."""
    data = data.removeprefix(codecs.BOM_UTF8)
    first_line = data.partition(b"\n")[0]
    # In a patch with LF headers, a CR is content.
    if not name.endswith(".patch") or first_line.endswith(b"\r"):
        data = data.replace(b"\r\n", b"\n")
    return data.removesuffix(b"\n")


def _check_utf8_name(name: str, subject: str, *, file: str = "", line: int | None = None) -> None:
    """Refuse a name that no JSON file can hold. The message calls its bearer `subject`."""
    if as_utf8(name) != name:
        raise TaskError(
            f"{subject} {as_utf8(name)} has a name that is not UTF-8",
            "Rename it.",
            file=file,
            line=line,
        )
