"""What is said when the engine can't be used, and that its own words get through."""

import json
import socket
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler
from socketserver import UnixStreamServer

import pytest
from docker.api.client import APIClient

from support import write_files
from support.limits import cut_short
from swe_tasks import cache, settings
from swe_tasks.errors import MachineError
from swe_tasks.export.layers import run_script_in_image
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.runners.docker import DockerRunner, engine
from swe_tasks.task.folder import Task


@pytest.fixture
def configure(tmp_path, monkeypatch):
    """A function that sets Docker's config.json, and variables."""

    def use(config, **variables):
        write_files(tmp_path, {"docker/config.json": json.dumps(config)})
        for name, value in {"DOCKER_CONFIG": f"{tmp_path}/docker", **variables}.items():
            monkeypatch.setenv(name, value)
        settings.load()

    return use


class Handler(BaseHTTPRequestHandler):
    """Answers each path from its server's `answers`, and any other as an image that is absent."""

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0].removeprefix("/v1.48")
        self.send_response(200 if path in self.server.answers else 404)
        self.end_headers()
        answer = self.server.answers.get(path, {"message": "No such image"})
        self.wfile.write(json.dumps(answer).encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def fake_engine(tmp_path_factory, configure):
    """An engine of API 1.48, for the answers that a real one can't be made to give."""
    with UnixStreamServer(str(tmp_path_factory.mktemp("e") / "s"), Handler) as server:
        server.address = f"unix://{server.server_address}"
        server.answers = {
            "/version": {"ApiVersion": "1.48"},
            "/images/base/json": {"Id": "sha256:0"},
            "/containers/json": [],
        }
        configure({}, DOCKER_HOST=server.address, SWE_TASKS_BASE_IMAGE="base")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def write_context(folder, name, address):
    meta = {"Name": name, "Metadata": {}, "Endpoints": {"docker": {"Host": address}}}
    place = f"docker/contexts/meta/{sha256(name.encode()).hexdigest()}/meta.json"
    write_files(folder, {place: json.dumps(meta)})


def test_the_context_of_the_docker_command_is_followed(fake_engine, configure, tmp_path):
    write_context(tmp_path, "desktop", fake_engine.address)
    write_context(tmp_path, "stopped", f"unix://{tmp_path}/stopped")
    configure({"currentContext": "desktop"}, DOCKER_HOST="", DOCKER_CONTEXT="")
    assert engine.connect().api.api_version == "1.48"
    for name, said in [("stopped", "answers at unix://.*/stopped"), ("typo", "no Docker context")]:
        configure({"currentContext": "desktop"}, DOCKER_CONTEXT=name)
        with pytest.raises(MachineError, match=said):
            engine.connect()


def test_ssh_without_paramiko_says_so(configure, monkeypatch):
    monkeypatch.setattr(engine, "find_spec", lambda name: None)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        configure({}, DOCKER_HOST=f"ssh://me@127.0.0.1:{ours.getsockname()[1]}")
        with pytest.raises(MachineError, match="pip install paramiko"):
            engine.connect()


def test_any_other_cause_of_a_failed_connection_is_named(fake_engine, configure, tmp_path):
    fake_engine.answers["/version"] = {"ApiVersion": "1.12"}
    with pytest.raises(MachineError, match="no longer supported"):
        engine.connect()
    configure({}, DOCKER_TLS_VERIFY="1", DOCKER_CERT_PATH=str(tmp_path))
    with pytest.raises(MachineError, match="certificate"):
        engine.connect()


@pytest.mark.parametrize("config", [{"credsStore": "gone"}, {"credHelpers": {"docker.io": "gone"}}])
def test_a_missing_credential_helper_is_named(fake_engine, configure, config):
    said = "credential helper failed: docker-credential-gone not installed"
    configure(config)
    with pytest.raises(MachineError, match=said), engine.talking_to_engine():
        DockerRunner(print).images.build("tag", {"Dockerfile": "FROM base"})


def test_a_pull_names_a_missing_credential_helper_too(fake_engine, configure):
    configure({"credsStore": "gone"}, SWE_TASKS_BASE_IMAGE="absent")
    with pytest.raises(MachineError, match="docker-credential-gone not installed"):
        DockerRunner(print)


@pytest.mark.parametrize("message", [{"error": "no room"}, {"errorDetail": {"message": "no room"}}])
def test_an_error_in_a_build_or_a_pull_is_read(fake_engine, configure, message):
    fake_engine.answers |= {"/build": message, "/images/create": message}
    with pytest.raises(MachineError, match=r"could not build .*: no room"):
        DockerRunner(print).images.build("tag", {"Dockerfile": "FROM base"})
    configure({}, SWE_TASKS_BASE_IMAGE="absent")
    with pytest.raises(MachineError, match="Docker said: no room"):
        DockerRunner(print)


@pytest.mark.docker
def test_output_is_read_whatever_the_engines_log_driver(tmp_path, monkeypatch, use_cache_folder):
    create = APIClient.create_container_from_config

    def with_no_log_by_default(client, config, *arguments):
        config["HostConfig"].setdefault("LogConfig", {"Type": "none"})
        return create(client, config, *arguments)

    monkeypatch.setattr(APIClient, "create_container_from_config", with_no_log_by_default)
    use_cache_folder(tmp_path / "cache")
    runner = DockerRunner(print)
    target = runner.images.python_platform()
    with pytest.raises(MachineError, match="its last words"):
        script = "echo its last words; exit 1"
        run_script_in_image(runner, runner.images.base, script, [], "/none", tmp_path / "none")

    [description] = cache.path("images").iterdir()
    cut_short(description)
    assert runner.images.python_platform() == target


@pytest.mark.docker
def test_the_engines_warnings_are_shown_once(make_task, session_for, monkeypatch):
    create, said = APIClient.create_container_from_config, []
    environment = PreparedTask(Task(make_task()), session_for("docker")).environment
    with DockerRunner(said.append) as runner:
        runner.prepare(environment, print)
        monkeypatch.setattr(
            APIClient,
            "create_container_from_config",
            lambda *arguments: create(*arguments) | {"Warnings": ["Limitation discarded."]},
        )
        for _ in range(2):
            runner._start_sandbox(environment).close()
    assert said == ["Warning from the Docker engine: Limitation discarded."]
