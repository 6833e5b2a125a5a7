"""Read a patch into sections and hunks, as git writes them and as people save them."""

import codecs
import os
import re
from dataclasses import dataclass, field

from swe_tasks.errors import HunkCountError, PatchError
from swe_tasks.harness.policy.leftovers import is_too_long

from .patch_headers import git_names, plain_names, shared_name, unquote
from .patch_lines import GIT_HEADER, PatchLines

MAX_PATCH_BYTES = 10 << 20
NO_BINARY_DATA = b"Binary files "  # starts the line that git writes without --binary

HUNK_HEADER = re.compile(
    rb"@@ -(?P<old_start>\d{1,18})(?:,(?P<old_count>\d{1,18}))?"
    rb" \+(?P<new_start>\d{1,18})(?:,(?P<new_count>\d{1,18}))? @@"
)
EXTENDED_HEADER = re.compile(
    rb"(?P<key>old mode|new mode|deleted file mode|new file mode|(?:rename|copy) (?:from|to)"
    rb"|(?:dis)?similarity index|index) (?P<value>.*)"
)
_HEADER_WITH_CRLF = re.compile(rb"^(diff --git|@@ -\d+(,\d+)? \+\d+(,\d+)?) .*\r$", re.MULTILINE)
_HEADER_WITH_LF = re.compile(rb"^(diff --git|\+\+\+) .*[^\r]\n", re.MULTILINE)
_FILE_OR_LINK_MODE = re.compile(rb"100[0-7]{3}|120000")
_BLOB_HASHES = re.compile(rb"([0-9a-f]{7,40})\.\.([0-9a-f]{7,40})\b")
_SUBMODULE_MODE = b"160000"
_MARKS = (b" ", b"+", b"-")  # a hunk's line is context, added or removed
_BLANK_LINES = (b"", b"\r")
_NO_NEWLINE = b"\\"  # starts "\ No newline at end of file", in any language
_REGENERATE = "Regenerate it with git diff."

# The lines between `diff --git` and `---`, such as {"new mode": b"100755"}.
Headers = dict[str, bytes]


@dataclass
class Hunk:
    """One run of changed lines, with its context."""

    line: int  # of its header, in the patch
    old_start: int
    new_start: int
    lines: list[bytes]  # each with its mark and its line ending

    def side(self, mark: bytes) -> list[bytes]:
        """The lines before (`-`) or after (`+`), with the context."""
        return [line[1:] for line in self.lines if line[:1] in (b" ", mark)]

    def marked(self, mark: bytes) -> list[bytes]:
        """Only the removed (`-`) or the added (`+`) lines."""
        return [line[1:] for line in self.lines if line[:1] == mark]


@dataclass
class Section:
    """The change to one file. `old` is None for a new file, and `new` for a deleted one."""

    line: int  # where it starts in the patch
    old: str | None = None
    new: str | None = None
    mode: int | None = None  # None if it keeps the old one
    is_copy: bool = False
    is_moved_away: bool = False  # a deletion that shows no content, such as half of a rename
    hunks: list[Hunk] = field(default_factory=list)
    binary: bytes = b""  # the `index` line and git's binary data
    is_submodule: bool = False
    fault: PatchError | None = None  # why it can't be applied to any file
    blob_hashes: tuple[str, str] = ("", "")  # how the file's hash starts, before and after

    @property
    def path(self) -> str:
        """The file's name afterwards, or before if it is deleted."""
        return self.new or self.old or ""

    @property
    def paths(self) -> list[str]:
        """The files that it changes."""
        changed = [self.new] if self.is_copy else [self.old, self.new]
        return list(dict.fromkeys(path for path in changed if path))

    def marked(self, mark: bytes) -> bytes:
        """The text that all its hunks remove (`-`) or add (`+`)."""
        return b"".join(line for hunk in self.hunks for line in hunk.marked(mark))


@dataclass
class Patch:
    """A parsed patch. `name` is what messages call it, such as `tests/test.patch`."""

    name: str
    sections: list[Section]

    @property
    def paths(self) -> list[str]:
        """The files that it changes, each once."""
        return list(dict.fromkeys(path for section in self.sections for path in section.paths))


def parse_patch(data: bytes, name: str) -> Patch:
    """Parse a task's own patch, or raise `PatchError`. A blank patch has no sections.

    Text before and between sections is passed over, as in git. So is a section for a submodule or
    a nested repository, which no snapshot holds.
    """
    if len(data) > MAX_PATCH_BYTES:
        cause = f"{name} is past the limit of {MAX_PATCH_BYTES >> 20} MB"
        raise PatchError(cause, "Make it smaller.")
    data = as_git_wrote_it(data, name)
    sections = _read_sections(PatchLines(data, name))
    if data.strip() and not sections:
        raise no_diff_error(data, name)
    sections = [section for section in sections if not section.is_submodule]
    for section in sections:
        if section.fault:
            raise section.fault
    return Patch(name, sections)


