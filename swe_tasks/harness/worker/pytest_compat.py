"""Every private name of pytest that the harness uses, and pytest's messages.

Each task's lock freezes its own pytest, so all of this must work from pytest 7.0 on, for good.
When a new pytest breaks the harness, look here first. Two more things rest on how pytest behaves:
plugin.py may call `perform_collect` twice, and configuration.py copies the search for the root
folder.
"""

from __future__ import annotations

import re

import pytest
from _pytest.config import default_plugins

# They would take the canaries for the project's tests, and have done their work by then.
PLUGINS_UNFIT_FOR_CANARIES = ("unraisableexception", "threadexception")
_UNEXPECTED_PASS = re.compile(r"\[XPASS\(strict\)\]|(Failed: )?Unexpected success$")


def builtin_plugin_modules() -> list[str]:
    """The modules that pytest imports each time that it starts."""
    return [f"_pytest.{name}" for name in (*default_plugins, "_argcomplete")]


def drop_fixtures(item: pytest.Function) -> None:
    """Have `item` run without any fixture, even an automatic one."""
    item.fixturenames.clear()


def says_not_found(message: str) -> bool:
    """Whether a failure to collect is pytest's complaint about an id that doesn't exist."""
    return "not found: " in message


def is_unexpected_pass(report: pytest.TestReport) -> bool:
    """Whether a failed report is for a test that passed, though it was strictly meant to fail."""
    return bool(_UNEXPECTED_PASS.match(str(report.longrepr)))


class ImportedModule(pytest.Module):
    """A test module that has been imported already."""

    imported: object  # set by whoever makes it

    def _getobj(self) -> object:
        return self.imported
