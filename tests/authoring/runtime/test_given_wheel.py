"""What `--wheel` takes, and how a task finds that wheel again."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import MANIFEST, cli
from support.wheels import write_tiny_wheel
from swe_tasks.authoring.runtime.given_wheel import given_wheel
from swe_tasks.errors import MachineError, TaskError
from swe_tasks.runners.own_wheels import wheel_at
from swe_tasks.task.manifest import parse_manifest

WRONG_HASH = f'wheel_sha256 = "{"0" * 64}"'


@pytest.fixture
def server(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_a_release():
    assert given_wheel(" paddlepaddle == 3.0.0rc0").wheel == "paddlepaddle==3.0.0rc0"


@pytest.mark.parametrize("by_url", [False, True])
def test_a_file_or_a_url_goes_into_the_cache(tmp_path, server, by_url):
    wheel = write_tiny_wheel(tmp_path)
    source = f"{server}/{wheel.filename}?day=1" if by_url else str(tmp_path / wheel.filename)
    runtime = given_wheel(source)
    assert (runtime.wheel, runtime.wheel_source) == ("tiny==1", source)
    assert wheel_at(source, runtime.wheel_sha256) == wheel
    assert wheel.is_cached()


def test_a_missing_download_is_the_machines_error(server):
    with pytest.raises(MachineError, match="404"):
        given_wheel(f"{server}/tiny-1-py3-none-any.whl")


@pytest.mark.parametrize(
    ("wheel", "words"),
    [
        ("paddlepaddle>=3", "names no one wheel"),
        ("gone-1-py3-none-any.whl", "no such file"),
        ("renamed.whl", "not named like a wheel"),
        ("cut-1-py3-none-any.whl", "cut short"),
        ("https://me:secret@example.invalid/tiny-1-py3-none-any.whl", "holds a password"),
    ],
)
def test_a_wrong_wheel_is_refused(tmp_path, wheel, words):
    for name in ("renamed.whl", "cut-1-py3-none-any.whl"):
        (tmp_path / name).write_text("PK")
    done = cli("add", ".", "--commit", "HEAD", "--into", "tasks", "--wheel", wheel, cwd=tmp_path)
    assert (done.returncode, words in done.stderr, "secret" in done.stderr) == (2, True, False)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('wheel = "tiny==1"\nwheel_source = "tiny-1-py3-none-any.whl"', "go together"),
        (f'wheel_source = "tiny.whl"\n{WRONG_HASH}', "by its full name"),
        (
            f'wheel = "tiny==2"\nwheel_source = "tiny-1-py3-none-any.whl"\n{WRONG_HASH}',
            'needs `wheel = "tiny==1"`',
        ),
    ],
)
def test_the_keys_of_a_wheel_must_agree(keys, words):
    with pytest.raises(TaskError, match=words):
        parse_manifest(f"{MANIFEST}[runtime]\n{keys}\n")


def test_a_rebuilt_wheel_is_not_taken_for_the_tasks(tmp_path, make_task, verify):
    wheel = write_tiny_wheel(tmp_path)
    keys = f'wheel = "tiny==1"\nwheel_source = "../../{wheel.filename}"\n{WRONG_HASH}'
    result = verify(make_task(toml=f"[runtime]\n{keys}\n"))
    assert (result.verdict, "`wheel_sha256`" in result.reasons[0].message) == ("error", True)
