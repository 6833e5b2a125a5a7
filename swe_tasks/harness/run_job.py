"""Do one job: build the phase, run its repeats, and get second opinions."""

from __future__ import annotations

import time
from functools import lru_cache, partial
from pathlib import Path
from zipfile import ZipFile

from .builds.install.backend import Backend
from .builds.loader import create_build
from .builds.protocol import BuildContext
from .contract.files import File
from .contract.job import Job
from .contract.paths import SCRIPT
from .contract.report import JobFailedError, JobReport, RepeatResult
from .portable.invocation import Invocation
from .supervise.record import RunStoppedError
from .supervise.sandbox_state import SandboxState
from .supervise.second_opinion import SecondOpinion
from .supervise.shell_script import SCRIPT_STOPPED, run_script, without_last_status
from .supervise.supervisor import Supervisor
from .system.processes import is_machine_crowded
from .system.store import Store
from .workspace.folders import TREE
from .workspace.preloading import Preloading
from .workspace.sources import Sources


def run_job(job: Job, sandbox: SandboxState) -> JobReport:
    """Do `job`. A fault of the task or the patch is in the report, and any other is raised."""
    sandbox.network.set_up(job.network)
    phase = JobPhase(job, sandbox)
    sandbox.limits.start(job.phase)
    sandbox.clock.start_job(job.limits)
    try:
        if job.warms_up:
            phase.warm_up()
        elif job.question:
            phase.ask_backend()
        else:
            phase.prepare()
        for repeat in job.repeats:
            phase.run_repeat(repeat)
        if job.packs_rewound:
            phase.report.rewound_library = phase.build.pack_rewound()
    except JobFailedError as failure:
        phase.report.build_log += f"{sandbox.output.take_log()}{failure.log}"
        phase.report.failure = (failure.code, str(failure))
        limit = sandbox.limits.limit_met(phase.report.build_log)
        if limit and failure.code == "build-failed":
            phase.report.failure = ("machine-limit", f"The build {limit}")
    finally:
        sandbox.interpreters.end_strays()
    phase.report.was_crowded = is_machine_crowded()
    if phase.report.met_a_limit:
        sandbox.workspace.reset({})  # whatever has filled the disk is in other jobs' way
    return phase.report


