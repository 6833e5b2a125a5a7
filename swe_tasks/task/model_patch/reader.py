"""Turn a model's patch into the sections that count, and say what was left out."""

import contextlib
import os
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from swe_tasks.errors import PatchError
from swe_tasks.harness.policy.leftovers import (
    LINK_OUT,
    Leftover,
    Leftovers,
    describe,
    folders_of,
    is_code,
    is_lock_or_log,
)
from swe_tasks.harness.policy.links import leads_out
from swe_tasks.harness.policy.protected_files import is_protected
from swe_tasks.text import first_few

from ..apply import PatchedTree
from ..notes import Note
from ..patch import Patch, Section, as_git_wrote_it, check_path, path_leads_out
from ..snapshot import Snapshot
from .pieces import Piece, split_patch
from .section_reader import read_section
from .trailing_text import has_text

_NAME = "model_patch"
_PLACES_NAMED = 20


class ModelPatch(NamedTuple):
    """What counts of a model's patch, and a warning if that is not all of it."""

    patch: Patch
    warnings: list[Note]


def read_model_patch(
    data: bytes,
    get_snapshot: Callable[[], Snapshot],
    test_files: Collection[str] = (),
    source_paths: Collection[str] = (),
) -> ModelPatch:
    """Read a model's patch, or raise `PatchError`. The snapshot is asked for only if it is a diff.

    A section for a protected file stays unread, for `without_protected` to drop. So that must get
    the same `source_paths`, and at least these `test_files`.
    """
    pieces = split_patch(as_git_wrote_it(data, _NAME), _NAME)
    pieces = [piece for piece in pieces if not piece.section.is_submodule]
    if not pieces:
        return ModelPatch(Patch(_NAME, []), [])
    protects = cache(partial(is_protected, test_files=test_files, source_paths=source_paths))
    reader = _Reader(pieces, get_snapshot(), protects)
    patch = Patch(_NAME, reader.read())
    if not reader.left_out:
        return ModelPatch(patch, [])
    places = first_few(describe(reader.left_out), _PLACES_NAMED)
    if not patch.sections and any(reason == LINK_OUT for _, reason in reader.left_out):
        raise PatchError(f"{_NAME} holds nothing but {places}", "Check that it has the edits.")
    message = f"Part of the patch was left out: {places}."
    return ModelPatch(patch, [Note(code="left-out", message=message)])


