import pytest

from swe_tasks.errors import MachineError
from swe_tasks.runners.wheels import PythonPlatform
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
