"""What is taken from all that a project declares."""

from datetime import date

import pytest

from swe_tasks.authoring.runtime.declared import read_declarations
from swe_tasks.authoring.runtime.pythons import python_of_day
from swe_tasks.authoring.runtime.requirements import Requirements
from swe_tasks.harness.contract.files import File
from swe_tasks.runners.wheels import PythonPlatform
from swe_tasks.task.snapshot import Snapshot

PROJECT = (
    '[project]\nname = "stats"\ndependencies = ["attrs>=1,<2", "pywin32; os_name == \'nt\'"]\n'
)
EXTRAS = '[project.optional-dependencies]\ndocs = ["sphinx"]\nfakes = ["mock<4"]\n'
DECLARATIONS = {
    "own extras": {"pyproject.toml": PROJECT + EXTRAS + 'test = ["stats[fakes]", "mypy"]'},
    "groups": {
        "pyproject.toml": PROJECT + '[dependency-groups]\nfakes = ["mock<4"]\n'
        'tests = [{include-group = "fakes"}]\ntests-random = ["pytest-randomly"]'
    },
    "pdm": {"pyproject.toml": PROJECT + '[tool.pdm.dev-dependencies]\ntest = ["mock<4"]'},
    "hatch": {"pyproject.toml": PROJECT + EXTRAS + '[tool.hatch.envs.test]\nfeatures = ["fakes"]'},
    "poetry": {
        "pyproject.toml": '[tool.poetry.dependencies]\npython = "~2.7 || ^3.6"\n'
        'attrs = [{version = "^1", python = ">=3"}, {version = "^0.1", python = "<3"}]\n'
        'pywin32 = {version = "*", platform = "win32"}\nnear = {path = "../near"}\n'
        'numpy = {version = "*", optional = true}\n'
        '[tool.poetry.group.test.dependencies]\nmock = "<4"\n'
    },
    "tox": {
        "pyproject.toml": PROJECT,
        "tox.ini": "[testenv]\ndeps =\n  -r{toxinidir}/ci/needs\n  min: attrs==1\n",
        "ci/needs": "mock<4 \\\n  --hash=sha256:00\n",
    },
    "files": {
        "requirements.txt": "# ours\n-e .\n-r requirements/base.txt\n\n",
        "requirements/base.txt": "attrs>=1,<2  # why\n-r base.txt\n",
        "requirements/tests.txt": "mock<4\nhttps://example.invalid/a.whl\n",
        "requirements/tests-min.txt": "attrs==1\n",
        "pyproject.toml": "not [ toml",
    },
}


def declarations(files):
    return read_declarations(Snapshot(None, {path: File.of(text) for path, text in files.items()}))


def chosen(files, imported=()):
    requirements = Requirements(declarations(files), PythonPlatform("3.9.9", "x86_64", "2.36"))
    lines = [str(requirement) for requirement in requirements.main]
    for name in sorted(requirements.names_for_tests(imported)):
        lines += requirements.lines_for(name)
    return lines


@pytest.mark.parametrize("kind", DECLARATIONS)
@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_requirements_are_the_projects_and_its_tests(kind, save):
    files = {path: save(text) for path, text in DECLARATIONS[kind].items()}
    assert chosen(files, {"attr"}) == ["attrs<2,>=1", "mock<4"]


@pytest.mark.parametrize("table", ["[tool.uv]\ndev-dependencies", "[dependency-groups]\ndev"])
def test_a_group_for_development_gives_only_plugins_and_what_is_imported(table):
    text = f'{table} = ["pytest<8", "pytest-mock", "PyYAML>5", "sphinx"]'
    assert chosen({"pyproject.toml": text}, {"yaml"}) == ["pytest<8", "pytest-mock", "PyYAML>5"]


@pytest.mark.parametrize(
    "text",
    [
        "project = 1",
        "[project]\noptional-dependencies = []\ndependencies = 'a'",
        "[dependency-groups]\ntests = [{include-group = 'tests'}]",
        "[dependency-groups]\ntests = [{include-group = 'none'}]",
        "[dependency-groups]\ntests = 1",
        "[tool.poetry.dependencies]\na = 1\npython = []",
        "[tool.poetry.dependencies]\na = 'no version'\npython = '?'",
        "[tool.poetry.dependencies]\na = {extras = 1, markers = 2}",
    ],
)
def test_a_malformed_table_says_nothing(text):
    assert chosen({"pyproject.toml": text}) == []


@pytest.mark.parametrize(
    ("text", "day", "minor"),
    [
        ("", "2012-01-01", 6),
        ("", "2019-11-01", 7),
        ("", "2020-06-01", 8),
        ('[project]\nrequires-python = ">=3.13"', "2025-01-01", 13),
        ('[project]\nrequires-python = "<3.9"', "2025-01-01", 8),
        ('[project]\nclassifiers = ["Programming Language :: Python :: 3.9"]', "2022-06-01", 9),
        ('[project]\nclassifiers = ["Programming Language :: Python :: 3.4"]', "2022-06-01", 8),
        ('[tool.poetry.dependencies]\npython = "^3.11"', "2022-12-01", 11),
    ],
)
def test_the_python_of_a_day(text, day, minor):
    assert python_of_day(declarations({"pyproject.toml": text}), date.fromisoformat(day)) == minor
