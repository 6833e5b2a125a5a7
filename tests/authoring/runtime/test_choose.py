"""Choosing what a commit runs on."""

from datetime import date

import pytest

from swe_tasks.authoring.runtime.choose import project_runtime, wheel_build
from swe_tasks.authoring.runtime.wheel_ranking import nearest_wheels
from swe_tasks.harness.contract.files import File
from swe_tasks.profiles.paddle import PADDLE
from swe_tasks.task.patch import Patch, Section
from swe_tasks.task.snapshot import Snapshot

DECLARATIONS = [
    {
        "pyproject.toml": '[project]\nname = "stats"\ndependencies = ["attrs>=1,<2"]\n'
        '[project.optional-dependencies]\ntest = ["mock", "pytest<4", "stats[all]"]\n'
        'docs = ["sphinx"]\n'
    },
    {
        "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"\nattrs = "^1"\n'
        '[tool.poetry.group.dev.dependencies]\nmock = "*"\nsphinx = "*"\n'
    },
    {"setup.cfg": "[options]\ninstall_requires =\n  attrs>=1,<2\ntests_require = mock\n"},
    {"setup.py": "NEEDS = ['attrs>=1,<2']\nsetup(install_requires=NEEDS, tests_require=['mock'])"},
    {
        "requirements.txt": "# ours\n-e .\nattrs>=1,<2  # why\n\n",
        "requirements/dev.txt": "-r ../requirements.txt\nmock\nsphinx\n",
        "pyproject.toml": "not [ toml",
    },
]


def snapshot(files):
    return Snapshot(None, {path: File.of(text) for path, text in files.items()})


def patch(*paths):
    return Patch("patch", [Section(1, path, path) for path in paths])


@pytest.mark.parametrize("files", DECLARATIONS)
@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_requirements_are_the_projects_and_its_tests(files, save):
    files = {path: save(text) for path, text in files.items()} | {"tests/test_a.py": "import mock"}
    assert project_runtime(snapshot(files), patch(), patch()).requires == ["attrs<2,>=1", "mock"]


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
    runtime = project_runtime(snapshot(dict.fromkeys(paths, "")), patch(), patch(paths[0]))
    assert runtime.import_paths == folders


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
