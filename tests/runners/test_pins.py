"""Resolving, with the real uv on a folder of tiny wheels."""

import hashlib
import os
import re
import shutil
import tomllib
from zipfile import ZipFile

import pytest

from support.limits import cut_short
from swe_tasks import cache
from swe_tasks.errors import TaskError
from swe_tasks.runners import pins
from swe_tasks.runners.indexes import uv_index_options
from swe_tasks.runners.pins import lock_key, parse_pin, resolve

SHA256 = "a" * 64


def write_wheel(folder, name, version, requires=()):
    path = folder / f"{name}-{version}-py3-none-any.whl"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Dist: {requirement}" for requirement in requires]
    with ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}-{version}.dist-info/METADATA", "\n".join(metadata))
        wheel.writestr(f"{name}-{version}.dist-info/RECORD", "")
    return path


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """The only place where packages are found. `top` needs `bottom`."""
    folder = tmp_path / "wheels"
    folder.mkdir()
    write_wheel(folder, "top", "1.0", ["bottom<2", "backport; python_version < '3.13'"])
    for name, version in [("bottom", "1.5"), ("bottom", "2.0"), ("backport", "1"), ("ours", "3")]:
        write_wheel(folder, name, version)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    return folder


def versions(resolution):
    return {pin.name: pin.version for pin in resolution.pins}


def parse_pins(text):
    return [parse_pin(package) for package in tomllib.loads(text)["packages"]]


def pylock(*filenames, marker=""):
    rows = [
        f'{{url = "https://example.invalid/a/{filename}", hashes = {{sha256 = "{SHA256}"}}}}'
        for filename in filenames
    ]
    return f"""
        [[packages]]
        name = "pkg"
        version = "1.0"
        marker = "{marker}"
        wheels = [{", ".join(rows)}]
    """


def test_requirements_are_pinned_by_hash_with_all_that_they_need(wheels):
    resolution = resolve(["top"], ["ours"])
    assert versions(resolution) == {"top": "1.0", "bottom": "1.5", "backport": "1", "ours": "3"}
    assert resolution.requirements == ["top"]
    by_name = {pin.name: pin for pin in resolution.pins}
    file = wheels / "top-1.0-py3-none-any.whl"
    assert by_name["top"].wheels == {file.name: hashlib.sha256(file.read_bytes()).hexdigest()}
    assert (by_name["top"].marker, "< '3.13'" in by_name["backport"].marker) == ("", True)


def test_a_release_can_be_pinned_alone_and_stays_pinned(wheels):
    resolution = resolve(["top"], None)
    assert versions(resolution) == {"top": "1.0"}
    shutil.rmtree(wheels)
    assert resolve(["top"], None) == resolution


def test_requirements_that_conflict_are_the_tasks_fault(wheels):
    with pytest.raises(TaskError, match=r"^task\.toml: its requirements can't be met") as raised:
        resolve(["top", "bottom==2.0"], [])
    assert raised.value.file == "task.toml"


def test_a_locks_key_leaves_out_what_we_add():
    assert lock_key(["top"], ["pytest>=7"]) == lock_key(["top"], []) == ["top"]
    assert lock_key(["top"], None) == ["--no-deps", "top"]


@pytest.mark.parametrize(
    ("tags", "is_kept"),
    [
        ("py3-none-any", True),
        ("py2.py3-none-any", True),
        ("cp38-abi3-manylinux_2_17_aarch64", True),
        ("cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64", True),
        ("cp313-cp313-linux_x86_64", True),
        ("cp310-cp310-manylinux2014_x86_64", False),
        ("cp313-cp313t-manylinux2014_x86_64", False),
        ("cp311-cp311-musllinux_1_2_x86_64", False),
        ("cp311-cp311-manylinux2014_s390x", False),
        ("cp311-cp311-win_amd64", False),
        ("pp311-pypy311_pp73-manylinux2014_x86_64", False),
    ],
)
def test_a_pin_keeps_only_the_wheels_that_a_runner_can_use(tags, is_kept):
    [pin] = parse_pins(pylock(f"pkg-1.0-{tags}.whl"))
    assert bool(pin.wheels) == is_kept


def test_a_wheels_name_is_unquoted():
    [pin] = parse_pins(pylock("pkg-1.0%2Bcpu-py3-none-any.whl"))
    assert pin.wheels == {"pkg-1.0+cpu-py3-none-any.whl": SHA256}


def test_only_a_marker_that_always_holds_is_dropped():
    always = "python_full_version >= '3.11'"
    sometimes = f"{always} and platform_machine == 'aarch64'"
    assert parse_pins(pylock(marker=always))[0].marker == ""
    assert parse_pins(pylock(marker=sometimes))[0].marker == sometimes


def test_uv_looks_where_pip_will(tmp_path):
    config = [
        ":env:.index-url='https://env.invalid/simple'",
        f":env:.find-links='{tmp_path} {tmp_path}/missing'",
        r"download.extra-index-url='https://a.invalid\nhttps://b.invalid'",
        "global.extra-index-url='https://overridden.invalid'",
        "global.index-url='https://overridden.invalid'",
        "install.no-index='true'",
    ]
    assert uv_index_options("\n".join(config)) == [
        "--index-strategy=unsafe-best-match",
        "--default-index=https://env.invalid/simple",
        "--index=https://a.invalid",
        "--index=https://b.invalid",
        f"--find-links={tmp_path}",
    ]
    assert "--no-index" in uv_index_options("global.no-index='Yes'")


def test_pins_are_resolved_again_just_when_an_input_has_changed(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(pins, "_compile", lambda *words, **options: calls.append(words) or [])
    config = tmp_path / "pip.conf"
    monkeypatch.setenv("PIP_CONFIG_FILE", str(config))

    def is_resolved(requirements=("top",), implied=("ours",)):
        calls.clear()
        resolve(list(requirements), implied and list(implied))
        return bool(calls)

    assert (is_resolved(), is_resolved()) == (True, False)
    [file] = cache.path("pins").iterdir()
    cut_short(file)
    assert is_resolved()
    assert is_resolved(requirements=["bottom"])
    assert is_resolved(implied=["more"])
    assert is_resolved(implied=None)
    for name in ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "UV_EXCLUDE_NEWER"):
        monkeypatch.setenv(name, "another")
        assert is_resolved()
    config.write_text("[global]\nindex-url = https://me:monday@index.invalid/simple\n")
    assert is_resolved()
    config.write_text("[global]\nindex-url = https://me:tuesday@index.invalid/simple\nquiet = 1\n")
    assert not is_resolved()
    monkeypatch.setattr(pins, "EARLIEST_DAYS", {})
    assert is_resolved()
    monkeypatch.setattr(pins, "_LINUX_WHEEL", re.compile("any"))
    assert is_resolved()
