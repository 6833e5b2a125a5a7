"""A valid task, split into what a model may see and what only its evaluation holds."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from .. import cache
from ..harness.job import EXECUTABLE, File
from ..harness.standalone import ORIGIN, PYTHON, Order
from ..harness.store import content_name
from ..pipeline.setup import Fix, Setup
from ..task.evidence import Conclusion
from ..task.folder import DRAFT_MARK
from ..task.snapshot import Snapshot, write_archive
from .repository import clean_patch
from .scripts import program, render

# What SWE-bench's log parser would drop or join, or would take for one of its markers.
_LOST_IN_A_LOG = re.compile(r"[\0-\x1f]|[^\S ]| (?= |$)|\[(?=\d+m)|>(?=>{4})|%(?=[0-9A-F]{2})")


def name_in_a_log(test: str) -> str:
    return _LOST_IN_A_LOG.sub(lambda found: f"%{ord(found[0]):02X}", test)


class Handout:
    def __init__(self, setup: Setup, conclusion: Conclusion) -> None:
        self.setup = setup
        self.conclusion = conclusion
        self.id = setup.task.id
        self.manifest = setup.manifest

    @property
    def instruction(self) -> str:
        needs_building = self.manifest.runtime.build != "plain"
        text = re.sub(rf"{re.escape(DRAFT_MARK)}\n*", "", self.setup.task.instruction)
        return render("instruction.md", instruction=text, needs_building=needs_building)

    @cached_property
    def covered(self) -> list[str]:
        """The origin's files that base/ replaces. They may hold the fix, so no image gets them.

        An installed wheel's are no secret, and keeping them lets its tasks share a layer.
        """
        snapshot = self.setup.snapshot
        if self.manifest.on_wheel:
            return []
        return sorted(Snapshot(snapshot.archive, {}).paths & snapshot.base.keys())

    @cached_property
    def origin(self) -> Path | None:
        """The origin's archive, without the covered files."""
        whole = self.setup.snapshot.archive
        if not (whole and self.covered):
            return whole
        archive = cache.path("origins", content_name(".zip", whole.name, self.covered))
        if not archive.exists():
            files = Snapshot(whole, {}).files()
            with cache.creating(archive) as partial:
                kept = ((p, f.mode, f.data) for p, f in files.items() if p not in self.covered)
                write_archive(partial, kept)
        return archive

    @cached_property
    def open_order(self) -> Order:
        """All that it takes to build the snapshot, and nothing of the tests or the solution."""
        job = self.setup.job("fixed", Fix({}, [], []), [])
        job = replace(job, tests={}, script=None, test_files=[], ignore=[], timeout=0, workers=1)
        return Order(job, has_origin=bool(self.origin), origin_sha256="", required={})

    def run_script(self, homes: Sequence[tuple[Path, Path | None]] = ()) -> File:
        """`.git/run`. It takes the first Python that is there, with its copy of the origin."""
        places = [*((str(python), str(origin or "")) for python, origin in homes), (PYTHON, ORIGIN)]
        text = render("run", homes=places, program=program("try_edits", self.open_order))
        return File.of(text, EXECUTABLE)

    @cached_property
    def _solution(self) -> Fix:
        selected = {test.partition("::")[0] for test in self.conclusion.required}
        return self.setup.apply(self.setup.task.solution, {*selected, *self.setup.test_files})

    @cached_property
    def patch(self) -> str:
        return clean_patch(self.setup.snapshot, self._solution.changes)

    @cached_property
    def test_patch(self) -> str:
        return clean_patch(self.setup.snapshot, self.setup.tests)

    @property
    def evaluation(self) -> str:
        """The program that scores a checkout. It holds the tests, but not the solution."""
        job = self.setup.job("fixed", replace(self._solution, changes={}), [1])
        job = replace(job, calls=self.conclusion.calls, workers=1)
        trusted = self.origin.read_bytes() if self.origin and job.origin else b""
        order = Order(
            job,
            has_origin=bool(self.origin),
            origin_sha256=hashlib.sha256(trusted).hexdigest() if trusted else "",
            required={test: name_in_a_log(test) for test in self.conclusion.required},
        )
        return program("evaluate", order)
