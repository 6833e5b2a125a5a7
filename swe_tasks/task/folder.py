"""The one place that knows the paths in a task folder, and reads them."""

import codecs
import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import TaskError
from ..harness.commands import TEST_FILE
from ..harness.edits import LITTER
from ..harness.job import EXECUTABLE, REGULAR, SYMLINK, File, Files
from ..harness.script import SCRIPT as SCRIPT
from ..text import as_utf8
from .evidence import Evidence
from .lock import Lock
from .manifest import Manifest, parse_manifest
from .patch import MAX_PATCH_BYTES, Patch, parse_patch

MANIFEST = "task.toml"
INSTRUCTION = "instruction.md"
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

_Model = TypeVar("_Model", bound=BaseModel)


class Task:
    """A task folder. Each file is read once, so a verdict and its hash are of the same bytes."""

    def __init__(self, folder: Path) -> None:
        self.folder = Path(os.path.abspath(folder))
        self.id = self.folder.name
        self._read: dict[str, bytes | None] = {}

    @staticmethod
    def is_at(folder: Path) -> bool:
        return any((folder / name).is_file() for name in (MANIFEST, TEST_PATCH, SOLUTION))

    @cached_property
    def manifest(self) -> Manifest:
        _check_name(self.id, "the task's folder")
        return parse_manifest(self.text(MANIFEST))

    @property
    def instruction(self) -> str:
        return self.text(INSTRUCTION)

    @property
    def script(self) -> str | None:
        return self.text(SCRIPT) if self.has(SCRIPT) else None

    @cached_property
    def test_patch(self) -> Patch:
        return self.patch(TEST_PATCH)

    @cached_property
    def solution(self) -> Patch:
        return self.patch(SOLUTION)

    @property
    def lock(self) -> Lock | None:
        return self._generated(LOCK, Lock)

    @property
    def evidence(self) -> Evidence | None:
        return self._generated(EVIDENCE, Evidence)

    @property
    def current_evidence(self) -> Evidence | None:
        """`verified.json`, unless the task has changed since it was recorded."""
        evidence = self.evidence
        return evidence if evidence and evidence.digest == self.digest else None

    @cached_property
    def base(self) -> Files:
        files: Files = {}
        size, top = 0, self.folder / BASE
        self._check_inside(BASE)
        for folder, folders, names in os.walk(top):
            folders[:] = sorted(set(folders) - LITTER)
            for path in (Path(folder, name) for name in sorted({*names, *folders} - LITTER)):
                name = path.relative_to(top).as_posix()
                if TEST_FILE.fullmatch(path.name):  # tests/test.sh may select it
                    _check_name(f"{BASE}/{name}", "the test file")
                if path.is_symlink():
                    files[name] = File.of(os.fsencode(os.readlink(path)), SYMLINK)
                elif path.is_file():
                    info = path.stat()
                    if (size := size + info.st_size) > MAX_BASE_BYTES:
                        raise TaskError(
                            f"{BASE}/ is past the limit of {MAX_BASE_BYTES >> 20} MB. Name the "
                            f"repository under [snapshot] in {MANIFEST} instead."
                        )
                    mode = EXECUTABLE if info.st_mode & 0o100 else REGULAR
                    files[name] = File.of(path.read_bytes(), mode)
        return files

    @cached_property
    def digest(self) -> str:
        """A hash of all that defines the task. Generated and optional documents are left out."""
        digest = hashlib.sha256()
        for name in (MANIFEST, INSTRUCTION, LOCK, SCRIPT, TEST_PATCH, SOLUTION):
            data = (self._bytes(name) or b"").removeprefix(codecs.BOM_UTF8)
            # In a patch with LF headers, a CR is content.
            if not name.endswith(".patch") or data.partition(b"\n")[0].endswith(b"\r"):
                data = data.replace(b"\r\n", b"\n")
            digest.update(hashlib.sha256(data.removesuffix(b"\n")).digest())
        digest.update(
            ascii(sorted((path, *(file or ())) for path, file in self.base.items())).encode()
        )
        return digest.hexdigest()

    def other_fixes(self, folder: str) -> list[str]:
        """The patches in WRONG_FIXES or RIGHT_FIXES."""
        return [f"{folder}/{path.name}" for path in sorted((self.folder / folder).glob("*.patch"))]

    def has(self, name: str) -> bool:
        return self._bytes(name) is not None

    def patch(self, name: str) -> Patch:
        patch = parse_patch(self.data(name), name)
        for section in patch.sections:
            # Results and the lock name the patched files, but not the tests' new data.
            if name != TEST_PATCH or section.old or section.path.endswith(".py"):
                for path in section.paths:
                    _check_name(path, f"{name}:{section.line}: the file")
        return patch

    def text(self, name: str) -> str:
        try:
            return self.data(name).decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError:
            raise TaskError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None

    def data(self, name: str) -> bytes:
        data = self._bytes(name)
        if data is None:
            raise TaskError(f"{name} is missing. Every task needs one: see docs/tasks.md.")
        return data

    def write(self, name: str, content: str | bytes) -> None:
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
        self._read[name] = data
        for derived in ("digest", "manifest", "test_patch", "solution"):
            vars(self).pop(derived, None)

    def _bytes(self, name: str) -> bytes | None:
        if name not in self._read:
            path = self.folder / name
            if not path.is_file():
                self._read[name] = None
                return None
            self._check_inside(name)
            if path.stat().st_size > MAX_PATCH_BYTES:
                raise TaskError(
                    f"{name} is past the limit of {MAX_PATCH_BYTES >> 20} MB. "
                    "Leave generated files and large data out of it."
                )
            self._read[name] = path.read_bytes()
        return self._read[name]

    @cached_property
    def _real_folder(self) -> str:
        return os.path.realpath(self.folder) + os.sep

    def _check_inside(self, name: str) -> None:
        if not os.path.realpath(self.folder / name).startswith(self._real_folder):
            raise TaskError(
                f"{name} is a link that leads out of the task. Put the file itself there."
            )

    def _generated(self, name: str, model: type[_Model]) -> _Model | None:
        try:
            return model.model_validate_json(self.text(name)) if self.has(name) else None
        except ValidationError as error:
            raise TaskError(
                f"{name} is damaged, or from a newer swe-tasks ({error.errors()[0]['msg']}). "
                "Delete it, and run `swe-tasks verify --record`."
            ) from None


def _check_name(name: str, subject: str) -> None:
    if as_utf8(name) != name:
        raise TaskError(f"{subject} {as_utf8(name)} has a name that is not UTF-8. Rename it.")
