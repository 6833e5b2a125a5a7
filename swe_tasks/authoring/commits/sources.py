"""Write the parts of a task that come straight from git: its snapshot and its two patches."""

from pathlib import Path

from swe_tasks.authoring.git.change import Change
from swe_tasks.authoring.git.external_files import Additions
from swe_tasks.authoring.git.repository import open_repo
from swe_tasks.authoring.git.snapshot import open_snapshot, take_snapshot
from swe_tasks.authoring.git.split import Split
from swe_tasks.authoring.writer import GIT_RULE_FILES, write_base, write_manifest
from swe_tasks.errors import TaskError
from swe_tasks.harness.policy.invocations import TEST_FILE
from swe_tasks.task.folder import BASE, SOLUTION, TEST_PATCH, Task
from swe_tasks.task.git import Repo
from swe_tasks.task.manifest import Manifest, Source, Tests
from swe_tasks.task.notes import Note
from swe_tasks.task.patch import MAX_PATCH_BYTES
from swe_tasks.task.snapshot import Snapshot
from swe_tasks.text import as_utf8

from .plan import TaskPlan


def write_sources(task: Task, plan: TaskPlan) -> list[Note]:
    """Write the snapshot, both patches, and a manifest that has no runtime yet.

    Returns a warning for each submodule or LFS file that the task lacks.
    """
    change = plan.change
    with open_repo(change.git_dir) as repo:
        origin = take_snapshot(task, repo, change.base, plan.url)
        additions = plan.gather_additions()
        if additions.files:
            write_base(task, [(path, *file) for path, file in additions.files.items()])
        _check_test_names(task.folder / BASE)
    _write_patches(task, change, additions, plan.files, open_snapshot(task, origin))
    manifest = Manifest(
        schema_version=1,
        repo=plan.repo,
        title=change.title,
        source=Source(
            pr=change.pr, base_commit=change.base, created_at=plan.created_at, version=plan.version
        ),
        snapshot=origin,
        tests=_tests(plan),
    )
    write_manifest(task, manifest)
    return additions.notes


def _tests(plan: TaskPlan) -> Tests:
    """The table [tests], with the keys of the recipe. `--timeout` outranks that."""
    tests = Tests(timeout=plan.profile.first_timeout, source_paths=plan.files.source_paths)
    given = plan.choices.recipe.tests.model_dump(exclude_unset=True)
    if plan.choices.timeout:
        given["timeout"] = plan.choices.timeout
    return tests.model_copy(update=given)


def write_patches(task: Task, plan: TaskPlan, files: Split, snapshot: Snapshot) -> None:
    """Write the test patch and the solution."""
    _write_patches(task, plan.change, plan.gather_additions(), files, snapshot)


def _write_patches(
    task: Task, change: Change, additions: Additions, files: Split, snapshot: Snapshot
) -> None:
    with open_repo(change.git_dir) as repo:
        task.write(TEST_PATCH, _patch(repo, change, additions, files.tests, snapshot, part="tests"))
        task.write(SOLUTION, _patch(repo, change, additions, files.solution, snapshot, part="code"))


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


def _patch(
    repo: Repo,
    change: Change,
    additions: Additions,
    paths: list[str],
    snapshot: Snapshot,
    *,
    part: str,
) -> bytes:
    """The patch of `paths` that fits the snapshot. `part` is what an error calls them."""
    kept = [path for path in paths if not _is_left_out(repo, change, path, snapshot)]
    patch = additions.diff(repo, change, kept)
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
