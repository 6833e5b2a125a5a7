"""Every private name of pytest that we use, its messages, and what its versions differ in.

Each task's lock freezes its own pytest, so all of this must work from pytest 3.0 on, for good. It
asks what pytest has, and not for its version, which a tree's own pytest may not know.
When a new pytest breaks the harness, look here first. One more thing rests on how pytest behaves:
configuration.py copies the search for the root folder.
"""

import inspect
import re
import sys
from pathlib import Path
from typing import Any, Callable, Dict, List, Optional

import pytest
from _pytest import hookspec, main, runner
from _pytest.assertion import rewrite
from _pytest.config import default_plugins

# They would take the canaries for the project's tests, and have done their work by then.
PLUGINS_UNFIT_FOR_CANARIES = ("unraisableexception", "threadexception")
_HAS_PATHLIB = "path" in inspect.signature(pytest.Module.__init__).parameters
_UNEXPECTED_PASS = re.compile(r"\[XPASS\(strict\)\]|(Failed: )?Unexpected success$")


def _rewriting() -> List[object]:
    """All that a plugin would replace, to rewrite assertions in another way."""
    rewriter = rewrite.AssertionRewriter
    return [rewrite.rewrite_asserts, rewriter, *vars(rewriter).values()]


_PLAIN_REWRITING = _rewriting()


def builtin_plugin_modules() -> List[str]:
    """The modules that pytest imports each time that it starts."""
    return [f"_pytest.{name}" for name in (*default_plugins, "_argcomplete")]


def drop_fixtures(item: pytest.Function) -> None:
    """Have `item` run without any fixture, even an automatic one."""
    item.fixturenames.clear()


def says_not_found(message: str) -> bool:
    """Whether a failure to collect is pytest's complaint about an id that doesn't exist."""
    return "not found: " in message


def is_unexpected_pass(report: "pytest.TestReport") -> bool:
    """Whether a failed report is for a test that passed, though it was strictly meant to fail."""
    return bool(_UNEXPECTED_PASS.match(str(report.longrepr)))


def root_options(root: Path) -> List[str]:
    """The arguments that make `root` the root folder, as far as this pytest has any."""
    options = [f"--confcutdir={root}"]
    if "--rootdir" in main.pytest_addoption.__code__.co_consts:
        options.append(f"--rootdir={root}")
    return options


def collect(session: pytest.Session, arguments: List[str]) -> None:
    """Collect `arguments` afresh. Up to 7, pytest would leave out the files that it has seen."""
    getattr(session.config.pluginmanager, "_duplicatepaths", set()).clear()
    session.perform_collect(arguments)


def wrap_rewriting(around: Callable[[Path, Any, Callable[[], Any]], object]) -> None:
    """Have pytest get a file's code from `around(file, config, rewrite)`.

    It is not asked while pytest keeps its own cache, or once a plugin has changed the rewriting.
    """
    real_rewrite: Any = vars(rewrite).get("_rewrite_test")

    def rewrite_test(*arguments: Any) -> Any:
        if not sys.dont_write_bytecode or _rewriting() != _PLAIN_REWRITING:
            return real_rewrite(*arguments)
        file, config = arguments[::-1] if hasattr(arguments[0], "getini") else arguments
        # The first of the pair is only for pytest's cache.
        return None, around(Path(str(file)), config, lambda: real_rewrite(*arguments)[1])

    if real_rewrite and len(inspect.signature(real_rewrite).parameters) == 2:
        vars(rewrite)["_rewrite_test"] = rewrite_test


def reports_passed_asserts(config: Any) -> bool:
    """Whether rewritten code is to call the hook for an assertion that passes."""
    try:
        return bool(config.getini("enable_assertion_pass_hook"))
    except ValueError:  # before pytest 5
        return False


def empty_report(collector: pytest.Collector) -> "pytest.CollectReport":
    """The report of a collector that has found nothing."""
    report: pytest.CollectReport = vars(runner)["CollectReport"](
        collector.nodeid, "passed", None, []
    )
    return report


def stop_reason(session: pytest.Session) -> str:
    """Why a hook has asked the session to fail or to stop, or ""."""
    return str(getattr(session, "shouldfail", "") or session.shouldstop or "")


def path_of(node: Any) -> Path:
    """The file or folder of a collector or an item."""
    return Path(str(node.path if _HAS_PATHLIB else node.fspath))


def is_package(collector: pytest.Collector) -> bool:
    return isinstance(collector, getattr(pytest, "Package", ()))


def without_instances(node_id: str) -> str:
    """An id without the `()` that pytest 3 puts after a class's name."""
    name, bracket, parameters = node_id.partition("[")
    return name.replace("::()", "") + bracket + parameters


def function(module: pytest.Module, name: str) -> pytest.Function:
    """The item for a function of `module`."""
    item: pytest.Function = _node(pytest.Function, module, name=name)
    return item


def imported_module(parent: Any, file: Path, module: object, **options: str) -> pytest.Module:
    """A collector for `module`, which is not imported again."""
    if _HAS_PATHLIB:
        place: Dict[str, object] = {"path": file}
    else:
        place = {"fspath": type(parent.fspath)(str(file))}
    if "nodeid" not in inspect.signature(pytest.Item).parameters:
        options.pop("nodeid", None)
    collector: _ImportedModule = _node(_ImportedModule, parent, **place, **options)
    collector.imported = module
    return collector


def collecting_as_imported(file: Path, module: object) -> object:
    """A plugin that has pytest take `module` for `file`."""

    def collector_for(place: object, parent: pytest.Collector) -> Optional[pytest.Module]:
        return imported_module(parent, file, module) if str(place) == str(file) else None

    class WithPathlib:
        def pytest_pycollect_makemodule(self, module_path: Path, parent: Any) -> object:
            return collector_for(module_path, parent)

    class WithoutPathlib:
        def pytest_pycollect_makemodule(self, path: object, parent: Any) -> object:
            return collector_for(path, parent)

    hook = inspect.signature(hookspec.pytest_pycollect_makemodule)
    return WithPathlib() if "module_path" in hook.parameters else WithoutPathlib()


def _node(kind: Any, parent: pytest.Collector, **options: object) -> Any:
    if hasattr(kind, "from_parent"):
        return kind.from_parent(parent, **options)
    return kind(parent=parent, **options)


class _ImportedModule(pytest.Module):
    imported: object  # set by whoever makes it

    def _getobj(self) -> object:
        return self.imported
