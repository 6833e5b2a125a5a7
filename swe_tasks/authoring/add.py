"""From a change to a verified task."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ..errors import TaskError
from ..pipeline.record import write_evidence, write_lock
from ..pipeline.session import Session
from ..pipeline.setup import Setup
from ..pipeline.verify import Options, verify_task
from ..profiles import profile_for_tree
from ..profiles.profile import Profile
from ..task.evidence import WHEEL_HOLDS_FIX
from ..task.folder import BASE, INSTRUCTION, SOLUTION, TEST_PATCH, Task
from ..task.manifest import Manifest, Runtime, Source, Tests
from ..task.origins import commit_archive
from ..task.patch import MAX_PATCH_BYTES
from ..task.snapshot import Snapshot
from ..verdict.models import TaskResult
from .change import Change, UnfitError
from .drafts import write_community_documents, write_instruction, write_script
from .generated import stand_ins
from .history import History, open_repo
from .new_task import GIT_RULE_FILES, take_snapshot, write_base, write_manifest
from .runtime import runtimes, unpinned
from .selection import failing_before, neighbours
from .split import Split, diff, split

_NEIGHBOURS_AT_ONCE = 2
_NEIGHBOURS_TRIED = 6
_PLACE_IN_TASK = re.compile(rf"^({SOLUTION}|{TEST_PATCH})(:\d+)?: |(?<!\S){BASE}/(?=\S)")


@dataclass(frozen=True)
class Plan:
    """All that is known of a task before anything is written."""

    id: str
    repo: str
    url: str | None
    profile: Profile
    change: Change
    files: Split


@dataclass(frozen=True)
class _Attempt:
    manifest: Manifest
    test_files: list[str]
    result: TaskResult


def plan_task(history: History, change: Change) -> Plan:
    with open_repo(change.git_dir) as repo:
        files = split(repo, change)
        # Known by its tree, so that a fork or a clone without a remote is known as well.
        profile = profile_for_tree(lambda path: bool(repo.git.ls_tree(change.base, "--", path)))
    name = profile.repo or history.name
    stem = re.sub(r"[^\w.-]+", "_", name.replace("/", "__"), flags=re.ASCII)
    url = history.url or (f"https://github.com/{profile.repo}" if profile.repo else None)
    return Plan(f"{stem}-{change.pr or change.head[:10]}", name, url, profile, change, files)


def build_task(
    task: Task, plan: Plan, session: Session, instruction: str | None = None
) -> TaskResult:
    """Fill the empty `task`, and record its verdict."""
    try:
        return _build(task, plan, session, instruction)
    except TaskError as error:
        # No task is written, so there is none to mend, and its own files are nowhere to be seen.
        problem = _PLACE_IN_TASK.sub("", str(error))
        message = f"{plan.change.head[:12]} can't make a task: {problem}"
        raise UnfitError(error.code, message) from None


def _build(task: Task, plan: Plan, session: Session, instruction: str | None) -> TaskResult:
    session.progress(task.id, "taking the snapshot")
    _write_sources(task, plan)
    write_instruction(task, plan.change)
    setup = Setup(task, session)
    candidates = runtimes(
        plan.profile, plan.change.day, setup.snapshot, task.test_patch, task.solution
    )
    best = _best_attempt(setup, candidates, plan.profile.releases)
    if best.result.verdict == "error":
        return best.result
    _write_choice(task, best.manifest, best.test_files)
    if best.result.tests:
        write_lock(task, session)
    # No test reads these, so the verdict still holds.
    if instruction is None:
        write_instruction(task, plan.change, best.result)
    else:
        task.write(INSTRUCTION, instruction)
    write_community_documents(task, plan.change, best.result)
    write_evidence(task, best.result)
    return best.result


def _write_sources(task: Task, plan: Plan) -> None:
    change = plan.change
    with open_repo(change.git_dir) as repo:
        origin = take_snapshot(task, repo, change.base, plan.url)
        archive = commit_archive(change.base) if origin.commit else None
        if not plan.profile.releases and (more := list(stand_ins(Snapshot(archive, task.base)))):
            write_base(task, more)
        snapshot = Snapshot(archive, task.base)

        def is_left_out(path: str) -> bool:
            is_absent = Path(path).name in GIT_RULE_FILES and not snapshot.get(path)
            return is_absent and bool(repo.git.ls_tree(change.base, "--", path))

        for name, paths in {TEST_PATCH: plan.files.tests, SOLUTION: plan.files.solution}.items():
            patch = diff(repo, change, [path for path in paths if not is_left_out(path)])
            if len(patch) > MAX_PATCH_BYTES:
                raise TaskError(
                    f"its change to the {'code' if name == SOLUTION else 'tests'} is past a "
                    f"patch's limit of {MAX_PATCH_BYTES >> 20} MB. "
                    "Commit the fix without generated files and large data."
                )
            task.write(name, patch)
    manifest = Manifest(
        schema_version=1,
        repo=plan.repo,
        title=change.title,
        source=Source(pr=change.pr, base_commit=change.base),
        snapshot=origin,
    )
    write_manifest(task, manifest)


def _best_attempt(setup: Setup, candidates: list[Runtime], built: dict[str, date]) -> _Attempt:
    _ = setup.tests  # a patch that doesn't apply is not a want of test files
    try:
        touched = setup.test_files
    except TaskError:
        touched = []  # only data or helpers have changed
    attempts, fixed_since = [], date.max
    for runtime in candidates:
        day = built.get(runtime.wheel or "", date.min)
        if day > fixed_since:
            continue  # it would hold the fix as well
        if runtime.wheel:
            setup.say(f"trying {runtime.wheel}")
        attempt = _attempt(setup, touched, runtime)
        if not attempt.result.tests and (loose := unpinned(runtime)) != runtime:
            # An old commit's pins often have no wheel for today's Python.
            retried = _attempt(setup, touched, loose)
            attempt = retried if retried.result.tests else attempt
        attempts.append(attempt)
        if not any(_shortfall(attempt)):
            break
        holds_fix = attempt.result.verdict == "valid"
        fixed_since = day if holds_fix else fixed_since
        if runtime.wheel:
            why = "holds the fix" if holds_fix else f"gives {attempt.result.verdict}"
            setup.session.progress("", f"{runtime.wheel} {why}.")
    return min(attempts, key=_shortfall)


def _shortfall(attempt: _Attempt) -> tuple[bool, bool, bool, bool, int]:
    """Unless some wheel works, one that we failed to try leaves the question open."""
    result = attempt.result
    return (
        result.verdict != "valid",
        result.verdict not in ("valid", "error"),
        not result.fail_to_pass,
        any(note.code == WHEEL_HOLDS_FIX for note in result.warnings),
        len(result.reasons),
    )


def _attempt(setup: Setup, touched: list[str], runtime: Runtime) -> _Attempt:
    """Verify on one runtime: the touched test files, and if need be their neighbours."""
    task, session = setup.task, setup.session
    manifest = setup.manifest.model_copy(update={"runtime": runtime})
    attempt = _verify(task, session, manifest, touched) if touched else None
    if attempt and not _wants_neighbours(attempt.result):
        return attempt
    others = neighbours(setup)[:_NEIGHBOURS_TRIED]
    step = _NEIGHBOURS_AT_ONCE if touched else _NEIGHBOURS_TRIED
    for start in range(0, len(others), step):
        wider = _verify(task, session, manifest, touched + others[start : start + step])
        if not _wants_neighbours(wider.result):
            return wider
        attempt = attempt or wider
    if not attempt:
        raise UnfitError(
            "no-tests",
            "the commit has no test file that pytest would run, such as tests/test_x.py. Add one.",
        )
    return attempt


def _wants_neighbours(result: TaskResult) -> bool:
    return bool(result.fail_to_pass) and not result.pass_to_pass


def _verify(task: Task, session: Session, manifest: Manifest, files: list[str]) -> _Attempt:
    _write_choice(task, manifest, files)
    result = verify_task(task, session, Options())
    if result.fail_to_pass and (ignore := failing_before(Setup(task, session), result)):
        manifest = manifest.model_copy(update={"tests": Tests(ignore=ignore)})
        write_manifest(task, manifest)
        result = verify_task(task, session, Options())
    return _Attempt(manifest, files, result)


def _write_choice(task: Task, manifest: Manifest, files: list[str]) -> None:
    write_manifest(task, manifest)
    write_script(task, files)
