"""Files as host and harness exchange them: content and mode, by repository path."""

from __future__ import annotations

import base64
import stat
from typing import NamedTuple, Optional
from zipfile import ZipFile, ZipInfo

REGULAR = 0o100644
EXECUTABLE = 0o100755
SYMLINK = 0o120000


class File(NamedTuple):
    """A file's content in base64, and its mode as git spells it.

    `Task.digest` hashes this very tuple, so a change of its shape makes recorded verdicts stale.
    """

    encoded: str
    mode: int

    @classmethod
    def of(cls, data: bytes | str, mode: int = REGULAR) -> File:
        raw = data.encode() if isinstance(data, str) else data
        return cls(base64.b64encode(raw).decode(), mode)

    @property
    def data(self) -> bytes:
        return base64.b64decode(self.encoded)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


# By repository path. None stands for a deleted file.
Files = dict[str, Optional[File]]


def read_member(archive: ZipFile, member: str) -> File:
    """The file `member` of an origin's archive."""
    return File.of(archive.read(member), member_mode(archive.getinfo(member)))


def member_mode(member: ZipInfo) -> int:
    """The mode of a file in an archive."""
    return member.external_attr >> 16