def no_diff_error(data: bytes, name: str) -> PatchError:
    """The error for a text in which no section starts."""
    is_coloured = b"\x1b[" in data
    remedy = "Regenerate it with git diff --no-color." if is_coloured else _REGENERATE
    return PatchError(f"{name} holds no diff", remedy)


def stray_hunk_error(name: str, line: int) -> PatchError:
    """The error for a hunk's header that does not follow a section's header or hunk."""
    return PatchError("this hunk belongs to no file", _REGENERATE, file=name, line=line)


def as_git_wrote_it(data: bytes, name: str) -> bytes:
    """The patch without the byte order mark and the CRLF that saving it may have added."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise PatchError(f"{name} is UTF-16", "Write it with `git diff --output=FILE`.")
    data = data.removeprefix(codecs.BOM_UTF8)
    # Only the headers tell: in a patch to a file with CRLF, the CR of the other lines is content.
    if not _HEADER_WITH_LF.search(data) and _HEADER_WITH_CRLF.search(data):
        return data.replace(b"\r\n", b"\n").removesuffix(b"\r")
    return data


def _read_sections(lines: PatchLines) -> list[Section]:
    sections = []
    while not lines.at_end:
        if lines.starts_section():
            sections.append(_read_section(lines))
        elif lines.peek().startswith(b"@@ -"):
            raise stray_hunk_error(lines.name, lines.number)
        else:
            lines.skip()
    return sections


def _read_section(lines: PatchLines) -> Section:
    """Read one section. A fault in its paths is raised, and any other is kept in `fault`."""
    section, headers = read_start(lines)
    for path in (section.old, section.new):
        if path:
            check_path(path, lines.name, section.line)
    try:
        read_change(lines, section, headers)
    except PatchError as error:
        section.fault = error
        while not lines.at_end and not lines.starts_section():
            lines.skip()
    return section


def read_start(lines: PatchLines) -> tuple[Section, Headers]:
    """Read a section as far as it names its file. Its paths are not checked yet."""
    section = Section(lines.number)
    headers = _read_headers(lines, section)
    _apply_headers(section, headers)
    return section, headers


def _read_headers(lines: PatchLines, section: Section) -> Headers:
    """Read the lines before the first hunk: set the section's paths, and return git's headers."""
    headers: Headers = {}
    is_git = lines.peek().startswith(GIT_HEADER)
    if is_git:
        section.old = section.new = shared_name(lines.take().removeprefix(GIT_HEADER))
        while header := EXTENDED_HEADER.fullmatch(lines.peek()):
            headers[header["key"].decode()] = header["value"].strip()
            lines.skip()
    if lines.starts_file_names():
        minus_line = lines.take()
        plus_line = lines.take()
        read_names = git_names if is_git else plain_names
        section.old, section.new = read_names(minus_line, plus_line)
    return headers


def _apply_headers(section: Section, headers: Headers) -> None:
    """Note what git's headers say of the file. They outrank the `---` and `+++` lines."""
    for verb in ("rename", "copy"):
        if f"{verb} from" in headers and f"{verb} to" in headers:
            section.old = unquote(headers[f"{verb} from"])
            section.new = unquote(headers[f"{verb} to"])
            section.is_copy = verb == "copy"
    if "new file mode" in headers:
        section.old = None
    if "deleted file mode" in headers:
        section.new = None
    for key in ("new file mode", "deleted file mode", "index"):
        last_word = headers.get(key, b"").rpartition(b" ")[2]
        if last_word == _SUBMODULE_MODE:
            section.is_submodule = True
    if hashes := _BLOB_HASHES.match(headers.get("index", b"")):
        section.blob_hashes = hashes[1].decode(), hashes[2].decode()


def path_leads_out(path: str) -> bool:
    """Whether the path itself leaves the tree, whatever links there are."""
    return os.path.isabs(path) or os.path.normpath(path).partition("/")[0] == ".."


def check_path(path: str, patch_name: str, line: int) -> None:
    """Refuse a path that leaves the tree, or that git or a file system would not take."""
    if path_leads_out(path):
        remedy = "Use paths relative to the repository's root."
        raise PatchError(f"{path} leads out of the tree", remedy, file=patch_name, line=line)
    for part in path.split("/"):
        if "\0" in part or part.lower() in ("", ".", "..", ".git"):
            cause = f"git allows no part {part!r} in a path, as in {path}"
            raise PatchError(cause, _REGENERATE, file=patch_name, line=line)
    if is_too_long(path):
        cause = f"the path {path[:60]}… is too long for a file system"
        raise PatchError(cause, "Shorten it.", file=patch_name, line=line)


