"""The images that exports name: a heavy one for each origin and runtime, and a thin one on top.

A tag is a hash of all that goes in. The base image counts by its setting, so that a tag needs no
engine and is the same on every machine. An image that was built on another base is built again.
"""

import logging
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import lru_cache
from importlib import resources
from pathlib import Path

from swe_tasks import cache, settings
from swe_tasks.errors import UsageError
from swe_tasks.harness.contract.files import File
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.harness.contract.job import GraftConfig
from swe_tasks.harness.contract.paths import ORIGIN
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.runners.docker import DockerRunner
from swe_tasks.runners.docker.engine import talking_to_engine
from swe_tasks.runners.docker.images import own_python_dockerfiles, render_dockerfile
from swe_tasks.runners.sandbox import packed_harness
from swe_tasks.task.folder import Task
from swe_tasks.task.snapshot import Snapshot

from .checkout import RUN_SCRIPT
from .exported_task import ExportedTask
from .git_objects import Listing, git_folder, listing, pack
from .layers import AGENT_UID, add_checkout, add_file, add_layer, is_built, run_script_in_image
from .rendered_task import RenderedTask
from .rewound_runtime import Rewinding, prepare_rewinding
from .scripts import program, render

logger = logging.getLogger(__name__)

TASK_IMAGE = "swe-tasks-task"
_ADDED = "/added.tar"
# The code that makes an image, and so is part of its tag.
_BUILDERS = ("export/images.py", "export/layers.py", "export/git_objects.py")
_PRECOMPILERS = ("harness/builds/graft/toolchain.py", "harness/entry/precompile.py")


def origin_tag(exported: ExportedTask) -> str:
    """The tag of the heavy image: the runtime, the origin's files and precompiled headers."""
    origin = exported.manifest.snapshot
    graft = _graft(exported)
    header_inputs = [asdict(graft), _source_hash(_PRECOMPILERS)] if graft else None
    inputs: list[object] = [
        settings.current().base_image,
        _dockerfiles(),
        _source_hash(_BUILDERS),
        _provision_script(""),
        exported.prepared.environments.pins(exported.manifest.requirements).model_dump(),
        # How a wheel's files are laid out may depend on the task.
        [origin.commit or origin.wheel, sorted(Snapshot(exported.origin, {}).paths)],
        header_inputs,
    ]
    prepared = exported.prepared
    if prepared.rewound:
        # Which units are rewound depends on those that the tests enter.
        task = prepared.task
        inputs += [
            prepared.rewound,
            prepared.tests,
            task.script,
            task.base,
            packed_harness().decode(),
        ]
    return f"swe-tasks-origin:{content_hash('', inputs)}"


def task_tag(exported: ExportedTask) -> str:
    """The tag of the task's own image. Tasks that show a model the same files share one."""
    inputs = origin_tag(exported), exported.run_script(), render("diff")
    return f"{exported.options.image_prefix}{TASK_IMAGE}:{content_hash('', *inputs)}"


@lru_cache
def _dockerfiles() -> list[str]:
    layer = render_dockerfile("layer", parent="", path="", folder="", signal="", base="")
    return [render_dockerfile("runtime", base=""), *own_python_dockerfiles(), layer]


@lru_cache
def _source_hash(paths: tuple[str, ...]) -> str:
    package = resources.files("swe_tasks")
    return content_hash("", [(package / path).read_text("utf-8") for path in paths])


def build_images(
    tasks: Iterable[RenderedTask], session: Session, done: Callable[[str], None]
) -> None:
    """Build what is missing. `done` gets each task's id when its image is there."""
    groups = defaultdict[str, list[RenderedTask]](list)
    for task in tasks:
        groups[task.origin_image].append(task)
    list(session.map_unordered(lambda group: _build_group(group, session, done), groups.values()))


def _build_group(tasks: list[RenderedTask], session: Session, done: Callable[[str], None]) -> None:
    """Build the missing images of tasks that share an origin's image."""
    parent = tasks[0].origin_image
    runner = session.runner
    assert isinstance(runner, DockerRunner)  # --build-images chooses it
    with cache.lock(parent), cache.scratch() as folder, talking_to_engine():
        origin_files: Listing | None = None
        for task in tasks:
            if is_built(runner, task.image):
                logger.info("%s: the image %s is there already", task.id, task.image)
            else:
                exported = _read_again(task, session)
                if origin_files is None:
                    origin_files = _build_origin(exported, runner, folder)
                _build_task(exported, runner, origin_files, folder)
            done(task.id)


