"""Do one job: build the phase, run its repeats, and confirm the base's failures."""

from __future__ import annotations

import time
from functools import lru_cache
from pathlib import Path
from zipfile import ZipFile

from .alone import AloneSupervisor
from .commands import Command
from .graft import Graft
from .job import File, Job
from .limits import BUILD_SECONDS
from .mirror import State, lay
from .processes import describe_exit
from .protect import is_protected, steers_tests
from .records import RefusedError, Report
from .script import SCRIPT, run_script, without_last_status
from .sources import Sources
from .supervisor import Context, Supervisor


def run_job(job: Job, context: Context) -> Report:
    phase = _Phase(job, context)
    try:
        phase.build()
        for repeat in job.repeats:
            phase.test(repeat)
    except RefusedError as refusal:
        context.check_disk()
        phase.report.refusal = (refusal.code, str(refusal))
        phase.report.build_log += f"{context.output.take_log()}{refusal.log}"
    finally:
        context.interpreters.end_strays()
    return phase.report


def build_job(job: Job, context: Context) -> tuple[Sources, Graft | None, Report]:
    """Leave the phase built in the workspace, for a caller that runs its own command there."""
    phase = _Phase(job, context)
    phase.build()
    context.workspace.reset(phase.state)
    return phase.sources, phase.graft, phase.report


@lru_cache(maxsize=2)
def _open_archive(path: Path) -> ZipFile:
    return ZipFile(path)


class _Phase:
    def __init__(self, job: Job, context: Context) -> None:
        self.job = job
        self.context = context
        self.workspace = context.workspace
        archive = context.store.get(job.origin) if job.origin else None
        if job.origin and not archive:
            raise FileNotFoundError(f"the snapshot's archive {job.origin} is missing")
        self.sources = Sources(
            job, self.workspace.installed, _open_archive(archive) if archive else None
        )
        self.report = Report(dropped=sorted(job.changes.keys() - self.sources.changes.keys()))
        self.state = self.workspace.describe(self.sources)
        self.report.unmerged = self.sources.unmerged
        self.graft: Graft | None = None
        # Scripts find the root through their own path, so it goes where they expect to be.
        self.script = SCRIPT if f"tree/{SCRIPT}" in self.state else f"tree/{SCRIPT}"
        if job.script is not None:
            self.state[self.script] = File.of(without_last_status(job.script))

    def build(self) -> None:
        started, job = time.monotonic(), self.job
        unbuilt = sorted(filter(self.sources.needs_building, self.sources.changes))
        if job.build == "graft" and not job.bare:
            # All that is known should the graft not compile.
            self.report.not_built = [path for path in unbuilt if not path.endswith((".cc", ".h"))]
            self.graft = Graft(self.sources, self.context.store, self.workspace.folder)
            self.state.update(self.graft.install())
            unbuilt = [path for path in unbuilt if path not in self.graft.users]
        self.report.not_built = [] if job.build == "command" else unbuilt
        if job.build == "command":
            self._run_build_command()
        self.report.build_seconds = time.monotonic() - started

    def _run_build_command(self) -> None:
        output = self.context.output
        self.context.store.say("building")
        self.workspace.reset(self.state)
        env = self.workspace.variables(self.sources, 0)
        shell = output.start(["bash", "-c", self.job.command], self.workspace.tree, env)
        finished = output.wait_for(shell, BUILD_SECONDS)
        self.context.interpreters.end_strays()
        ending = output.close_section(self.job.command)
        if not finished or shell.returncode:
            how = describe_exit(shell.returncode) if finished else "ran out of time"
            message = f"`{self.job.command}` {how} in the {self.job.phase} phase:\n{ending}"
            raise RefusedError("build-failed", message)
        self.report.build_log = output.take_log()
        built = self.workspace.mirror.capture(self.state, self.workspace.folder / "built")
        self.state = self._with_tests_restored(built)

    def _with_tests_restored(self, built: State) -> State:
        """A patch can change the build's own rules, so the build has no say over the tests either.

        It may add files among them, such as a compiled helper, and renew one that the snapshot has.
        """
        sources = {path.rpartition("/")[0] for path in self.state}
        state = {
            path: entry
            for path, entry in built.items()
            if not (path.startswith("tree/") and steers_tests(path, sources))
        }
        for path, entry in self.state.items():
            if path.startswith("tree/") and state.get(path) != entry:
                name = path[len("tree/") :]
                is_renewed = path in state and self._is_old_output(name)
                if is_protected(name, self.job.protected) and not is_renewed:
                    lay(state, path, entry)
        return state

    def _is_old_output(self, path: str) -> bool:
        file = self.job.tests.get(path) or self.sources.snapshot(path)
        return bool(file and file.data.startswith((b"\x7fELF", b"!<arch>\n")))

    def test(self, repeat: int) -> None:
        started = time.monotonic()
        supervisor = Supervisor(self.context, self.sources, self.state)
        run = supervisor.run
        self._run_tests(supervisor, repeat)
        supervisor.settle()
        run.log = self.context.output.take_log()
        if self.graft:
            self.report.grafted = self.graft.what_ran()
        if self.job.phase == "base" and repeat == 1 and not self.job.bare:
            run.not_failing_alone = self._not_failing_alone(supervisor, repeat)
            self.context.output.take_log()
        self.report.runs.append(run)
        self.report.test_seconds += time.monotonic() - started

    def _run_tests(self, supervisor: Supervisor, repeat: int) -> None:
        self.context.interpreters.end_strays()
        self.workspace.reset(self.state)
        tree, run = self.workspace.tree, supervisor.run
        env = self.workspace.variables(self.sources, repeat)
        if self.job.script is None:
            for file in filter(supervisor.wants, self.job.test_files):
                supervisor.take(Command([f"./{file}"], str(tree), env, [str(tree)]))
        else:
            script, output = self.workspace.root / self.script, self.context.output
            run.script_failure = run_script(
                script, self.workspace, output, env, self.job.timeout, supervisor.take
            )

    def _not_failing_alone(self, together: Supervisor, repeat: int) -> list[str]:
        alone = AloneSupervisor(self.context, self.sources, self.state, together)
        while alone.unconfirmed:
            self.context.store.say(f"confirming failures alone: {len(alone.unconfirmed)} left")
            alone.start_pass()
            self._run_tests(alone, repeat)
            if not alone.spoiled:
                break
        return sorted(alone.unconfirmed)