def read_change(lines: PatchLines, section: Section, headers: Headers) -> None:
    """Give the section its new mode, its binary data and its hunks."""
    mode = headers.get("new file mode") or headers.get("new mode")
    if mode:
        if not _FILE_OR_LINK_MODE.fullmatch(mode):
            cause = f"{section.path} is not a file or a link"
            raise PatchError(cause, _REGENERATE, file=lines.name, line=section.line)
        section.mode = int(mode, 8)
    if lines.peek().startswith(NO_BINARY_DATA):
        cause = f"the data of {section.path} is missing"
        remedy = "Regenerate it with git diff --binary."
        raise PatchError(cause, remedy, file=lines.name, line=lines.number)
    if lines.peek() == b"GIT binary patch":
        section.binary = b"index " + headers.get("index", b"") + b"\n" + _read_binary(lines)
    while lines.peek().startswith(b"@@"):
        section.hunks.append(_read_hunk(lines))
    if _is_incomplete(section):
        cause = "this section is incomplete"
        raise PatchError(cause, _REGENERATE, file=lines.name, line=section.line)


def _is_incomplete(section: Section) -> bool:
    """Whether it names no file, or changes nothing of the file."""
    if not section.path:
        return True
    return section.old == section.new and not (section.hunks or section.binary or section.mode)


def _read_binary(lines: PatchLines) -> bytes:
    """The text of a binary change, as it stands. An empty line ends each of its blocks."""
    taken = [lines.take()]
    while re.fullmatch(rb"(literal|delta) \d+", lines.peek()):
        while lines.peek():
            taken.append(lines.take())
        taken.append(b"")
        lines.skip()
    return b"\n".join(taken) + b"\n"


def _read_hunk(lines: PatchLines) -> Hunk:
    """Read a hunk and the blank lines after it, and hold it to its header's counts."""
    header_line = lines.number
    header = HUNK_HEADER.match(lines.take())
    if not header:
        cause = "the hunk header has no usable line numbers"
        raise PatchError(cause, _REGENERATE, file=lines.name, line=header_line)
    old_count = int(header["old_count"] or 1)
    new_count = int(header["new_count"] or 1)
    body, old_found, new_found = _read_hunk_body(lines, old_count, new_count)
    if (old_found, new_found) != (old_count, new_count):
        cause = (
            f"the hunk header counts {old_count} old and {new_count} new lines, but "
            f"{old_found} and {new_found} follow"
        )
        raise HunkCountError(cause, _REGENERATE, file=lines.name, line=header_line)
    lines.skip(lines.next_nonblank())
    return Hunk(header_line, int(header["old_start"]), int(header["new_start"]), body)


def _read_hunk_body(
    lines: PatchLines, old_count: int, new_count: int
) -> tuple[list[bytes], int, int]:
    """A hunk's lines, and how many of them are of the old file and of the new."""
    body: list[bytes] = []
    old_found = new_found = 0
    surplus_until = 0  # the number of the line up to which the hunk is known to go on
    while True:
        if lines.peek().startswith(_NO_NEWLINE):
            if not body:
                break
            body[-1] = body[-1].removesuffix(b"\n")
            lines.skip()
            continue
        lacks_lines = old_found < old_count or new_found < new_count
        if lacks_lines and not _is_hunk_line(lines):
            break
        if not lacks_lines and lines.number > surplus_until:
            if not _has_surplus_line(lines):
                break
            surplus_until = lines.number + lines.next_nonblank()
        line = lines.take()
        if line in _BLANK_LINES:
            line = b" " + line  # editors strip the space from a blank line of context
        body.append(line + b"\n")
        if not line.startswith(b"+"):
            old_found += 1
        if not line.startswith(b"-"):
            new_found += 1
    return body, old_found, new_found


def _is_hunk_line(lines: PatchLines) -> bool:
    """Whether the current line can be the next of a hunk that still lacks some."""
    if lines.at_end or lines.starts_section():
        return False
    return lines.peek()[:1] in _MARKS + _BLANK_LINES


def _has_surplus_line(lines: PatchLines) -> bool:
    """Whether a hunk goes on past its count. Such lines would be lost without a word."""
    ahead = lines.next_nonblank()
    if lines.peek(ahead)[:1] not in _MARKS:
        return False
    return not lines.starts_signature(ahead) and not lines.starts_section(ahead)
