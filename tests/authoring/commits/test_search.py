"""A commit gets the environment of its day, with real interpreters and the real index."""

import uuid
from dataclasses import replace
from datetime import date

import pytest

from support import BUGGY, FIXED, NEW, TEST_FILE, codes
from support.clones import NEW_TEST, OLD_TESTS, Clone
from swe_tasks import settings
from swe_tasks.authoring.commits.add import build_task
from swe_tasks.authoring.commits.plan import Choices, plan_task
from swe_tasks.authoring.git.history import open_history
from swe_tasks.authoring.runtime.recipe import Recipe
from swe_tasks.authoring.writer import new_task
from swe_tasks.errors import MachineError
from swe_tasks.task import manifest
from swe_tasks.task.folder import ENVIRONMENT_README, Task

DAY = date(2019, 10, 1)  # whose Python is 3.7
OLDEST_DAY = date(2018, 5, 1)


@pytest.fixture
def add(tmp_path, session_for):
    """Add a fix of that day, to a `stats.py` that starts with `head`."""
    repo = f"acme/{uuid.uuid4().hex}"  # so that no other test's commit is its neighbour

    def run(head, files=None, *, day=DAY, fix=None, tag=None, **choices):
        folder = tmp_path / uuid.uuid4().hex
        clone = Clone(folder / "stats", {"stats.py": head + BUGGY, **(files or {})})
        if tag:
            clone.git("tag", tag)
            clone.commit("Go on", {})
        clone.fix(files={"stats.py": head + FIXED, **(fix or {})})
        with open_history(str(clone)) as history:
            change = replace(history.commit("HEAD"), day=day)
            plan = plan_task(history, change, Choices(name=repo, **choices))
            with new_task(folder / plan.id) as draft:
                result = build_task(draft, plan, session_for("local"))
        return Task(folder / plan.id), result

    return run


def pinned(task):
    return {pin.name: pin.version for pin in task.lock.resolutions[0].pins}


def test_the_backend_tells_the_requirements_and_the_build_the_version(add):
    setup = """
        from setuptools import setup
        setup(name="acme-stats", py_modules=["stats"], use_scm_version=True,
              setup_requires=["setuptools_scm"], tests_require=["pytest<4.5"],
              install_requires=["docopt==0.%d.2" % 6, "werkzeug"])
    """
    head = (
        "import docopt, pkg_resources\nfrom werkzeug.contrib import cache\n"
        "assert pkg_resources.get_distribution('acme-stats').version.startswith('2.3.1.dev1+')\n"
        "import setuptools_scm\nassert setuptools_scm.get_version().startswith('2.3.1.dev1+')\n"
    )
    task, result = add(head, {"setup.py": setup}, day=OLDEST_DAY, tag="v2.3.0")
    assert (result.verdict, result.build, task.manifest.runtime.python) == (
        "valid",
        "install",
        "3.6",
    )
    assert "pytest<4.5" in task.manifest.runtime.requires
    assert (pinned(task)["werkzeug"], pinned(task)["docopt"]) == ("0.14.1", "0.6.2")
    assert "://" not in (task.folder / "base.lock").read_text()


def test_each_failure_changes_one_thing_and_a_neighbour_starts_from_there(add):
    head = "import toml\ndef values():\n    yield next(iter([]))\nlist(values())\n"
    task, result = add(head)
    runtime = task.manifest.runtime
    assert (result.verdict, runtime.python, runtime.requires) == ("valid", "3.6", ["toml"])
    tried = task.text(ENVIRONMENT_README)
    assert "No module named 'toml'. Tried adding toml." in tried
    assert "generator raised StopIteration. Tried on Python 3.6." in tried

    later, _ = add(head, day=date(2019, 10, 20))
    assert later.manifest.runtime == runtime
    assert "Tried" not in later.text(ENVIRONMENT_README)


def test_a_bound_that_cannot_be_met_is_not_dropped(add):
    recipe = Recipe(manifest.Runtime(python="3.6", as_of=OLDEST_DAY))
    task, result = add("", {"requirements.txt": "six==0.0.0\n"}, recipe=recipe)
    assert (codes(result.reasons), task.manifest.runtime.requires) == ({"bad-task"}, ["six==0.0.0"])
    assert "Tried" not in task.text(ENVIRONMENT_README)  # the recipe has left nothing to change


@pytest.mark.parametrize("head", ["import cases\n", "open('vendor/cases/one.txt')\n"])
def test_no_environment_is_guessed_for_a_submodule_that_is_absent(add, head):
    files = {".gitmodules": '[submodule "cases"]\n\tpath = vendor/cases\n'}
    task, result = add(head, files, day=OLDEST_DAY)
    assert (result.verdict, task.manifest.runtime.requires) == ("invalid", [])
    assert "Tried" not in task.text(ENVIRONMENT_README)


def test_a_recipe_overrides_what_is_declared(add):
    runtime = manifest.Runtime(python="3.6", as_of=OLDEST_DAY, requires=[])
    tests = manifest.Tests(command="python -m pytest -k 'not slow' {files}", timeout=7)
    fix = {TEST_FILE: OLD_TESTS + NEW_TEST + "def test_slow(): assert False\n"}
    files = {"requirements.txt": "six==0.0.0\n"}
    task, result = add("", files, fix=fix, recipe=Recipe(runtime, tests))
    assert (result.verdict, result.fail_to_pass) == ("valid", [NEW])
    assert (task.manifest.runtime, task.manifest.tests.timeout) == (runtime, 7)


def test_without_a_channel_the_runners_python_serves(add, monkeypatch, tmp_path):
    monkeypatch.setenv("SWE_TASKS_CONDA_CHANNEL", (tmp_path / "none").as_uri())
    settings.load()
    task, result = add("", day=date.today())
    assert (result.verdict, task.manifest.runtime.python) == ("valid", "")
    with pytest.raises(MachineError, match="SWE_TASKS_CONDA_CHANNEL"):
        add("", {"requirements.txt": "six==0.0.0\n"}, day=date.today())