def ensure_image(exported: ExportedTask, runner: DockerRunner) -> str:
    """Build one task's image unless it is there, and return its tag."""
    tag = task_tag(exported)
    with talking_to_engine():
        if is_built(runner, tag):
            return tag
        with cache.lock(origin_tag(exported)), cache.scratch() as folder:
            if not is_built(runner, tag):  # whoever held the lock may have built it
                _build_task(exported, runner, _build_origin(exported, runner, folder), folder)
    return tag


def _build_task(
    exported: ExportedTask, runner: DockerRunner, origin_files: Listing, folder: Path
) -> None:
    tag = task_tag(exported)
    exported.prepared.progress("building the task's image")
    logger.info("%s: building the image %s", exported.id, tag)
    add_layer(runner, tag, origin_tag(exported), _task_layer(exported, origin_files, folder))


def _read_again(task: RenderedTask, session: Session) -> ExportedTask:
    """The task with all its files, which were too many to keep."""
    prepared = PreparedTask.of_valid(Task(task.folder), session, task.summary)
    exported = ExportedTask(prepared, task.summary, task.options)
    if task_tag(exported) != task.image:
        raise UsageError(f"{task.folder} has changed during the export. Run it again.")
    return exported


def _task_layer(exported: ExportedTask, origin_files: Listing, folder: Path) -> Path:
    """Write the archive of what a task adds to its origin: base/, its commit and `.git/run`."""
    base = {path: file for path, file in exported.prepared.task.base.items() if file}
    files = {**base, **git_folder(base, origin_files, folder), RUN_SCRIPT: exported.run_script()}
    with tarfile.open(folder / "task.tar", "w") as layer:
        add_checkout(layer, files)
    return folder / "task.tar"


def _build_origin(exported: ExportedTask, runner: DockerRunner, folder: Path) -> Listing:
    """Build the origin's image unless it is there, and return the origin's index entries.

    Its git objects are left in `folder`, for its tasks' commits to refer to.
    """
    prepared = exported.prepared
    tag = origin_tag(exported)
    files = Snapshot(exported.origin, {}).files()
    objects = pack(files, folder)
    if is_built(runner, tag):
        return listing(files)

    runner.prepare(prepared.environment, prepared.progress)
    prepared.progress("building the image that the snapshot's tasks share")
    logger.info("%s: building the image %s", exported.id, tag)
    runtime = runner.images.runtime_tag(prepared.environment)
    archive = folder / "origin.tar"
    precompile = _precompile_program(exported)
    if prepared.rewound:
        # The runtime's layer and the headers that were compiled from it may hold the fix.
        parent = runner.images.build_tools()
        rewinding = prepare_rewinding(exported)
        script = _provision_script(precompile, rewinding)
        sent = [rewinding.library] if rewinding.library else []
    else:
        parent = runtime
        script = _provision_script(precompile)
        sent = list(filter(cache.is_sealed, prepared.environment.objects.glob("*.gch")))
    run_script_in_image(runner, runtime, script, sent, _ADDED, archive)
    with tarfile.open(archive, "a") as layer:
        add_checkout(layer, {**files, **objects})
        if exported.origin:
            add_file(layer, ORIGIN, File.of(exported.origin.read_bytes()))
    add_layer(runner, tag, parent, archive)
    return listing(files)


def _precompile_program(exported: ExportedTask) -> str:
    bundle = exported.public_bundle
    project = replace(bundle.job.project, graft=_graft(exported))
    job = replace(bundle.job, project=project)
    return program("precompile", replace(bundle, job=job))


def _graft(exported: ExportedTask) -> GraftConfig | None:
    """The graft whose headers the image precompiles, if any.

    An overlay's image gets them too, so that one image serves all the tasks on a wheel.
    """
    return exported.prepared.project.graft if exported.manifest.overlays_wheel else None


def _provision_script(precompile: str, rewinding: Rewinding | None = None) -> str:
    """The script that packs the agent, the precompiled headers and a rewound runtime."""
    return render(
        "provision.sh", agent=AGENT_UID, archive=_ADDED, program=precompile, rewinding=rewinding
    )
