"""Choose the Python of a commit's day."""

from datetime import date, timedelta

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from swe_tasks.task.manifest import OLDEST_PYTHON

from .declared import Declarations

EARLIEST_DAY = date(2017, 1, 1)  # older packages were not made for our oldest Python

_SETTLING_IN = timedelta(days=180)  # until a new Python's libraries have caught up with it
_MAX_LAG = 2  # classifiers that are further behind their day have been forgotten


def first_released(minor: int) -> date:
    """About when Python 3.`minor` came out. Since 3.8 that is each October."""
    if minor == 6:
        return date(2016, 12, 23)
    if minor == 7:
        return date(2018, 6, 27)
    return date(2011 + minor, 10, 15)


def allowed_pythons(declared: Declarations) -> list[int]:
    """The second number of each Python that the project allows and that can be had, in order."""
    released = [minor for minor in range(OLDEST_PYTHON, 99) if first_released(minor) < date.today()]
    try:
        wanted = SpecifierSet(declared.python)
    except InvalidSpecifier:
        return released
    allowed = [minor for minor in released if f"3.{minor}.99" in wanted or f"3.{minor}" in wanted]
    return allowed or released


def python_of_day(declared: Declarations, day: date) -> int:
    """The newest Python that had settled in by `day`, as far as the project supports it."""
    minor = OLDEST_PYTHON
    while first_released(minor + 1) + _SETTLING_IN <= day:
        minor += 1
    if declared.newest_python:
        minor = max(min(minor, declared.newest_python), minor - _MAX_LAG)
    return nearest_allowed(declared, minor)


def nearest_allowed(declared: Declarations, minor: int) -> int:
    return min(allowed_pythons(declared), key=lambda allowed: abs(allowed - minor))
