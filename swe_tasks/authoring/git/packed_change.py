"""A change as bytes, for a machine that can't see its clone."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from swe_tasks import cache
from swe_tasks.task.git import init_bare

from .change import Change
from .repository import open_repo


@dataclass(frozen=True, repr=False)
class PackedChange:
    """The files of a change's two commits, and the commits and tags that give their version."""

    change: Change
    pack: bytes
    tags: bytes  # in the form of git's packed-refs
    shallow: bytes  # the commits at which a shallow clone ends

    @classmethod
    def of(cls, change: Change) -> Self:
        with open_repo(change.git_dir) as repo, cache.scratch() as scratch:
            tags = repo.git.for_each_ref(
                f"--merged={change.head}",
                "--format=%(objectname) %(refname)",
                "refs/tags",
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
            objects = [line.partition(b" ")[0].decode() for line in tags.splitlines()]
            objects += repo.git.rev_list(change.head, change.base, "--").split()
            objects += repo.git.rev_list(
                "--objects", "--no-object-names", "--no-walk", change.head, change.base, "--"
            ).split()
            (scratch / "objects").write_text("".join(f"{name}\n" for name in objects))
            with (scratch / "objects").open("rb") as names, (scratch / "pack").open("wb") as pack:
                repo.git.pack_objects("--stdout", "--quiet", istream=names, output_stream=pack)
            shallow = Path(repo.common_dir, "shallow")
            ends = shallow.read_bytes() if shallow.exists() else b""
            return cls(change, (scratch / "pack").read_bytes(), tags, ends)

    @contextlib.contextmanager
    def opened(self) -> Iterator[Change]:
        """The change in a repository that goes when the block ends."""
        with cache.scratch() as folder:
            init_bare(folder)
            (folder / "packed-refs").write_bytes(self.tags)
            if self.shallow:
                (folder / "shallow").write_bytes(self.shallow)
            pack = folder / "objects/pack/pack-change.pack"
            pack.write_bytes(self.pack)
            with open_repo(folder) as repo:
                repo.git.index_pack(str(pack))
            yield replace(self.change, git_dir=folder)
