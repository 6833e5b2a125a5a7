"""What an agent gets of a task whose wheel holds the fix."""

import base64
import io
import json
import subprocess
from zipfile import ZipFile

import pytest

from support import cli, diff, write_files, write_task
from support import mini_paddle as mini
from support.exported import docker, exported

pytestmark = pytest.mark.sandbox

FIXED_TEXT = "nothing at all"
TESTS = mini.with_test(*mini.CHECKS)
SHOW = (
    "import paddle; print(paddle.describe(0), "
    "*(paddle.library.call(name, 0) for name in (b'area', b'count')))"
)


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rewound")
    task = write_task(
        folder / "acme__shapes-7",
        base={"stats.py": None, **mini.BEFORE},
        tests=TESTS,
        solution=mini.FIX,
        toml=mini.runtime_table(mini.build_wheel(folder, mini.FIX)),
    )
    assert cli("verify", task, "--record", "--runner", "local").returncode == 0
    return task


@pytest.fixture
def checkout(task, tmp_path):
    done = cli("checkout", task, tmp_path / "work")
    assert done.returncode == 0, done.stderr
    return tmp_path / "work"


def run(checkout, *command):
    return subprocess.run([".git/run", *command], cwd=checkout, capture_output=True, text=True)


def test_a_checkout_shows_the_bug_and_does_not_say_where(checkout):
    done = run(checkout, "python", "-c", SHOW)
    assert (done.stdout, done.stderr) == ("some -1 -1\n", "")
    packed = (checkout / ".git/run").read_text().split('PACKED = """')[1].split('"""')[0]
    bundle = ZipFile(io.BytesIO(base64.b64decode(packed))).read("bundle.json")
    assert b'"rewound": {}' in bundle


def test_an_agent_runs_the_projects_tests_on_its_edits(checkout):
    write_files(checkout, TESTS)
    assert run(checkout, "python", mini.TEST).returncode == 1
    write_files(checkout, mini.FIX)
    first, second = (run(checkout, "python", mini.TEST) for _ in range(2))
    assert (first.returncode, "running the command again" in first.stderr) == (0, True)
    assert (second.returncode, "run:" in second.stderr) == (0, False)


@pytest.mark.docker
def test_an_image_holds_no_trace_of_the_fix_and_scores_rightly(task, tmp_path):
    with exported(task, tmp_path) as start:
        testbed = start()
        assert testbed.shell(f'cd /; python -c "{SHOW}"', user="agent") == "some -1 -1\n"
        places = "/opt/swe-tasks /opt/runtime/lib/*/*/paddle*"
        search = f"grep -rlF -e {mini.AREA} -e '{FIXED_TEXT}' {places}"
        assert testbed.shell(search, check=False) == ""
        testbed.apply(diff(mini.BEFORE, {**mini.PYTHON_FIX, **mini.HEADER_FIX}))
        assert testbed.harbor() == 0
        testbed.apply(diff(mini.BEFORE, mini.KERNEL_FIX))
        assert set(testbed.swebench().values()) == {"PASSED"}

    # A file that an upper layer hides could still be read from a lower one.
    runtimes = docker("images", "--quiet", "swe-tasks-runtime").stdout.split()
    assert runtimes
    assert {layers(image.decode())[-1] for image in runtimes}.isdisjoint(
        layers(testbed.row["image"])
    )


def layers(image):
    return json.loads(docker("inspect", image).stdout)[0]["RootFS"]["Layers"]
