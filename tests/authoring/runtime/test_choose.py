"""Choosing what a commit runs on."""

from datetime import date

import pytest

from swe_tasks.authoring.runtime.choose import wheel_build
from swe_tasks.authoring.runtime.import_paths import source_folders
from swe_tasks.authoring.runtime.wheel_ranking import nearest_wheels
from swe_tasks.harness.contract.files import File
from swe_tasks.profiles.paddle import PADDLE
from swe_tasks.task.snapshot import Snapshot


def snapshot(files):
    return Snapshot(None, {path: File.of(text) for path, text in files.items()})


@pytest.mark.parametrize(
    ("paths", "folders"),
    [
        (["stats/__init__.py"], []),
        (["src/stats.py"], ["src"]),
        (["src/__init__.py"], []),
        (["core/stats/__init__.py", "core/pyproject.toml"], ["core"]),
    ],
)
def test_import_paths(paths, folders):
    assert source_folders(snapshot(dict.fromkeys(paths, "")), paths[:1]) == folders


@pytest.mark.parametrize(
    ("path", "build"),
    [
        ("python/paddle/signal.py", "overlay"),
        ("paddle/phi/kernels/gpu/lerp_kernel.cu", "overlay"),
        ("paddle/phi/infermeta/binary.cc", "graft"),
        ("paddle/phi/kernels/impl/lerp_kernel_impl.h", "graft"),
    ],
)
def test_paddle_gets_a_graft_for_what_one_takes_in(path, build):
    assert wheel_build(PADDLE, [path]) == build


def test_the_nearest_wheels_include_pre_releases():
    nearest = nearest_wheels(PADDLE, date(2024, 12, 12))[:3]
    assert [wheel.partition("==")[2] for wheel in nearest] == ["3.0.0rc0", "3.0.0rc1", "3.0.0b2"]
