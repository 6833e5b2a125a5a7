"""Memory, disk, cores and ports are the machine's, and decide no verdict."""

import json
import os
import resource
import socket
import subprocess

import pytest

from support import TEST_FILE, cli, codes, command

pytestmark = pytest.mark.sandbox

SERVES = """
import socket
def test_serves():
    with socket.create_server(("127.0.0.1", {port})):
        socket.create_connection(("127.0.0.1", {port})).close()
        time.sleep({seconds})
"""


def verify_with(task, *flags, **env):
    done = cli("verify", task, "--json", *(flags or ("--runner", "local")), env=env)
    [result] = json.loads(done.stdout)["tasks"]
    return result


@pytest.mark.docker
@pytest.mark.parametrize(
    "test",
    [
        "FIXED or b'x' * (600 << 20)",
        "assert os.system(sys.executable + ' -c \"bytearray(1) * (600 << 20)\"') == 0",
    ],
    ids=["only on the base", "in a child"],
)
def test_running_out_of_memory_is_an_error(make_task, test):
    task = make_task(f"def test_big(): {test}")
    result = verify_with(task, "--runner", "docker", "--repeat", "1", SWE_TASKS_MEMORY="256m")
    assert result["verdict"] == "error"
    assert "test_big ran out of memory" in result["reasons"][0]["message"]


def test_the_callers_own_memory_limit_is_an_error_too(make_task, verify):
    task = make_task("import mmap\ndef test_big(): FIXED or mmap.mmap(-1, 16 << 30, prot=0)")
    assert verify(task, repeat=1).verdict == "valid"
    done = subprocess.run(
        command("verify", task, "--runner", "local", "--repeat", "1"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "out of memory" in done.stdout) == (3, True), done.stdout


@pytest.mark.parametrize(
    "test",
    [
        "with tempfile.TemporaryFile() as file: FIXED or file.write(bytes(10 << 20))",
        "with tempfile.TemporaryFile() as file: os.posix_fallocate(file.fileno(), 0, 10 << 20)",
        "assert os.system('head -c 10M /dev/zero >big 2>/dev/null; s=$?; rm big; exit $s') == 0",
    ],
    ids=["only on the base", "without writing", "without a word"],
)
def test_a_disk_that_was_full_for_a_moment_is_an_error(make_task, small_disk, test):
    task = make_task(f"import tempfile\ndef test_big():\n    {test}\n")
    result = verify_with(task, TMPDIR=small_disk)
    assert result["verdict"] == "error"
    assert "test_big ran out of disk space" in result["reasons"][0]["message"]


def test_a_test_may_pretend_that_the_machine_is_full(make_task, verify):
    result = verify(
        make_task("""
        def test_disk():
            raise OSError(28, "No space left on device")
        def test_memory():
            raise MemoryError
        """),
        repeat=1,
    )
    assert [reason.code for reason in result.reasons] == ["still-failing"] * 2


@pytest.mark.parametrize("phase", ["FIXED", "not FIXED"])
def test_a_timeout_that_passes_when_run_again_does_not_count(make_task, verify, tmp_path, phase):
    test = f"""
        def test_slow_once():
            if {phase} and not os.path.exists("{tmp_path}/tried"):
                os.mkdir("{tmp_path}/tried")
                time.sleep(600)
    """
    result = verify(make_task(test, toml="[tests]\ntimeout = 4\n"), repeat=1)
    assert result.verdict == "valid"
    assert f"{TEST_FILE}::test_slow_once" in result.pass_to_pass


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def test_each_local_job_has_a_loopback_of_its_own(make_task, verify, taken_port):
    if subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the kernel allows no namespaces")
    serve = f"import socket; socket.create_server(('127.0.0.1', {taken_port}))"
    script = f'set -e; python -c "{serve}"; pytest'
    task = make_task(SERVES.format(port=taken_port, seconds=0), files={"tests/test.sh": script})
    result = verify(task)
    assert (result.verdict, result.warnings) == ("valid", [])


def test_on_a_shared_network_a_clash_decides_nothing(make_task, taken_port):
    with socket.create_server(("127.0.0.1", 0)) as server:
        free_port = server.getsockname()[1]
    flags = ("--runner", "local", "--jobs", "4")
    task = make_task(SERVES.format(port=free_port, seconds=1))
    result = verify_with(task, *flags, SWE_TASKS_NETWORK="host")
    assert (result["verdict"], len(result["pass_to_pass"])) == ("valid", 2)

    task = make_task(SERVES.format(port=taken_port, seconds=0))
    result = verify_with(task, *flags, "--repeat", "1", SWE_TASKS_NETWORK="host")
    assert (result["verdict"], codes(result["reasons"])) == ("error", {"error"})
    assert "port that is in use" in result["reasons"][0]["message"]


@pytest.mark.docker
def test_printing_more_than_the_memory_holds_meets_no_limit(make_task):
    test = """
        def test_floods():
            for _ in range(0 if FIXED else 600):
                os.write(1, b"x" * (1 << 20))
                time.sleep(0.003)
            assert FIXED
    """
    flags = ("--runner", "docker", "--repeat", "1")
    result = verify_with(make_task(test), *flags, SWE_TASKS_MEMORY="500m")
    assert (result["verdict"], len(result["fail_to_pass"])) == ("valid", 2)
