"""Read a patch into sections and hunks, as git writes them and as people save them."""

import codecs
import os
import re
from dataclasses import dataclass, field

from ..errors import PatchError
from ..harness.limits import MAX_PATH_BYTES
from .names import git_names, plain_names, shared_name, unquote

MAX_PATCH_BYTES = 10 << 20
_NAME_BYTES = 255

_HUNK = re.compile(rb"@@ -(\d{1,18})(?:,(\d{1,18}))? \+(\d{1,18})(?:,(\d{1,18}))? @@")
_HEADER = re.compile(
    rb"(old mode|new mode|deleted file mode|new file mode|(?:rename|copy) (?:from|to)"
    rb"|(?:dis)?similarity index|index) (.*)"
)
_REGENERATE = "Regenerate it with git diff."


@dataclass
class Hunk:
    line: int  # of its header, in the patch
    old_start: int
    new_start: int
    lines: list[bytes]  # each with its mark and its line ending

    def side(self, mark: bytes) -> list[bytes]:
        """The lines before (`-`) or after (`+`)."""
        return [line[1:] for line in self.lines if line[:1] in (b" ", mark)]

    def marked(self, mark: bytes) -> list[bytes]:
        return [line[1:] for line in self.lines if line[:1] == mark]


@dataclass
class Section:
    """The change to one file. `old` is None for a new file, and `new` for a deleted one."""

    line: int
    old: str | None = None
    new: str | None = None
    mode: int | None = None
    is_copy: bool = False
    is_moved_away: bool = False  # the deleting half of a rename, which shows no content
    hunks: list[Hunk] = field(default_factory=list)
    binary: bytes = b""  # the `index` line and git's binary data
    is_submodule: bool = False
    fault: str = ""  # why it can't be applied to any file

    @property
    def path(self) -> str:
        return self.new or self.old or ""

    @property
    def paths(self) -> list[str]:
        """The files that it changes."""
        changed = [self.new] if self.is_copy else [self.old, self.new]
        return list(dict.fromkeys(path for path in changed if path))


@dataclass
class Patch:
    name: str
    sections: list[Section]

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for section in self.sections for path in section.paths))


def parse_patch(data: bytes, name: str, *, defer_faults: bool = False) -> Patch:
    """A blank patch has no sections. Text before and between sections is passed over, as in git.
    So is a section for a submodule or a nested repository, which no snapshot holds.

    With `defer_faults`, a malformed section is refused only when it is applied, so it can still
    be dropped. A path that no tree can hold is refused either way.
    """
    if len(data) > MAX_PATCH_BYTES:
        raise PatchError(
            f"{name} is past the limit of {MAX_PATCH_BYTES >> 20} MB. Make it smaller."
        )
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise PatchError(f"{name} is UTF-16. Write it with `git diff --output=FILE`.")
    data = data.removeprefix(codecs.BOM_UTF8)
    if re.search(rb"^(diff --git|@@ -\d+(,\d+)? \+\d+(,\d+)?) .*\r$", data, re.MULTILINE) and not (
        re.search(rb"^(diff --git|\+\+\+) .*[^\r]\n", data, re.MULTILINE)
    ):
        data = data.replace(b"\r\n", b"\n").removesuffix(b"\r")  # the whole file was saved as CRLF
    sections = _Reader(data, name).sections()
    if data.strip() and not sections:
        remedy = "Regenerate it with git diff --no-color." if b"\x1b[" in data else _REGENERATE
        raise PatchError(f"{name} holds no diff. {remedy}")
    sections = [section for section in sections if not section.is_submodule]
    for section in sections:
        if section.fault and not defer_faults:
            raise PatchError(section.fault)
    return Patch(name, sections)


