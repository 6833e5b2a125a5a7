"""What SWE_TASKS_MEMORY and SWE_TASKS_BASE_IMAGE do to a container."""

import json
import uuid

import pytest

from support import TEST_FILE, cli
from swe_tasks.runners.docker import DockerRunner

pytestmark = pytest.mark.docker


def verify_in_docker(task, **env):
    """The exit status and the result of the real command."""
    done = cli("verify", task, "--runner", "docker", "--repeat", 1, "--json", env=env)
    [result] = json.loads(done.stdout)["tasks"]
    return done.returncode, result


@pytest.fixture
def make_base_image():
    """A function that builds an image with one more step on the default base, and names it."""
    runner = DockerRunner(lambda text: None)
    tag = f"swe-tasks-test:{uuid.uuid4().hex}"
    label = f"swe-tasks-test={tag}"  # the images that are built on it inherit this

    def make(step):
        dockerfile = f"FROM {runner.images.base}\nLABEL {label}\n{step}\n"
        runner.images.build(tag, {"Dockerfile": dockerfile})
        return tag

    yield make
    # This fails if a container has been left behind.
    for image in runner.client.images.list(filters={"label": label}):
        for name in image.tags:
            runner.client.images.remove(name)


def test_a_test_that_needs_more_than_the_memory_limit_passes_with_more(make_task):
    task = make_task("def test_hungry():\n    assert b'x' * (600 << 20)")
    hungry = f"{TEST_FILE}::test_hungry"
    _, result = verify_in_docker(task, SWE_TASKS_MEMORY="300m")
    assert result["verdict"] == "error"
    status, result = verify_in_docker(task, SWE_TASKS_MEMORY="1.5GiB")
    assert (status, result["cached"], hungry in result["pass_to_pass"]) == (0, False, True)


def test_a_memory_limit_that_is_no_size_names_its_variable(make_task):
    status, result = verify_in_docker(make_task(), SWE_TASKS_MEMORY="plenty")
    assert (status, result["verdict"]) == (3, "error")
    assert "SWE_TASKS_MEMORY" in result["reasons"][0]["message"]


def test_tests_run_on_the_base_image_that_is_named(make_task, make_base_image):
    image = make_base_image("RUN touch /etc/our-base")
    task = make_task("def test_base():\n    assert os.path.exists('/etc/our-base')")
    status, result = verify_in_docker(task, SWE_TASKS_BASE_IMAGE=image)
    assert (status, f"{TEST_FILE}::test_base" in result["pass_to_pass"]) == (0, True)
    assert image in cli("doctor", "--json", env={"SWE_TASKS_BASE_IMAGE": image}).stdout

    _, result = verify_in_docker(task)
    assert (result["cached"], result["verdict"]) == (False, "invalid")


@pytest.mark.parametrize("step", ["ENV PATH=/nowhere", "ENV PYTHONHOME=/nowhere"])
def test_a_base_image_without_a_working_python_names_the_remedy(make_task, make_base_image, step):
    image = make_base_image(step)
    status, result = verify_in_docker(make_task(), SWE_TASKS_BASE_IMAGE=image)
    assert (status, result["verdict"]) == (3, "error")
    assert "Python 3.11 or later in SWE_TASKS_BASE_IMAGE" in result["reasons"][0]["message"]
