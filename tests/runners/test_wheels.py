import pytest

from support.limits import cut_short, overwrite_middle
from support.wheels import cache_tiny_wheel
from swe_tasks.errors import MachineError
from swe_tasks.runners.wheels import PythonPlatform, download
from swe_tasks.task.lock import Pin

PURE = "pkg-1-py3-none-any.whl"
OLD_GLIBC = "pkg-1-cp311-cp311-manylinux2014_x86_64.whl"
NEW_GLIBC = "pkg-1-cp311-cp311-manylinux_2_34_x86_64.whl"


def pin(*filenames, marker=""):
    return Pin(name="pkg", version="1", marker=marker, wheels=dict.fromkeys(filenames, "a" * 64))


@pytest.mark.parametrize(
    ("platform", "best"),
    [
        (PythonPlatform("3.11.7", "x86_64", "2.36"), NEW_GLIBC),
        (PythonPlatform("3.11.7", "x86_64", "2.28"), OLD_GLIBC),
        (PythonPlatform("3.11.7", "x86_64", ""), PURE),
        (PythonPlatform("3.11.7", "aarch64", "2.36"), PURE),
        (PythonPlatform("3.12.1", "x86_64", "2.36"), PURE),
    ],
)
def test_the_most_specific_wheel_that_runs_is_chosen(platform, best):
    [wheel] = platform.choose([pin(PURE, OLD_GLIBC, NEW_GLIBC)], "")
    assert wheel.filename == best


def test_a_pin_without_a_wheel_is_an_error_only_where_it_is_needed():
    platform = PythonPlatform("3.12.1", "x86_64", "2.36")
    assert platform.choose([pin(NEW_GLIBC, marker="python_version < '3.12'")], "") == ()
    with pytest.raises(MachineError, match=r"no wheel for Python 3\.12\.1 .*\. Use another\.$"):
        platform.choose([pin(NEW_GLIBC)], "Use another.")


@pytest.mark.parametrize(
    ("platform", "filenames", "said"),
    [
        (("aarch64", "2.36"), [OLD_GLIBC], "for aarch64 processors.* a machine with x86_64"),
        (("x86_64", "2.28"), [NEW_GLIBC], "with glibc 2.28.* a recent glibc"),
        (("x86_64", ""), [NEW_GLIBC], "other than glibc"),
        (("x86_64", "2.36"), [], "Require another release"),
    ],
)
def test_another_python_is_not_advised_where_it_would_not_help(platform, filenames, said):
    with pytest.raises(MachineError, match=said) as raised:
        PythonPlatform("3.11.7", *platform).choose([pin(*filenames)], "Use another Python.")
    assert "another Python" not in str(raised.value)


@pytest.mark.parametrize("damage", [cut_short, overwrite_middle])
def test_a_damaged_wheel_is_not_cached(tmp_path, damage):
    wheel = cache_tiny_wheel(tmp_path)
    assert wheel.is_cached()
    damage(wheel.path)
    assert not wheel.is_cached()


@pytest.mark.slow
def test_a_wheel_that_is_cut_short_is_downloaded_again(tmp_path, monkeypatch, use_cache_folder):
    use_cache_folder(tmp_path / "cache")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    wheel = cache_tiny_wheel(tmp_path)
    cut_short(wheel.path)
    download([wheel], PythonPlatform("3.11.7", "x86_64", "2.36"), print)
    assert wheel.path.read_bytes() == (tmp_path / wheel.filename).read_bytes()
