"""Which wheel and which stand-in a task gets, from an index of tiny wheels, one for each month."""

from dataclasses import replace
from datetime import date
from zipfile import ZipFile, ZipInfo

import pytest
from git import Repo

from support import BUGGY, FIXED, diff, write_files
from support.clones import Clone as Repository
from swe_tasks import cache, profiles
from swe_tasks.authoring.community.clone import Clone
from swe_tasks.authoring.community.importer import import_folder
from swe_tasks.authoring.git.history import open_history
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.profiles.paddle import PADDLE
from swe_tasks.task.folder import Task

pytestmark = pytest.mark.slow

MODULE = "python/paddle/stats.py"
KERNEL = "paddle/phi/kernels/cpu/mean_kernel.cc"
MONTHS = range(1, 10)
UNRELATED = "def median(values):\n    pass\n"


def release(month):
    return f"paddlepaddle==9.{month}"


def write_wheel(index, month, text):
    info = f"paddlepaddle-9.{month}.dist-info"
    members = {
        "paddle/stats.py": text,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: paddlepaddle\nVersion: 9.{month}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
        f"{info}/RECORD": "",
    }
    with ZipFile(index / f"paddlepaddle-9.{month}-py3-none-any.whl", "w") as wheel:
        for name, content in members.items():
            wheel.writestr(ZipInfo(name), content)


def downloaded():
    """The months whose wheels are in the cache."""
    return sorted(int(file.name.split("-")[1][2:]) for file in cache.root().rglob("paddle*.whl"))


@pytest.fixture
def imported(tmp_path, monkeypatch, use_cache_folder):
    """Import a fix of `MODULE`, which only the wheels of the months `like` have as the base has."""
    index = tmp_path / "index"
    index.mkdir()
    use_cache_folder(tmp_path / "cache")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))
    releases = {release(month): date(2025, month, 1) for month in MONTHS}
    profile = replace(PADDLE, releases=releases, cannot_graft=(release(4),))
    monkeypatch.setattr(profiles, "_PROFILES", (profile,))

    def run(*, like, has_base=False, committed="2025-05-05", merged="2025-05-10", **changes):
        for month in MONTHS:
            write_wheel(index, month, BUGGY if month in like else UNRELATED)
        repo = Repository(tmp_path / "repo", {MODULE: BUGGY})
        with Repo(repo.folder) as opened:
            commit = opened.index.commit("Dated", commit_date=f"{committed}T12:00:00").hexsha
        base = commit if has_base else "b1" * 20
        tests = changes.get("tests", "import paddle\n")
        files = {
            "README.md": f"- Base commit: {base}\n- Merged at: {merged}\n- Resource: CPU\n",
            "instruction.md": "# The mean of nothing\n",
            "solution/code.patch": diff({MODULE: BUGGY}, changes.get("fix", {MODULE: FIXED})),
            "tests/test.patch": diff({}, {"test/test_mean.py": tests}),
        }
        folder = tmp_path / "PaddlePaddle__Paddle-12"
        write_files(folder, files)
        with open_history(str(repo.folder)) as history, Session("local", 1) as session:
            clone = Clone(history, changes.get("stand_in"))
            result = import_folder(folder, tmp_path / "tasks", clone, session, recounts=False)
        assert result.status != "error", result.notes
        return Task(tmp_path / "tasks" / result.id).manifest

    return run


def test_a_commit_gets_the_nearby_wheel_that_is_most_like_it(imported):
    runtime = imported(like=[1, 4], has_base=True).runtime
    assert (runtime.build, runtime.wheel) == ("overlay", release(4))
    assert runtime.requires == PADDLE.test_requirements
    assert downloaded() == [4, 5, 6]


def test_a_graft_gets_a_wheel_that_can_take_one(imported):
    runtime = imported(like=[4, 6], has_base=True, fix={KERNEL: "\n"}).runtime
    assert (runtime.build, runtime.wheel) == ("graft", release(6))


def test_a_base_commit_goes_by_its_own_day(imported):
    assert imported(like=[2, 8], has_base=True, committed="2025-02-03").wheel == release(2)


def test_tests_that_never_import_the_project_need_no_wheel(imported):
    runtime = imported(like=MONTHS, has_base=True, tests="import yaml\n").runtime
    assert (runtime.build, runtime.requires, downloaded()) == ("plain", ["pyyaml"], [])


def test_the_search_for_a_wheel_ends_at_the_first_that_fits(imported):
    manifest = imported(like=[3, 4, 6])
    assert (manifest.snapshot.wheel, manifest.wheel) == (release(4), release(4))
    assert manifest.runtime.requires == PADDLE.test_requirements
    assert downloaded() == [4, 5]


def test_wheels_far_from_the_merge_are_not_tried(imported):
    reason = imported(like=[2, 7]).snapshot.needs_source
    assert ", ".join(map(release, [5, 4, 3, 6])) in reason
    assert downloaded() == [3, 4, 5, 6]


def test_without_a_merge_date_any_wheel_may_serve(imported):
    assert imported(like=[1, 5], merged="unknown").snapshot.wheel == release(5)


@pytest.mark.parametrize(
    ("committed", "like", "wheel"),
    [("2025-05-05", MONTHS, None), ("2024-05-05", MONTHS, release(5)), ("2024-05-05", [], None)],
    ids=["the commit is nearer", "the wheel is nearer", "the nearer wheel doesn't fit"],
)
def test_the_stand_in_that_is_nearer_to_the_merge_comes_first(imported, committed, like, wheel):
    manifest = imported(like=like, committed=committed, stand_in="HEAD")
    assert (manifest.snapshot.stand_in, manifest.snapshot.wheel) == (True, wheel)


@pytest.mark.parametrize(("fix", "month"), [({MODULE: FIXED}, 4), ({KERNEL: "\n"}, 5)])
def test_a_stand_in_commit_gets_the_wheel_nearest_to_the_merge(imported, fix, month):
    days = {"committed": "2025-04-09", "merged": "2025-04-10"}
    manifest = imported(like=[3], stand_in="HEAD", fix=fix, **days)
    assert (manifest.wheel, downloaded()) == (release(month), [])
