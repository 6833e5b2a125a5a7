"""The files that a commit only points to: those of its submodules, and those in Git LFS."""

import contextlib
import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from swe_tasks.errors import UsageError
from swe_tasks.task.git import GitCommandError, Repo, read_commit
from swe_tasks.task.notes import MISSING_FILES, Note
from swe_tasks.text import first_few

from .addresses import public_url
from .change import Change
from .lfs_files import LfsFiles, diff_with_content, read_changed_lfs_files, read_lfs_files
from .lfs_pointers import list_pointers
from .lfs_store import LfsStore
from .places import Place, UnavailableError, local_folder
from .repository import borrow_objects, find_commit
from .snapshot import commit_bytes
from .submodule_fetcher import SubmoduleFetcher
from .submodules import Submodule, list_submodules, place_of_submodule

logger = logging.getLogger(__name__)

_PATHS_SHOWN = 3


@dataclass(repr=False)
class Additions:
    """What goes on top of a base commit's own files, and what could not."""

    room: int  # the bytes that may still be added
    # The LFS files that the patches change.
    changed_before: LfsFiles
    changed_after: LfsFiles
    files: dict[str, tuple[int, bytes]] = field(default_factory=dict)  # the mode and the content
    notes: list[Note] = field(default_factory=list)

    def diff(self, repo: Repo, change: Change, paths: Collection[str]) -> bytes:
        """The patch for `paths` that fits the snapshot with these additions."""
        return diff_with_content(repo, change, paths, self.changed_before, self.changed_after)

    def add(self, path: str, mode: int, content: bytes) -> None:
        self.files[path] = (mode, content)
        self.room -= len(content)

    def add_lfs_files(self, prefix: str, files: LfsFiles) -> None:
        for path, (mode, content) in files.found.items():
            self.add(prefix + path, mode, content)
        paths_by_cause = defaultdict(list)
        for path, cause in sorted(files.missing.items()):
            paths_by_cause[cause].append(prefix + path)
        for cause, paths in paths_by_cause.items():
            self.warn(
                f"Only a Git LFS pointer stands for {first_few(paths, _PATHS_SHOWN)}: {cause}."
            )

    def warn(self, message: str) -> None:
        self.notes.append(Note(code=MISSING_FILES, message=message))


class ExternalFiles:
    """Those of one repository, for one run. Threads may share it, each with its own `Repo`."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._fetcher = SubmoduleFetcher()
        self._store = LfsStore()

    def gather(
        self, repo: Repo, change: Change, patched: Collection[str], room: int, *, submodules: bool
    ) -> Additions:
        """What the change's commits point to, up to `room` bytes. The patches change `patched`."""
        before, after = read_changed_lfs_files(self._store, repo, self._place, change, patched)
        additions = Additions(room, before, after)
        additions.add_lfs_files("", before)
        if submodules:
            for submodule in _submodules_to_take(repo, change, patched, additions):
                self._add_submodule(repo, self._place, submodule, "", additions)
        self._add_lfs_files(repo, self._place, change.base, "", additions, leave=patched)
        return additions

    def _add_lfs_files(
        self,
        repo: Repo,
        place: Place,
        commit: str,
        prefix: str,
        additions: Additions,
        leave: Collection[str] = (),
    ) -> None:
        pointers = list_pointers(repo, commit)
        wanted = {path: pointer for path, pointer in pointers.items() if path not in leave}
        files = read_lfs_files(self._store, repo, place, commit, wanted, additions.room)
        additions.add_lfs_files(prefix, files)

    def _add_submodule(
        self,
        parent: Repo,
        parents_place: Place,
        submodule: Submodule,
        prefix: str,
        additions: Additions,
    ) -> None:
        """Add its files, with all that they point to in turn. `prefix` is its parent's folder."""
        folder = prefix + submodule.path
        commit = submodule.commit
        place = place_of_submodule(parent, parents_place, submodule)
        try:
            with self._open(place, commit) as repo:
                size = commit_bytes(repo, commit)
                if size > additions.room:
                    raise UnavailableError(f"the task has no room for its {size >> 20} MB")
                logger.info("taking in the submodule %s at %s", folder, commit[:12])
                for path, mode, content in read_commit(repo, commit):
                    additions.add(f"{folder}/{path}", mode, content)
                for inner in list_submodules(repo, commit):
                    self._add_submodule(repo, place, inner, f"{folder}/", additions)
                self._add_lfs_files(repo, place, commit, f"{folder}/", additions)
        except UnavailableError as error:
            additions.warn(f"The submodule {folder} is left out: {error}.")
        except (GitCommandError, UsageError):
            additions.warn(f"The submodule {folder} is left out: its clone lacks some files.")

    @contextlib.contextmanager
    def _open(self, place: Place, commit: str) -> Iterator[Repo]:
        """A repository that has a submodule's commit. The user's clone is asked first."""
        with borrow_objects(*place.git_dirs) as repo:
            if find_commit(repo, commit):
                yield repo
                return
        url = public_url(place.address)
        if not url:
            cause = f"the clone lacks its commit {commit[:12]}"
            if local_folder(place.address) and not place.git_dirs:
                cause = "its address is a folder, which is absent or not this repository's to name"
            raise UnavailableError(cause)
        with borrow_objects(self._fetcher.git_dir_with(place.address, commit)) as repo:
            if not find_commit(repo, commit):
                raise UnavailableError(f"{url} has no commit {commit[:12]}")
            yield repo


def _submodules_to_take(
    repo: Repo, change: Change, patched: Collection[str], additions: Additions
) -> Iterator[Submodule]:
    """The base's submodules that the patches leave alone. Warns of those that the change alters."""
    after = {submodule.path: submodule.commit for submodule in list_submodules(repo, change.head)}
    for submodule in list_submodules(repo, change.base):
        folder = submodule.path
        if any(_overlap(folder, path) for path in patched):
            additions.warn(f"The submodule {folder} is left out: the change puts files there.")
        else:
            yield submodule
        if after.get(folder) == submodule.commit:
            del after[folder]
    for folder, commit in after.items():
        additions.warn(
            f"The change sets the submodule {folder} to {commit[:12]}, but no patch does."
        )


def _overlap(first: str, second: str) -> bool:
    """Whether two paths are the same, or one is inside the other."""
    return f"{first}/".startswith(f"{second}/") or f"{second}/".startswith(f"{first}/")