class _Reader:
    """Leaves out sections by their path, then by their size, and then by what they hold."""

    def __init__(
        self, pieces: list[Piece], snapshot: Snapshot, protects: Callable[[str], bool]
    ) -> None:
        self.left_out: list[Leftover] = []
        self._pieces = pieces
        self._snapshot_paths = snapshot.paths
        self._is_protected = protects
        self._leftovers = Leftovers(self._snapshot_paths, [piece.section.path for piece in pieces])
        self._tree = PatchedTree(Patch(_NAME, [piece.section for piece in pieces]), snapshot)
        self._moved_away: list[Section] = []

    def read(self) -> list[Section]:
        pieces = [piece for piece in self._pieces if self._keeps_path(piece.section)]
        sections = list(filter(None, map(self._read_piece, self._within_limits(pieces))))
        sections = self._without_links_out(sections)
        sections = self._without_displacers(sections)
        return self._moved_away + sections

    def _leave_out(self, section: Section, leftover: Leftover) -> None:
        """Drop what the section writes. A file that it moves is still gone from its place."""
        self.left_out.append(leftover)
        is_move = section.old != section.new and not section.is_copy
        if is_move and section.old in self._snapshot_paths:
            self._moved_away.append(Section(section.line, section.old, is_moved_away=True))

    def _keeps_path(self, section: Section) -> bool:
        """Whether the section can stay, going by its paths. Raises for one out of the tree."""
        paths = [path for path in (section.old, section.new) if path]
        leftover = None
        if not any(map(path_leads_out, paths)) and ".." not in section.path.split("/"):
            leftover = self._leftovers.by_path(section.path)
        if leftover is None:
            for path in paths:
                check_path(path, _NAME, section.line)
            return True
        is_one_file = leftover.place == section.path
        if self._is_dropped(section) and (is_one_file or leftover.place.endswith("__pycache__")):
            with contextlib.suppress(PatchError):
                check_path(section.path, _NAME, section.line)
                return True  # the warning on protected files names it
        self._leave_out(section, leftover)
        return False

    def _within_limits(self, pieces: list[Piece]) -> list[Piece]:
        """The pieces without the extras that are too large. Raises if the rest is too large."""
        sizes: dict[str, int] = {}
        for piece in pieces:
            path = piece.section.path
            # A deletion can be no larger than the snapshot, and a protected file is never read.
            if not self._is_deletion(piece.section) and not self._is_dropped(piece.section):
                sizes[path] = sizes.get(path, 0) + len(piece.body)
        too_large = self._leftovers.by_size(sizes)
        kept_sizes = {path: size for path, size in sizes.items() if path not in too_large}
        if excess := self._leftovers.excess(kept_sizes):
            raise PatchError(f"{_NAME} is too large: {excess}", "Make it smaller.")
        kept = []
        for piece in pieces:
            if piece.section.path in too_large:
                self._leave_out(piece.section, too_large[piece.section.path])
            else:
                kept.append(piece)
        return kept

    def _is_deletion(self, section: Section) -> bool:
        return section.new is None and section.old in self._snapshot_paths

    def _is_dropped(self, section: Section) -> bool:
        """Whether all that the section writes is protected."""
        return bool(section.path) and self._is_protected(section.path)

    def _read_piece(self, piece: Piece) -> Section | None:
        """The piece's section, unless it is left out. Later pieces are read against its result."""
        if self._is_dropped(piece.section):
            return piece.section  # unread, as only its paths matter
        writes_code = bool(piece.section.new) and is_code(piece.section.path)
        if piece.lacks_binary_data and not writes_code:
            return self._without_data(piece)
        section, notes = read_section(piece, self._tree, _NAME)
        if has_text(notes):
            self.left_out.append(Leftover(f"the text after the change to {section.path}", "notes"))
        if section.binary:
            return section  # it is no link, and no hunks can follow it
        try:
            self._tree.apply(section)
        except PatchError:
            # Any other misfit is refused when the whole patch is applied.
            if is_lock_or_log(section.path) and not section.fault:
                self.left_out.append(Leftover(section.path, "a change that does not apply"))
                return None
        return section

    def _without_data(self, piece: Piece) -> Section | None:
        """What can be done of a change that has only `Binary files … differ`: delete or move."""
        section = piece.section
        if self._is_deletion(section):
            return replace(section, is_moved_away=True)
        self.left_out.append(Leftover(section.path, "a binary file whose data is not in the patch"))
        if section.old in self._snapshot_paths and section.old != section.new:
            return section
        return None

    def _without_links_out(self, sections: list[Section]) -> list[Section]:
        """The sections without new links that leave the tree. One that stands for code stays."""

        def link_target(path: str) -> str | None:
            file = self._tree.current(path)
            return os.fsdecode(file.data) if file and file.is_link else None

        folders = folders_of(section.path for section in sections if section.new)
        kept = []
        for section in sections:
            path = section.path
            is_stray = self._leftovers.is_new(path) and not is_code(path) and path not in folders
            file = self._tree.changes.get(path)
            if is_stray and file and file.is_link and leads_out(path, link_target):
                self._leave_out(section, Leftover(path, LINK_OUT))
            else:
                kept.append(section)
        return kept

    def _without_displacers(self, sections: list[Section]) -> list[Section]:
        """The sections without files that take the place of a folder with protected files."""
        written = {section.new for section in sections} & folders_of(self._snapshot_paths)
        if not written:
            return sections
        needed = folders_of(filter(self._is_protected, self._snapshot_paths))
        kept = []
        for section in sections:
            if section.new in needed and not self._is_dropped(section):
                self._leave_out(section, Leftover(section.path, "in the place of protected files"))
            else:
                kept.append(section)
        return kept
