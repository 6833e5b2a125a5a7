"""Which sandbox a job gets, and when each one ends. No harness runs here."""

import logging
from dataclasses import dataclass, field

import pytest

from support import eventually
from swe_tasks.errors import MachineError
from swe_tasks.runners.environment import Environment
from swe_tasks.runners.pool import SandboxPool
from swe_tasks.runners.sandbox import JobRequest

ONE, OTHER = Environment("one", ()), Environment("other", ())


@dataclass
class PoolJob:
    """As much of a job as the pool reads, and what happens while it runs."""

    repeats: list = field(default_factory=lambda: [0])
    phase: str = "fixed"
    base: dict = field(default_factory=dict)
    snapshot_is_runtime_wheel: bool = False
    unpatched_wheel: bool = False
    copy_site_packages: bool = False
    origin: str = ""
    changes: dict = field(default_factory=dict)
    warms_up: bool = False
    meanwhile: object = None


class CountingSandbox:
    """Counts how often it is closed, and gives itself as each job's report."""

    def __init__(self, environment):
        self.alive = True
        self.closed = 0
        self.jobs = []

    def run(self, request):
        self.jobs.append(request.job)
        if request.job.meanwhile:
            request.job.meanwhile(self)
        return self

    def is_alive(self):
        return self.alive

    def close(self):
        self.closed += 1


@pytest.fixture
def pool():
    return SandboxPool(CountingSandbox)


def run(pool, environment=ONE, fresh=False, **job):
    """Run a job, and return the sandbox that it got."""
    request = JobRequest(PoolJob(**job), None, print, "acme__stats-1")
    return pool.run(environment, request, fresh=fresh)


def two_idle(pool, first, second):
    """Two idle sandboxes, whose last jobs had these options. The second was used last."""
    inner = []
    outer = run(pool, meanwhile=lambda _: inner.append(run(pool, **first)), **second)
    assert inner[0] is not outer
    return inner[0], outer


def test_a_sandbox_is_reused_only_in_its_own_environment(pool):
    first = run(pool)
    assert run(pool, OTHER) is not first
    assert run(pool, Environment("one", (), "cuda")) is not first
    assert run(pool) is first
    assert first.closed == 0


@pytest.mark.parametrize("options", [{"fresh": True}, {"copy_site_packages": True}])
def test_a_private_job_shares_its_sandbox_with_no_other(pool, options):
    shared = run(pool)
    private = run(pool, **options)
    assert private is not shared
    eventually(lambda: private.closed == 1)
    assert run(pool) is shared


def test_a_job_gets_the_sandbox_that_has_its_hash_seed_or_else_the_last_used(pool):
    first, second = two_idle(pool, {"repeats": [0]}, {"repeats": [1]})
    assert run(pool, repeats=[2]) is second
    assert run(pool, repeats=[0]) is first


def test_a_job_on_the_plain_wheel_gets_the_sandbox_that_has_it_loaded(pool):
    loaded, _ = two_idle(pool, {"unpatched_wheel": True}, {})
    base = {"phase": "base", "snapshot_is_runtime_wheel": True}
    assert pool.reuse_score(ONE, PoolJob(**base)) > pool.reuse_score(ONE, PoolJob()) > 0
    assert pool.reuse_score(OTHER, PoolJob(**base)) == 0
    assert run(pool, **base) is loaded


def test_a_job_gets_the_sandbox_that_has_written_its_origin(pool):
    first, _ = two_idle(pool, {"origin": "a.zip"}, {"origin": "b.zip"})
    assert run(pool, origin="a.zip") is first


def test_a_sandbox_that_has_died_is_passed_over(pool):
    living, dead = two_idle(pool, {}, {})
    dead.alive = False
    assert run(pool) is living
    assert dead.closed == 1


@pytest.mark.parametrize("error", [MachineError("lost"), KeyboardInterrupt()])
def test_a_sandbox_ends_when_a_job_raises_in_it(pool, error):
    def fail(sandbox):
        raise error

    broken = run(pool)
    with pytest.raises(type(error)):
        run(pool, meanwhile=fail)
    assert broken.closed == 1
    assert run(pool) is not broken


def test_the_sandbox_that_has_waited_longest_makes_room(pool):
    pool.max_idle = 2
    sandboxes = [run(pool, Environment(key, ())) for key in "abc"]
    eventually(lambda: [sandbox.closed for sandbox in sandboxes] == [1, 0, 0])


def test_one_environments_idle_sandboxes_can_be_ended(pool):
    sandboxes = [*two_idle(pool, {}, {}), run(pool, OTHER)]
    pool.end_idle(ONE)
    assert [sandbox.closed for sandbox in sandboxes] == [1, 1, 0]


def test_closing_ends_idle_and_busy_sandboxes_once_and_starts_no_more(pool):
    idle = run(pool, OTHER)
    busy = run(pool, meanwhile=lambda _: pool.close())
    pool.close()
    assert (idle.closed, busy.closed) == (1, 1)
    for environment in (ONE, OTHER):
        with pytest.raises(MachineError, match="interrupted"):
            run(pool, environment)


def test_a_sandbox_that_starts_while_the_pool_closes_is_ended():
    late = CountingSandbox(ONE)

    def start(environment):
        pool.close()
        return late

    pool = SandboxPool(start)
    with pytest.raises(MachineError, match="interrupted"):
        run(pool)
    assert late.closed == 1


def test_the_log_follows_each_sandbox_and_job(pool, caplog):
    with caplog.at_level(logging.INFO, "swe_tasks"):
        run(pool)
        run(pool)
        pool.close()
    for words in ("started a sandbox", "reusing the sandbox", "ended the sandbox"):
        assert caplog.text.count(words) == 1
    assert caplog.text.count("the fixed job of acme__stats-1 (repeats [0]) took") == 2


@pytest.fixture
def started():
    return []


@pytest.fixture
def pool_with_spares(started):
    def start(environment):
        started.append(CountingSandbox(environment))
        return started[-1]

    pool = SandboxPool(start)
    pool.wants_spare = lambda: True
    return pool


def test_a_spare_has_seen_no_patch_and_serves_one_fresh_job(pool_with_spares, started):
    used = [run(pool_with_spares, fresh=True, changes={"a.py": number}) for number in range(3)]
    pool_with_spares.close()
    assert len(set(used)) == 3
    for number in (1, 2):
        warm_up, job = used[number].jobs
        assert (warm_up.warms_up, warm_up.changes, warm_up.repeats) == (True, {}, [])
        assert job.changes == {"a.py": number}
    assert {sandbox.closed for sandbox in started} == {1}


@pytest.mark.parametrize("options", [{"environment": OTHER}, {"copy_site_packages": True}])
def test_a_spare_is_kept_from_a_job_that_it_does_not_suit(pool_with_spares, options):
    run(pool_with_spares, fresh=True)
    assert len(run(pool_with_spares, fresh=True, **options).jobs) == 1


@pytest.mark.parametrize("fault", ["dies", "raises"])
def test_a_broken_spare_is_passed_over(pool_with_spares, fault):
    def break_spare(sandbox):
        if sandbox.jobs[-1].warms_up:
            sandbox.alive = False
            if fault == "raises":
                raise MachineError("lost")

    run(pool_with_spares, fresh=True, meanwhile=break_spare)
    assert run(pool_with_spares, fresh=True).alive
