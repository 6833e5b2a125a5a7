"""Whatever befalls a run is an `error` at worst, leaves nothing behind, and the next run works."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import threading
import uuid

import pytest

from support import cli, command, eventually, processes_with
from swe_tasks import cache
from swe_tasks.runners.docker.engine import connect

pytestmark = pytest.mark.sandbox


@pytest.fixture
def waiting_task(make_task):
    """A task with a test that waits until its child, which the marker names, is killed."""
    marker = uuid.uuid4().hex
    test = f"""
        import subprocess
        def test_waits():
            subprocess.run([sys.executable, "-c", "import time; time.sleep(600)", "{marker}"])
    """
    return make_task(test), marker


def start(*arguments, env=None):
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    env = os.environ | {name: str(value) for name, value in (env or {}).items()}
    return subprocess.Popen(command("verify", *arguments), env=env, text=True, **pipes)


def containers_of(process):
    owner = f"swe-tasks.owner={socket.gethostname()}:{process.pid}"
    return connect().api.containers(all=True, filters={"label": owner})


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing(waiting_task, tmp_path, runner, signum):
    task, marker = waiting_task
    (tmp_path / "tmp").mkdir()
    process = start(task, "--runner", runner, env={"TMPDIR": tmp_path / "tmp"})
    eventually(lambda: processes_with(marker))
    process.send_signal(signum)
    _, said = process.communicate(timeout=120)
    assert "Traceback" not in said
    assert process.returncode == (130 if signum == signal.SIGINT else -signum)
    eventually(lambda: not processes_with(marker) and not os.listdir(tmp_path / "tmp"))
    if runner == "docker":
        eventually(lambda: not containers_of(process))


@pytest.mark.docker
def test_a_container_has_no_network_no_mounts_and_limits(waiting_task):
    task, marker = waiting_task
    with start(task, "--runner", "docker") as process:
        try:
            [test, *_] = eventually(lambda: processes_with(marker))
            with open(f"/proc/{test}/net/dev") as interfaces:
                names = {line.split(":")[0].strip() for line in interfaces if ":" in line}
            container = connect().api.inspect_container(containers_of(process)[0]["Id"])
        finally:
            process.terminate()
    host = container["HostConfig"]
    assert not any(name.startswith("eth") for name in names)
    assert (host["NetworkMode"], host["ReadonlyRootfs"], host["CapDrop"]) == ("none", True, ["ALL"])
    assert (container["Mounts"], host["Binds"], container["Config"]["User"]) == (
        [],
        None,
        "65534:65534",
    )
    assert min(host["Memory"], host["PidsLimit"]) > 0


class EngineProxy:
    """A socket of our own in front of the engine, so that it can go away."""

    def __init__(self, path):
        self.sockets = [socket.create_server(str(path), family=socket.AF_UNIX)]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        engine_path = os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
        with contextlib.suppress(OSError):
            while True:
                pair = [self.sockets[0].accept()[0], socket.socket(socket.AF_UNIX)]
                pair[1].connect(engine_path)
                self.sockets += pair
                threading.Thread(target=self.relay, args=pair, daemon=True).start()

    def relay(self, one, other):
        with contextlib.suppress(OSError), one, other:
            while data := (source := select.select([one, other], [], [])[0][0]).recv(1 << 16):
                (other if source is one else one).sendall(data)

    def close(self):
        for connection in self.sockets:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.sockets[0].close()


@pytest.mark.docker
def test_losing_the_engine_is_an_error(waiting_task, tmp_path_factory):
    task, marker = waiting_task
    path = tmp_path_factory.mktemp("p") / "s"
    proxy = EngineProxy(path)
    process = start(task, "--runner", "docker", "--json", env={"DOCKER_HOST": f"unix://{path}"})
    eventually(lambda: processes_with(marker))
    proxy.close()
    [result] = json.loads(process.communicate(timeout=120)[0])["tasks"]
    assert (process.returncode, result["verdict"]) == (3, "error")
    assert "engine" in result["reasons"][0]["message"]
    eventually(lambda: not containers_of(process))


@pytest.fixture
def new_cache(tmp_path):
    return {"SWE_TASKS_CACHE": tmp_path / "cache"}


def test_two_runs_at_once_share_a_new_cache(make_task, new_cache):
    task = make_task()
    runs = [start(task, "--runner", "local", env=new_cache) for _ in range(2)]
    assert [": valid" in run.communicate(timeout=600)[0] for run in runs] == [True, True]
    assert len(os.listdir(new_cache["SWE_TASKS_CACHE"] / "environments")) == 1
    assert not os.listdir(new_cache["SWE_TASKS_CACHE"] / "tmp")


@pytest.mark.parametrize("locked", [False, True])
def test_a_failed_download_names_the_remedy(make_task, verify, new_cache, locked):
    task = make_task()
    if locked:
        verify(task, record=True)
    with socket.socket() as refusing:  # bound by us, and not listening
        refusing.bind(("127.0.0.1", 0))
        index = f"http://127.0.0.1:{refusing.getsockname()[1]}/simple"
        env = new_cache | {"PIP_INDEX_URL": index, "UV_HTTP_RETRIES": "0", "PIP_FIND_LINKS": ""}
        done = cli("verify", task, "--runner", "local", env=env)
    assert (done.returncode, "Check the network" in done.stdout) == (3, True), done.stdout
    assert not (new_cache["SWE_TASKS_CACHE"] / "results").exists()


def test_a_wheel_that_differs_from_its_pin_is_never_installed(make_task, verify):
    task = make_task()
    verify(task, record=True)
    lock = json.loads((task / "base.lock").read_text())
    pin = next(pin for pin in lock["resolutions"][0]["pins"] if pin["name"] == "pluggy")
    pin["wheels"] = dict.fromkeys(pin["wheels"], "0" * 64)
    (task / "base.lock").write_text(json.dumps(lock))
    result = verify(task)
    assert (result.verdict, "pinned" in result.reasons[0].message) == ("error", True)


def test_a_full_disk_is_an_error_that_is_not_cached(make_task, small_disk):
    task = make_task("def test_needs_room(): open('big', 'wb').write(bytes(10 << 20))")
    for variable in ("TMPDIR", "SWE_TASKS_CACHE"):
        done = cli("verify", task, "--runner", "local", env={variable: small_disk})
        assert (done.returncode, "space" in done.stdout) == (3, True), done.stdout
    assert cli("verify", task, "--runner", "local").returncode == 0


def test_a_damaged_result_is_made_again(make_task, verify):
    task = make_task()
    key = os.path.basename(verify(task, use_cache=True).logs)
    cache.path("results", f"{key}.json").write_text('{"id": ')
    result = verify(task, use_cache=True)
    assert (result.verdict, result.cached) == ("valid", False)
