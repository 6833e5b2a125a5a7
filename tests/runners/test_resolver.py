"""Resolving as of a day and from sources, with the real uv on an index of our own."""

import hashlib
import io
import os
import tarfile
from datetime import date
from zipfile import ZipFile

import pytest

from support.servers import serving
from swe_tasks.runners.local import LocalRunner
from swe_tasks.runners.resolver import UnmetError
from swe_tasks.runners.source_builds import SourceError
from swe_tasks.runners.terms import Terms

pytestmark = pytest.mark.slow

DAY = date(2020, 6, 1)
# A backend that needs nothing installed. It refuses to run outside a sandbox.
BACKEND = """
import os, zipfile
assert "swe-tasks-sandbox" in os.getcwd()
def build_wheel(folder, *rest):
    with zipfile.ZipFile(folder + "/bare-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("bare.py", "BUILD = %r" % os.urandom(8).hex())
        metadata = "Metadata-Version: 2.1\\nName: bare\\nVersion: 1\\nRequires-Dist: leaf<2\\n"
        wheel.writestr("bare-1.dist-info/METADATA", metadata)
        wheel.writestr("bare-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("bare-1.dist-info/RECORD", "")
    return "bare-1-py3-none-any.whl"
"""


def wheel(name, version, *requires):
    content = io.BytesIO()
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Dist: {line}" for line in requires]
    with ZipFile(content, "w") as archive:
        archive.writestr(f"{name}-{version}.dist-info/METADATA", "\n".join(metadata))
        archive.writestr(f"{name}-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        archive.writestr(f"{name}-{version}.dist-info/RECORD", "")
    return f"{name}-{version}-py3-none-any.whl", content.getvalue()


def source(name, backend):
    content = io.BytesIO()
    system = '[build-system]\nrequires = []\nbuild-backend = "own"\nbackend-path = ["."]\n'
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for path, text in {"pyproject.toml": system, "own.py": backend}.items():
            member = tarfile.TarInfo(f"{name}-1/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return f"{name}-1.tar.gz", content.getvalue()


FILES = [
    (*wheel("leaf", "1"), "2019-01-01"),
    (*wheel("leaf", "2"), "2020-06-01"),
    (*wheel("leaf", "3"), "2020-06-02"),
    (*wheel("top", "1"), "2015-01-01"),
    (*wheel("top", "2", "bare", "broken; sys_platform == 'win32'"), "2020-01-01"),
    (*source("bare", BACKEND), "2019-01-01"),
    (*source("broken", "raise RuntimeError('no compiler')"), "2019-01-01"),
    (*wheel("user", "1"), "2015-01-01"),
    (*wheel("user", "2", "reloaded"), "2020-01-01"),
    (*wheel("reloaded", "1"), "2022-07-08"),
    (*wheel("timeless", "1"), None),
]


@pytest.fixture
def resolve(tmp_path, monkeypatch, use_cache_folder):
    """Resolves on an index whose links have MD5 hashes."""

    def answer(request):
        wanted = request.path.strip("/")
        links = []
        for filename, content, day in FILES:
            if filename == wanted:
                return 200, content
            if filename.startswith(f"{wanted}-"):
                address = f"/{filename}#md5={hashlib.md5(content).hexdigest()}"
                uploaded = f' data-upload-time="{day}T12:00:00Z"' if day else ""
                links.append(f'<a href="{address}"{uploaded}>{filename}</a>')
        return (200, "".join(links).encode()) if links else (404, b"")

    use_cache_folder(tmp_path / "cache")
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_NO_CACHE", "1")
    with serving(answer) as address, LocalRunner() as runner:
        monkeypatch.setenv("PIP_INDEX_URL", f"http://{address}")

        def run(*requirements, **terms):
            return runner.resolve(list(requirements), [], Terms(as_of=DAY, **terms))

        run.runner = runner
        yield run


def versions(resolution):
    return {pin.name: pin.version for pin in resolution.pins}


def test_the_day_itself_counts_and_a_file_without_a_sha256_is_hashed(resolve):
    [pin] = resolve("leaf").pins
    filename, content, _ = FILES[1]
    assert pin.wheels == {filename: hashlib.sha256(content).hexdigest()}


def test_a_source_is_built_once_in_a_sandbox_and_holds_no_release_back(resolve):
    resolution = resolve("top")
    assert versions(resolution) == {"top": "2", "bare": "1", "leaf": "1"}
    assert "://" not in resolution.model_dump_json()
    built = []
    for pins in (resolution, resolve("bare")):
        environment = resolve.runner.environment(pins)
        resolve.runner.prepare(environment, print)
        [module] = resolve.runner.python(environment).parents[1].rglob("bare.py")
        built.append(module.read_text())
    assert built[0] == built[1]


def test_a_source_that_does_not_build_is_named_with_its_error(resolve):
    with pytest.raises(SourceError, match=r"broken 1 has no wheel.*no compiler"):
        resolve("broken")


def test_only_what_a_release_of_the_day_needs_may_be_later(resolve):
    assert versions(resolve("user")) == {"user": "2", "reloaded": "1"}
    with pytest.raises(UnmetError, match="reloaded"):
        resolve("reloaded")
    assert versions(resolve("reloaded", undated=("reloaded",))) == {"reloaded": "1"}


def test_a_bound_is_never_dropped(resolve):
    with pytest.raises(UnmetError, match="leaf>=3"):
        resolve("leaf>=3")


def test_what_the_tree_provides_is_not_installed(resolve):
    assert versions(resolve("user", provided=("reloaded",))) == {"user": "2"}


def test_an_index_without_dates_is_told_from_a_missing_release(resolve):
    with pytest.raises(UnmetError, match="gives no upload dates"):
        resolve("timeless")
