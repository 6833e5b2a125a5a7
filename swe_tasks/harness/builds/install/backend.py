"""Run the hooks of the build backend of the workspace's tree."""

from __future__ import annotations

import hashlib
import json
import subprocess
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

_CALL_HOOK = Path(__file__).with_name("call_hook.py")
_COMMIT = "commit refs/heads/main\ncommitter swe-tasks <> 1600000000 +0000\ndata 0\n"
_GIT_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "swe-tasks"), ("EMAIL", ""), ("DATE", "1600000000 +0000"))
}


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
        self._make_history()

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
        finished = output.wait_for(process, self._job.traits.budget_seconds)
        self._context.end_strays()
        ending = workspace.shorten(output.close_section(f"{system.backend}: {hook}"))
        if not finished or not answer.exists():
            how = describe_exit(process.returncode) if finished else "ran out of time"
            message = f"The project's build {how} in the {self._job.phase} phase:\n{ending}"
            raise JobFailedError("build-failed", message)
        return Returned(**json.loads(answer.read_text()))

    def _make_history(self) -> None:
        """Give the tree the git history from which backends take a version and a list of files."""
        remove_tree(self._tree / ".git")
        job = self._job
        if not job.tag and (self._tree / "PKG-INFO").exists():
            return  # a source distribution, which states both
        self._git("init", "--template=", "--initial-branch=main")
        self._git("-c", "core.looseCompression=0", "add", "--all", "--force")
        self._git("commit", "--message=Snapshot", "--allow-empty")
        if job.tag:
            self._git("tag", "--annotate", "--message=Release", "--", job.tag)
        if job.commits_since_tag:
            later = f"{_COMMIT}from refs/heads/main^0\n" + _COMMIT * (job.commits_since_tag - 1)
            self._git("fast-import", stdin=later)

    def _git(self, *arguments: str, stdin: str = "") -> None:
        done = subprocess.run(
            ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *arguments],
            cwd=self._tree,
            env={**self._environment, **_GIT_IDENTITY},
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            message = f"git could not make a history for the build: {done.stderr.strip()}"
            raise JobFailedError("build-failed", message)
