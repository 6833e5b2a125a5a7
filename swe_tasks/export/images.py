"""The images that exports name: a heavy one for each origin and runtime, and a thin one on top.

A tag is a hash of what goes in, so it is the same on every machine and is never stale.
"""

import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from pathlib import Path

from .. import cache
from ..harness.graft import toolchain
from ..harness.job import File, GraftRecipe
from ..harness.standalone import ORIGIN
from ..harness.store import content_name
from ..pipeline.session import Session
from ..runners.docker import DockerRunner
from ..runners.docker.engine import talking_to_engine
from ..runners.docker.images import render_dockerfile
from ..task.snapshot import Snapshot
from .checkout import RUN
from .handout import Handout
from .layers import AGENT, add_checkout, add_file, stack, take_from_script
from .repository import Listing, git_files, listing, pack
from .scripts import program, render

TASK_IMAGE = "swe-tasks-task"
_ADDED = "/added.tar"


def origin_tag(handout: Handout) -> str:
    setup, origin = handout.setup, handout.manifest.snapshot
    graft = _graft(handout)
    inputs = [
        render_dockerfile("runtime", base=""),
        _furnishing(""),
        setup.pins.model_dump(),
        # How a wheel's files are laid out may depend on the task.
        [origin.commit or origin.wheel, sorted(Snapshot(handout.origin, {}).paths)],
        graft and [asdict(graft), Path(toolchain.__file__).read_text()],
    ]
    return f"swe-tasks-origin:{content_name('', inputs)}"


def task_tag(handout: Handout) -> str:
    """Tasks that show a model the same files share one."""
    inputs = origin_tag(handout), handout.run_script(), render("diff")
    return f"{TASK_IMAGE}:{content_name('', *inputs)}"


def build_images(
    handouts: Iterable[Handout], session: Session, done: Callable[[str], None]
) -> None:
    """Build what is missing. `done` gets each task's id when its image is there."""
    groups = defaultdict[str, list[Handout]](list)
    for handout in handouts:
        groups[origin_tag(handout)].append(handout)
    list(session.each(lambda group: _build_group(group, done), groups.values()))


def _build_group(handouts: list[Handout], done: Callable[[str], None]) -> None:
    first, tag = handouts[0], origin_tag(handouts[0])
    runner = first.setup.session.runner
    assert isinstance(runner, DockerRunner)
    with cache.lock(tag), cache.scratch() as folder, talking_to_engine():
        below: Listing | None = None
        for handout in handouts:
            if not runner.images.id_of(task_tag(handout)):
                if below is None:
                    below = _build_origin(first, runner, folder)
                handout.setup.say("building the task's image")
                base = {path: file for path, file in handout.setup.task.base.items() if file}
                files = {**base, **git_files(base, below, folder), RUN: handout.run_script()}
                with tarfile.open(folder / "task.tar", "w") as layer:
                    add_checkout(layer, files)
                stack(runner, task_tag(handout), tag, folder / "task.tar")
            done(handout.id)


def _build_origin(handout: Handout, runner: DockerRunner, folder: Path) -> Listing:
    """Also leave the origin's git objects in `folder`, for its tasks' commits to refer to."""
    setup, tag = handout.setup, origin_tag(handout)
    files = Snapshot(handout.origin, {}).files()
    objects = pack(files, folder)
    if not runner.images.id_of(tag):
        runner.prepare(setup.environment, setup.say)
        setup.say("building the image that the snapshot's tasks share")
        runtime, order = runner.images.runtime_tag(setup.environment), handout.open_order
        recipe = replace(order.job.recipe, graft=_graft(handout))
        script = _furnishing(
            program("precompile", replace(order, job=replace(order.job, recipe=recipe)))
        )
        headers = setup.environment.objects.glob("*.gch")
        take_from_script(runner, runtime, script, headers, _ADDED, folder / "origin.tar")
        with tarfile.open(folder / "origin.tar", "a") as layer:
            add_checkout(layer, {**files, **objects})
            if handout.origin:
                add_file(layer, ORIGIN, File.of(handout.origin.read_bytes()))
        stack(runner, tag, runtime, folder / "origin.tar")
    return listing(files)


def _graft(handout: Handout) -> GraftRecipe | None:
    """An overlay's image gets the headers too, so that one serves all the tasks on a wheel."""
    return handout.setup.recipe.graft if handout.manifest.runs_over_wheel else None


def _furnishing(precompile: str) -> str:
    return render("furnish.sh", agent=AGENT, archive=_ADDED, program=precompile)