class _Reader:
    def __init__(self, data: bytes, name: str) -> None:
        self._lines = data.removesuffix(b"\n").split(b"\n")
        self._name = name
        self._at = 0

    def sections(self) -> list[Section]:
        sections = []
        while self._at < len(self._lines):
            if self._starts_section(self._at):
                sections.append(self._section())
            elif self._peek().startswith(b"@@ -"):
                raise self._error(self._at + 1, f"this hunk belongs to no file. {_REGENERATE}")
            else:
                self._at += 1
        return sections

    def _peek(self, at: int | None = None) -> bytes:
        at = self._at if at is None else at
        return self._lines[at] if at < len(self._lines) else b""

    def _take(self) -> bytes:
        self._at += 1
        return self._lines[self._at - 1]

    def _error(self, line: int, problem: str) -> PatchError:
        return PatchError(f"{self._name}:{line}: {problem}")

    def _has_names(self, at: int) -> bool:
        return self._peek(at).startswith(b"--- ") and self._peek(at + 1).startswith(b"+++ ")

    def _starts_section(self, at: int) -> bool:
        is_plain = self._has_names(at) and self._peek(at + 2).startswith(b"@@")
        return is_plain or self._peek(at).startswith(b"diff --git ")

    def _section(self) -> Section:
        section, headers = Section(self._at + 1), {}
        if is_git := self._peek().startswith(b"diff --git "):
            section.old = section.new = shared_name(self._take()[len(b"diff --git ") :])
            while header := _HEADER.fullmatch(self._peek()):
                headers[header[1].decode()] = header[2].strip()
                self._at += 1
        if self._has_names(self._at):
            names = git_names if is_git else plain_names
            section.old, section.new = names(self._take(), self._take())
        self._apply_headers(section, headers)
        for path in filter(None, (section.old, section.new)):
            if os.path.isabs(path) or os.path.normpath(path).partition("/")[0] == "..":
                problem = (
                    f"{path} leads out of the tree. Use paths relative to the repository's root."
                )
                raise self._error(section.line, problem)
            for part in path.split("/"):
                if "\0" in part or part.lower() in ("", ".", "..", ".git"):
                    problem = f"git allows no part {part!r} in a path, as in {path}. {_REGENERATE}"
                    raise self._error(section.line, problem)
            spelled = os.fsencode(path)
            if len(spelled) > MAX_PATH_BYTES or max(map(len, spelled.split(b"/"))) > _NAME_BYTES:
                problem = f"the path {path[:60]}… is too long for a file system. Shorten it."
                raise self._error(section.line, problem)
        try:
            self._read_change(section, headers)
        except PatchError as error:
            section.fault = str(error)
            while self._at < len(self._lines) and not self._starts_section(self._at):
                self._at += 1
        return section

    def _apply_headers(self, section: Section, headers: dict[str, bytes]) -> None:
        for verb in ("rename", "copy"):
            if f"{verb} from" in headers and f"{verb} to" in headers:
                section.old = unquote(headers[f"{verb} from"])
                section.new = unquote(headers[f"{verb} to"])
                section.is_copy = verb == "copy"
        if "new file mode" in headers:
            section.old = None
        if "deleted file mode" in headers:
            section.new = None
        modes = (headers.get(key, b"") for key in ("new file mode", "deleted file mode", "index"))
        section.is_submodule = any(mode.rpartition(b" ")[2] == b"160000" for mode in modes)

    def _read_change(self, section: Section, headers: dict[str, bytes]) -> None:
        if mode := headers.get("new file mode") or headers.get("new mode"):
            if not re.fullmatch(rb"100[0-7]{3}|120000", mode):
                problem = f"{section.path} is not a file or a link. {_REGENERATE}"
                raise self._error(section.line, problem)
            section.mode = int(mode, 8)
        if self._peek().startswith(b"Binary files "):
            problem = (
                f"the data of {section.path} is missing. Regenerate it with git diff --binary."
            )
            raise self._error(self._at + 1, problem)
        if self._peek() == b"GIT binary patch":
            section.binary = b"index " + headers.get("index", b"") + b"\n" + self._binary()
        while self._peek().startswith(b"@@"):
            section.hunks.append(self._hunk())
        is_bare = section.old == section.new and not (
            section.hunks or section.binary or section.mode
        )
        if not section.path or is_bare:
            raise self._error(section.line, f"this section is incomplete. {_REGENERATE}")

    def _binary(self) -> bytes:
        block = [self._take()]
        while re.fullmatch(rb"(literal|delta) \d+", self._peek()):
            while self._peek():
                block.append(self._take())
            block.append(b"")
            self._at += 1
        return b"\n".join(block) + b"\n"

    def _hunk(self) -> Hunk:
        line, header = self._at + 1, _HUNK.match(self._take())
        if not header:
            raise self._error(line, f"the hunk header has no usable line numbers. {_REGENERATE}")
        hunk = Hunk(line, int(header[1]), int(header[3]), [])
        counted = [int(header[2] or 1), int(header[4] or 1)]
        found = [0, 0]
        while self._continues(hunk, lacks_lines=found[0] < counted[0] or found[1] < counted[1]):
            text = self._take()
            if text.startswith(b"\\"):
                hunk.lines[-1] = hunk.lines[-1].removesuffix(b"\n")
                continue
            # Editors strip the space from a blank line of context.
            hunk.lines.append((b" " + text if text in (b"", b"\r") else text) + b"\n")
            found[0] += not text.startswith(b"+")
            found[1] += not text.startswith(b"-")
        if found != counted:
            raise self._error(
                line,
                f"the hunk header counts {counted[0]} old and {counted[1]} new lines, but "
                f"{found[0]} and {found[1]} follow. {_REGENERATE}",
            )
        self._at = self._past_blanks(self._at)
        return hunk

    def _continues(self, hunk: Hunk, *, lacks_lines: bool) -> bool:
        if self._peek().startswith(b"\\"):
            return bool(hunk.lines)
        if lacks_lines:
            is_body = self._peek()[:1] in (b"", b"\r", b" ", b"+", b"-")
            return is_body and self._at < len(self._lines) and not self._starts_section(self._at)
        # Lines past the count would be lost without a word, so look for them.
        at = self._past_blanks(self._at)
        is_body = self._peek(at)[:1] in (b" ", b"+", b"-")
        return is_body and not self._starts_signature(at) and not self._starts_section(at)

    def _starts_signature(self, at: int) -> bool:
        """A mail's `-- ` is also how a removed `- ` looks, but no more of a diff follows it."""
        if self._peek(at).rstrip() != b"--":
            return False
        if text := self._peek(self._past_blanks(at + 1)):
            return not text.startswith((b" ", b"+", b"-", b"\\", b"@@", b"diff ", b"Index: "))
        return self._peek(at).startswith(b"-- ")

    def _past_blanks(self, at: int) -> int:
        while at < len(self._lines) and not self._lines[at].strip():
            at += 1
        return at
