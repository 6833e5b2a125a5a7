"""Write the parts of a task that come straight from git: its snapshot and its two patches."""

from pathlib import Path

from swe_tasks.authoring.git.change import Change
from swe_tasks.authoring.git.repository import open_repo
from swe_tasks.authoring.git.snapshot import open_snapshot, take_snapshot
from swe_tasks.authoring.git.split import Split
from swe_tasks.authoring.runtime.version_stubs import version_stubs
from swe_tasks.authoring.writer import GIT_RULE_FILES, write_base, write_manifest
from swe_tasks.errors import TaskError
from swe_tasks.harness.policy.invocations import TEST_FILE
from swe_tasks.task.folder import BASE, MAX_BASE_BYTES, SOLUTION, TEST_PATCH, Task
from swe_tasks.task.git import Repo
from swe_tasks.task.manifest import Manifest, Source, Tests
from swe_tasks.task.notes import Note
from swe_tasks.task.patch import MAX_PATCH_BYTES
from swe_tasks.task.snapshot import Snapshot
from swe_tasks.text import as_utf8

from .plan import TaskPlan

_GENERATED_BYTES = 1 << 20  # kept free in base/, for files that are added later


def write_sources(task: Task, plan: TaskPlan) -> list[Note]:
    """Write the snapshot, both patches, and a manifest that has no runtime yet.

    Returns a warning for each submodule or LFS file that the task lacks.
    """
    change = plan.change
    with open_repo(change.git_dir) as repo:
        origin = take_snapshot(task, repo, change.base, plan.url)
        warnings = _add_external_files(task, repo, plan)
        _check_test_names(task.folder / BASE)
        if not plan.profile.releases:  # a wheel brings its own generated files
            stubs = list(version_stubs(open_snapshot(task, origin)))
            if stubs:
                write_base(task, stubs)
    write_patches(task, plan, plan.files, open_snapshot(task, origin))
    manifest = Manifest(
        schema_version=1,
        repo=plan.repo,
        title=change.title,
        source=Source(
            pr=change.pr, base_commit=change.base, created_at=plan.created_at, version=plan.version
        ),
        snapshot=origin,
        tests=Tests(
            timeout=plan.choices.timeout or plan.profile.first_timeout,
            source_paths=plan.files.source_paths,
        ),
    )
    write_manifest(task, manifest)
    return warnings


def write_patches(task: Task, plan: TaskPlan, files: Split, snapshot: Snapshot) -> None:
    """Write the test patch and the solution."""
    with open_repo(plan.change.git_dir) as repo:
        task.write(TEST_PATCH, _patch(repo, plan, files.tests, snapshot, part="tests"))
        task.write(SOLUTION, _patch(repo, plan, files.solution, snapshot, part="code"))


def _add_external_files(task: Task, repo: Repo, plan: TaskPlan) -> list[Note]:
    """Write the files of submodules and of Git LFS into base/, and warn of those that are not."""
    base_files = [path for path in (task.folder / BASE).rglob("*") if path.is_file()]
    used = sum(path.stat().st_size for path in base_files)
    additions = plan.external_files.for_snapshot(
        repo,
        plan.change,
        plan.files.paths,
        room=MAX_BASE_BYTES - used - _GENERATED_BYTES,
        submodules=not plan.profile.releases,  # a wheel has them compiled in
    )
    if additions.files:
        write_base(task, [(path, *file) for path, file in additions.files.items()])
    return additions.notes


def _check_test_names(base: Path) -> None:
    """Refuse a commit with a test file whose name is not UTF-8.

    `Task.base` would too, but by a path in base/, which is never written for such a commit.
    """
    for path in sorted(base.rglob("*")):
        name = path.relative_to(base).as_posix()
        if TEST_FILE.fullmatch(path.name) and as_utf8(name) != name:
            raise TaskError(
                f"the test file {as_utf8(name)} has a name that is not UTF-8", "Rename it."
            )


def _patch(repo: Repo, plan: TaskPlan, paths: list[str], snapshot: Snapshot, *, part: str) -> bytes:
    """The patch of `paths` that fits the snapshot. `part` is what an error calls them."""
    kept = [path for path in paths if not _is_left_out(repo, plan.change, path, snapshot)]
    patch = plan.external_files.diff(repo, plan.change, plan.files.paths, kept)
    if len(patch) > MAX_PATCH_BYTES:
        raise TaskError(
            f"its change to the {part} is past a patch's limit of {MAX_PATCH_BYTES >> 20} MB",
            "Commit the fix without generated files and large data.",
        )
    return patch


def _is_left_out(repo: Repo, change: Change, path: str, snapshot: Snapshot) -> bool:
    """Whether `path` is a file of git's rules that `write_base` has kept out of the snapshot."""
    if Path(path).name not in GIT_RULE_FILES or snapshot.get(path):
        return False
    return bool(repo.git.ls_tree(change.base, "--", path))