class JobPhase:
    """A job's phase in a sandbox: its files, its build, and the report so far."""

    def __init__(self, job: Job, sandbox: SandboxState) -> None:
        self._job = job
        self._sandbox = sandbox
        self._workspace = sandbox.workspace
        self.sources = Sources(job, self._workspace.installed, _origin(job, sandbox.store))
        self._context = BuildContext(
            sources=self.sources,
            workspace=self._workspace,
            store=sandbox.store,
            output=sandbox.output,
            clock=sandbox.clock,
            end_strays=sandbox.interpreters.end_strays,
            cut_off=sandbox.network.enter,
        )
        self.build = create_build(self._context)
        self.report = JobReport(
            dropped=sorted(job.changes.keys() - self.sources.changes.keys()),
            unmerged=self.build.unmerged(),
        )
        self._unbuilt_spec = self._workspace.tree_spec(self.sources)
        # Scripts find the root through their own path, so ours goes into the tree. If the tree has
        # a file of its own there, ours goes beside the tree.
        in_tree = f"{TREE}/{SCRIPT}"
        self._script_path = SCRIPT if in_tree in self._unbuilt_spec else in_tree
        if job.script is not None:
            self._unbuilt_spec[self._script_path] = File.of(without_last_status(job.script))
        self.spec = self._unbuilt_spec

    def warm_up(self) -> None:
        """Write the tree, and start the interpreters that a first repeat is likely to need.

        No code of the snapshot runs. The interpreters go on loading after this has returned.
        """
        job = self._job
        self.build.warm_up()
        self._workspace.reset(self.spec)
        invocation = Invocation(
            args=[],
            cwd=str(self._workspace.tree),
            env=self._workspace.environment(self.sources, repeat=1),
            uses_pytest=job.script is None or "pytest" in job.script,
        )
        pool = self._sandbox.interpreters
        if self.sources.holds_pytest([]):
            pool.bare(invocation)
        elif job.project.preload:
            pool.warm(invocation, job.project, with_library=True)
            if job.traits.compiles:  # a patch's own library has to be loaded first
                pool.warm(invocation, job.project, with_library=False)
        else:
            pool.cold(invocation)

    def ask_backend(self) -> None:
        """Put the job's question to the tree's build backend."""
        self.report.answer = Backend(self._context, self._unbuilt_spec).answer()
        self.report.build_log += self._sandbox.output.take_log()

    def prepare(self) -> None:
        """Run the build, after which `spec` is what each repeat starts from."""
        started = time.monotonic()
        clock = self._sandbox.clock
        clock.start_build()
        try:
            self.spec = self.build.prepare(self._unbuilt_spec)
        except (JobFailedError, OSError):
            if not clock.has_run_out:
                raise
            self.report.ran_out_of_time = True
            raise JobFailedError("time-limit", f"It was being built. {clock.describe()}") from None
        finally:
            # After a failure too, as a file that was left out may be its cause.
            self.report.not_built = self.build.not_built()
        self.report.may_widen = self.build.may_widen()
        self.report.entered = self.build.entered()
        self.report.build_log += self._sandbox.output.take_log()
        self.report.build_seconds += time.monotonic() - started

    def run_repeat(self, repeat: int) -> None:
        """Run the tests once, and add the result to the report.

        A run that has entered code which the build left out does not count, and is made again.
        """
        result = self._run_once(repeat)
        while self.build.widen():
            self.prepare()
            if self._job.phase == "base":  # a model's patch has no say in how others are built
                self.build.remember_width()
            result = self._run_once(repeat)
        self.report.runs.append(result)

    def _run_once(self, repeat: int) -> RepeatResult:
        started = time.monotonic()
        preloading = Preloading.of(self.spec, self.build.early_library())
        supervisor = Supervisor(self._sandbox, self.sources, preloading)
        result = supervisor.record.result
        self._sandbox.clock.start_tests()
        self._run_tests(supervisor, repeat)
        self.report.ran_out_of_time = bool(result.timeouts) and self._sandbox.clock.has_run_out
        result.log = self._sandbox.output.take_log()
        self.report.grafted = self.build.what_ran()

        opinion = SecondOpinion(supervisor, partial(self._run_tests, repeat=repeat))
        if not result.was_stopped:
            result.log += opinion.rerun_without_crashes()
        supervisor.record.finalize()
        if self._job.phase == "base" and repeat == 1 and not self._job.unpatched_wheel:
            result.order_dependent = opinion.find_order_dependent()
            self._sandbox.output.take_log()  # what the check has printed is not kept
        self.report.test_seconds += time.monotonic() - started
        return result

    def _run_tests(self, supervisor: Supervisor, repeat: int) -> None:
        """Hand the job's script or test files to `supervisor`, in a fresh workspace."""
        self._sandbox.interpreters.end_strays()
        self._workspace.reset(self.spec)
        try:
            self._make_calls(supervisor, repeat)
        except RunStoppedError:
            supervisor.record.result.was_stopped = True

    def _make_calls(self, supervisor: Supervisor, repeat: int) -> None:
        environment = self._workspace.environment(self.sources, repeat)
        if self._job.script is None:
            tree = str(self._workspace.tree)
            files = [f"./{file}" for file in self._job.test_files if supervisor.is_selected(file)]
            if files:
                supervisor.run_invocation(Invocation(files, tree, environment, [tree]))
            return
        failure = run_script(
            self._workspace.root / self._script_path,
            self._sandbox,
            environment,
            self._job.timeout,
            supervisor.run_invocation,
        )
        if failure:
            self._sandbox.limits.check(SCRIPT, failure)
        if failure.startswith(SCRIPT_STOPPED):
            supervisor.record.result.timeouts.append(SCRIPT)
        supervisor.record.result.script_failure = failure


def _origin(job: Job, store: Store) -> ZipFile | None:
    """The archive of the snapshot's origin, if the job's tree is made from one."""
    if not job.origin:
        return None
    archive = store.get(job.origin)
    if not archive:
        raise FileNotFoundError(f"the snapshot's archive {job.origin} is missing")
    return _open_archive(archive)


@lru_cache(maxsize=2)
def _open_archive(path: Path) -> ZipFile:
    """Open an archive once, so that `TreeSync` knows its files again in the next job."""
    return ZipFile(path)
