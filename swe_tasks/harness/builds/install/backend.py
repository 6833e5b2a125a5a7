"""Run the hooks of the build backend of the workspace's tree."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from ...contract.backend import BackendAnswer, build_system
from ...contract.removal import remove_tree
from ...contract.report import JobFailedError
from ...system.processes import describe_exit
from ...workspace.folders import TMP
from ...workspace.tree_sync import TreeSpec
from ..protocol import BuildContext
from .history import make_history

_CALL_HOOK = Path(__file__).with_name("call_hook.py")


class Returned(NamedTuple):
    """What call_hook.py writes."""

    value: Any
    tests_require: list[str]
    imported: list[str]  # the paths of the modules that the hook has loaded


class Backend:
    """The backend of the tree that `spec` describes. Making one resets the workspace."""

    def __init__(self, context: BuildContext, spec: TreeSpec) -> None:
        self._context = context
        self._job = context.sources.job
        self._tree = context.workspace.tree
        self._products = context.workspace.root / TMP / "products"
        context.workspace.reset(spec)
        self._products.mkdir()
        self._environment = context.workspace.environment(context.sources, repeat=0)
        del self._environment["PYTHONPATH"]  # the tree must not hide the backend's own modules
        remove_tree(self._tree / ".git")
        # Backends ask git for the version and the files. A source distribution states both.
        if self._job.tag or not (self._tree / "PKG-INFO").exists():
            make_history(self._tree, self._job, self._environment)

    def build_wheel(self) -> tuple[Path, set[str]]:
        """The wheel, and the tree's modules that building it has run."""
        returned = self._call("build_wheel", str(self._products))
        paths = [Path(path) for path in returned.imported]
        in_tree = [path for path in paths if path.is_relative_to(self._tree)]
        imported = {path.relative_to(self._tree).as_posix() for path in in_tree}
        return self._products / str(returned.value), imported

    def answer(self) -> BackendAnswer:
        """Answer the job's question."""
        if self._job.question == "wheel":
            wheel, _ = self.build_wheel()
            name = f"{hashlib.sha256(wheel.read_bytes()).hexdigest()}.whl"
            self._context.store.put(name, wheel)
            return BackendAnswer(wheel=wheel.name, stored_as=name)
        returned = self._call("get_requires_for_build_wheel")
        answer = BackendAnswer([str(text) for text in returned.value or []])
        answer.tests_require = returned.tests_require
        try:
            answer.metadata = self._metadata()
        except JobFailedError as failure:  # it may be for want of `requires`
            answer.failure = str(failure)
        return answer

    def _metadata(self) -> str:
        folder = self._call("prepare_metadata_for_build_wheel", str(self._products)).value
        if folder:
            return Path(self._products, folder, "METADATA").read_text("utf-8", "replace")
        with ZipFile(self.build_wheel()[0]) as wheel:  # that hook is optional
            names = [name for name in wheel.namelist() if name.endswith(".dist-info/METADATA")]
            return wheel.read(min(names, key=len)).decode(errors="replace")

    def _call(self, hook: str, *arguments: str) -> Returned:
        workspace = self._context.workspace
        output = self._context.output
        pyproject = self._tree / "pyproject.toml"
        system = build_system(
            pyproject.read_bytes() if pyproject.is_file() else b"",
            has_setup_py=(self._tree / "setup.py").exists(),
        )
        answer = self._products / f"{hook}.json"
        request = {
            "backend": system.backend,
            "backend_path": system.backend_path,
            "import_roots": workspace.import_roots(self._context.sources),
            "hook": hook,
            "arguments": arguments,
            "answer": str(answer),
        }
        command = [str(workspace.python), str(_CALL_HOOK), json.dumps(request)]
        # What a build downloads would be pinned by nothing.
        process = output.start(command, self._tree, self._environment, self._context.cut_off)
        seconds = self._context.clock.left(self._job.traits.budget_seconds)
        finished = output.wait_for(process, seconds)
        self._context.end_strays()
        ending = workspace.shorten(output.close_section(f"{system.backend}: {hook}"))
        if not finished or not answer.exists():
            how = describe_exit(process.returncode) if finished else "ran out of time"
            message = f"The project's build {how} in the {self._job.phase} phase:\n{ending}"
            raise JobFailedError("build-failed", message)
        return Returned(**json.loads(answer.read_text()))
