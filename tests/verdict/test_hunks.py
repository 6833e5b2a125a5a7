import pytest

from swe_tasks.verdict.hunks import why_harmless


@pytest.mark.parametrize(
    ("path", "line", "is_harmless"),
    [
        ("stats/__init__.py", "from .core import median", False),
        ("stats/__init__.py", "from stats.core import middle as median", False),
        ("stats/__init__.py", "from . import plugins", False),
        ("stats/__init__.py", "import stats.plugins", False),
        ("__init__.py", "from .time import now", False),
        ("stats/api.py", "from .core import median as median", False),
        ("stats/api.py", "from .core import median", True),
        ("stats/__init__.py", "import os", True),
        ("stats/__init__.py", "from typing import Any", True),
        ("stats/__init__.py", "# A comment.", True),
    ],
)
def test_a_re_export_is_no_unused_import(path, line, is_harmless):
    without = b"from .core import mean\n"
    assert bool(why_harmless(path, without, without + line.encode())) == is_harmless
