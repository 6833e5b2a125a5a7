"""A profile is found by its wheel, by its repository or by its folders."""

import pytest

from swe_tasks import profiles
from swe_tasks.harness.contract.job import ProjectConfig
from swe_tasks.profiles import PADDLE, Profile, profile_for, profile_for_repo, profile_for_tree

TINY = Profile(
    repo="example/Tiny",
    distributions={"tiny-lib": ("cpu",)},
    project=ProjectConfig(layout={"src/tiny": "tiny"}),
)


@pytest.fixture(autouse=True)
def second_profile(monkeypatch):
    monkeypatch.setattr(profiles, "_PROFILES", (PADDLE, TINY))


@pytest.mark.parametrize(
    ("wheel", "expected"),
    [
        ("paddlepaddle==3.1.0", PADDLE),
        ("PaddlePaddle_GPU==3.1.0", PADDLE),
        ("Tiny_Lib==1.0", TINY),
        ("other==1.0", Profile()),
        (None, Profile()),
    ],
)
def test_by_wheel(wheel, expected):
    assert profile_for(wheel) == expected


@pytest.mark.parametrize(
    ("repo", "expected"),
    [("paddlepaddle/paddle", PADDLE), ("example/tiny", TINY), ("example/other", Profile())],
)
def test_by_repository(repo, expected):
    assert profile_for_repo(repo) == expected


@pytest.mark.parametrize(
    ("folders", "expected"),
    [({"python/paddle", "paddle"}, PADDLE), ({"src/tiny"}, TINY), ({"paddle"}, Profile())],
)
def test_by_folders(folders, expected):
    assert profile_for_tree(folders.__contains__) == expected
