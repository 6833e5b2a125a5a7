"""pip's settings, with the real uv and pip on an index of our own."""

import base64
import os
import ssl
import subprocess

import pytest

from support.fleet import program
from support.servers import serving
from support.wheels import write_tiny_wheel
from swe_tasks.errors import MachineError, TaskError
from swe_tasks.runners.pins import resolve
from swe_tasks.runners.wheels import PythonPlatform, download


@pytest.fixture
def configure(tmp_path, monkeypatch):
    """Leave pip with no setting but those that this function then writes into its file."""
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_", "SSL_")) or name.endswith("_CA_BUNDLE"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("UV_NO_CACHE", "1")
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))

    def write(**settings):
        lines = [f"{name} = {value}\n" for name, value in settings.items()]
        (tmp_path / "pip.conf").write_text("[global]\n" + "".join(lines))

    write()
    return write


@pytest.fixture
def wheel(tmp_path):
    return write_tiny_wheel(tmp_path)


@pytest.fixture
def index(tmp_path, wheel):
    """Has the tiny wheel under /open, and under /401 and /403 for the password `right`."""
    link = f'<a href="/open/{wheel.filename}#sha256={wheel.sha256}">{wheel.filename}</a>'
    right = f"Basic {base64.b64encode(b'me:right').decode()}"

    def answer(request):
        _, area, name, *_ = request.path.split("/")
        if area.isdigit() and request.headers["Authorization"] != right:
            return int(area), b""
        if name == wheel.filename:
            return 200, (tmp_path / name).read_bytes()
        return (200, link.encode()) if name == "tiny" and area != "empty" else (404, b"")

    return answer


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    """An authority's certificate, and the settings of a server that it vouches for."""
    folder = tmp_path_factory.mktemp("certificates")
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    for options in (
        "-subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        "-subj /CN=index -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ):
        command = [program("openssl"), *new.split(), *options.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return folder / "ca.pem", tls


def pinned(requirement="tiny"):
    return {pin.name: pin.version for pin in resolve([requirement], []).pins}


@pytest.mark.parametrize(("status", "is_extra"), [(401, False), (403, True)])
def test_a_wrong_password_is_no_fault_of_the_task(configure, index, status, is_extra):
    with serving(index) as host:

        def log_in(password):
            url = f"http://me:{password}@{host}/{status}"
            if is_extra:
                configure(index_url=f"http://{host}/empty", extra_index_url=url)
            else:
                configure(index_url=url)

        log_in("mistyped")
        with pytest.raises(MachineError, match=f"{host}/... answers {status}") as raised:
            pinned()
        assert "mistyped" not in str(raised.value)
        log_in("right")
        assert pinned() == {"tiny": "1"}
        with pytest.raises(TaskError, match="can't be met"):
            pinned("tiny>1")


@pytest.mark.parametrize("form", ["variable", "file"])
@pytest.mark.parametrize("setting", ["cert", "trusted_host"])
def test_an_index_is_trusted_as_pip_is_told_however_quiet_it_is(
    configure, index, authority, monkeypatch, setting, form
):
    certificate, tls = authority
    with serving(index, tls) as host:
        value = {"cert": certificate, "trusted_host": host}[setting]
        settings = {"index_url": f"https://{host}/open", setting: value, "quiet": 1}
        if form == "file":
            configure(**settings)
        else:
            for name, value in settings.items():
                monkeypatch.setenv(f"PIP_{name.upper()}", str(value))
        assert pinned() == {"tiny": "1"}


def test_an_index_that_nobody_vouches_for_is_refused(configure, index, authority):
    with serving(index, authority[1]) as host:
        configure(index_url=f"https://{host}/open")
        with pytest.raises(MachineError, match="certificate"):
            pinned()


def test_a_quiet_pip_still_reports_its_downloads(configure, index, wheel):
    said = []
    with serving(index) as host:
        configure(index_url=f"http://{host}/open", quiet=3)
        download([wheel], PythonPlatform("3.11.7", "x86_64", "2.36"), said.append)
    assert (wheel.is_cached(), said) == (True, ["downloading tiny==1"])


def test_a_broken_configuration_does_not_lead_to_another_index(configure, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")
    (tmp_path / "pip.conf").write_text("index-url = no section above\n")
    with pytest.raises(MachineError, match="pip can't read its configuration"):
        pinned()
