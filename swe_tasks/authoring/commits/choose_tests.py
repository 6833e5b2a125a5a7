"""Which tests a new task runs, and which of them it may ignore."""

import os
from collections.abc import Iterable
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import PurePosixPath
from typing import NamedTuple

from swe_tasks.authoring.git.kinds import is_test_module
from swe_tasks.authoring.git.mentions import Reach, read_mentions
from swe_tasks.authoring.git.tree import Tree
from swe_tasks.harness.contract.report import FAILING, SESSION
from swe_tasks.harness.policy.invocations import TEST_FILE
from swe_tasks.pipeline.execution.prepared_task import NO_PATCH, PreparedTask
from swe_tasks.text import gist
from swe_tasks.verdict.models import TaskResult

from .documents import script_for

_HELPERS_TRACED = 10


class _Nearness(NamedTuple):
    """How near a test file is to a change, the weightiest measure first. Higher is nearer."""

    uses_changed_helper: bool  # or changed data
    shared_folders: int  # with a file of the test patch
    is_named_for_changed_module: bool
    name_likeness: float  # to a file of the test patch


def neighbours(prepared: PreparedTask) -> list[str]:
    """The test files that the test patch leaves alone, the nearest to the change first."""
    touched = [PurePosixPath(path) for path in prepared.tests]
    changed_modules = {_module_name(path) for path in prepared.task.solution.paths}
    tree = Tree.of_snapshot(prepared.snapshot)
    untouched = sorted(tree.paths - {*prepared.tests, *prepared.task.solution.paths})
    test_files = [path for path in untouched if is_test_module(tree, path)]
    users = _users(tree, test_files, prepared.tests)
    return sorted(
        test_files,
        key=lambda path: _nearness(PurePosixPath(path), touched, changed_modules, users),
        reverse=True,
    )


def failing_before(prepared: PreparedTask, result: TaskResult) -> dict[str, str]:
    """The cause for each test that fails in both phases, and that the test patch leaves alone.

    A session has no code to compare, so it is enough that it fails in both phases.
    """
    sessions = []
    tests = []
    for test, outcomes in result.tests.items():
        if not FAILING.issuperset([*outcomes.base, *outcomes.fixed]):
            continue
        if test.endswith(SESSION):
            sessions.append(test)
        else:
            tests.append(test)
    where = "before the change too"
    if result.fidelity == "approximate":
        where += f", on {prepared.manifest.wheel}, which is only near the commit"
    causes = {}
    for test in _failing_on_snapshot(prepared, tests) + sessions:
        failure = result.failures.get(test, {}).get("fixed", "")
        causes[test] = f"It fails {where}: {gist(failure, result.tests[test].fixed)}"
    return causes


def spoiled_files(result: TaskResult) -> set[str]:
    """The files with a test that fails in both phases, as after a new test that leaks its state.

    There are none if anything else is wrong, so that leaving them out hides no regression.
    """
    if {reason.code for reason in result.reasons} - {"still-failing", "no-pass-to-pass"}:
        return set()
    return {
        test.partition("::")[0]
        for test, outcomes in result.tests.items()
        if FAILING.issuperset([*outcomes.base, *outcomes.fixed])
    }


def _failing_on_snapshot(prepared: PreparedTask, tests: list[str]) -> list[str]:
    """Those of `tests` that the test patch leaves alone, and that fail without it too."""
    old_ids = {}  # the test patch may have renamed a test's file
    for test in tests:
        old_id = prepared.id_before_test_patch(test)
        if old_id:
            old_ids[test] = old_id
    if not old_ids:
        return []
    # Data, or a fixture in another file, can add or change a test too. A run without the test
    # patch shows whether this one was there, and was failing already.
    files = sorted({old_id.partition("::")[0] for old_id in old_ids.values()})
    script = script_for(prepared.manifest, files)
    job = replace(prepared.job("base", NO_PATCH, [1]), test_patch_files={}, script=script)
    failed: set[str] = set()
    for run in prepared.submit(job).result().runs:
        failed.update(test for test, outcome in run.tests.items() if outcome in FAILING)
        failed.update(run.uncollected)
    return [test for test, old_id in old_ids.items() if old_id in failed]


def _module_name(path: str) -> str:
    file = PurePosixPath(path)
    if file.stem == "__init__":
        return file.parent.name
    return file.stem


def _users(tree: Tree, test_files: list[str], touched: Iterable[str]) -> set[str]:
    """The test files that import or read a touched file, other than a test file."""
    helpers = [path for path in touched if not TEST_FILE.fullmatch(os.path.basename(path))]
    users = set()
    for helper in helpers[:_HELPERS_TRACED]:
        if helper.endswith(".py"):
            users.update(tree.importers(helper))
        depth = tree.source_depth(helper)
        entry = os.fsencode(helper.split("/")[depth])
        for test_file in test_files:
            if entry not in tree.read(test_file):
                continue
            if read_mentions(test_file, tree.read(test_file)).reach(helper, depth) >= Reach.FOLDER:
                users.add(test_file)
    return users


def _nearness(
    path: PurePosixPath, touched: list[PurePosixPath], changed_modules: set[str], users: set[str]
) -> _Nearness:
    folders = set(path.parents)
    tested_module = path.stem.removeprefix("test_").removesuffix("_test")
    likenesses = [SequenceMatcher(None, path.stem, other.stem).ratio() for other in touched]
    return _Nearness(
        uses_changed_helper=str(path) in users,
        shared_folders=max(len(folders.intersection(other.parents)) for other in touched),
        is_named_for_changed_module=tested_module in changed_modules,
        name_likeness=max(likenesses),
    )
