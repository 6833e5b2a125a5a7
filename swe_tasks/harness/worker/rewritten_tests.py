"""Keep the code of test files whose assertions pytest has rewritten, for the sandbox's later runs.

Rewriting often takes longer than the tests. pytest's own cache lies in the tree, which is put back
for each run, and goes by a file's size and time, which a patch may leave as they were.
"""

import contextlib
import hashlib
import marshal
import os
import sys
import warnings
from pathlib import Path
from types import CodeType
from typing import Any, Callable, Optional

from . import pytest_compat


def keep_in(folder: Path) -> None:
    """Have this process take rewritten code from `folder`, and leave there what it rewrites."""

    def code_of(file: Path, config: Any, rewrite: Callable[[], Optional[CodeType]]) -> object:
        entry = folder / hashlib.sha256(os.fsencode(file)).hexdigest()
        key = _key(file, config)
        with contextlib.suppress(OSError, EOFError, ValueError, TypeError):
            kept_key, kept_code = marshal.loads(entry.read_bytes())
            if kept_key == key:
                return kept_code
        with warnings.catch_warnings(record=True) as caught:
            code = rewrite()
        for warning in caught:
            warnings.showwarning(
                warning.message, warning.category, warning.filename, warning.lineno
            )
        if code and not caught:  # or else later runs would lack the warnings
            with contextlib.suppress(OSError):
                folder.mkdir(exist_ok=True)
                entry.write_bytes(marshal.dumps((key, code)))
        return code

    pytest_compat.wrap_rewriting(code_of)


def _key(file: Path, config: Any) -> bytes:
    """A hash of all that a file's code depends on, in one sandbox."""
    settings = [sys.flags.optimize, warnings.filters, pytest_compat.reports_passed_asserts(config)]
    return hashlib.sha256(ascii(settings).encode() + file.read_bytes()).digest()
