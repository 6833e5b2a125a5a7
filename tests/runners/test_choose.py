import json

import pytest

from support import cli
from swe_tasks.errors import MachineError, UsageError
from swe_tasks.runners.choose import choose_runner
from swe_tasks.runners.names import RUNNER_NAMES


def test_without_an_engine_auto_takes_the_local_runner_and_says_why():
    said = []
    assert choose_runner("auto", said.append).name == "local"
    [line] = said
    assert line.startswith("Using the local runner, as no Docker engine answers at unix://")
    assert line.endswith("/no-engine.")


def test_a_runner_that_is_asked_for_by_name_has_no_fallback():
    with pytest.raises(MachineError, match="Start Docker"):
        choose_runner("docker", print)


def test_an_unknown_name_gets_the_known_ones():
    with pytest.raises(UsageError, match=r"Use auto, local or docker\."):
        choose_runner("pool", print)


def test_the_doctor_checks_each_runner_and_one_is_enough():
    done = cli("doctor", "--json")
    works = {check["name"]: check["ok"] for check in json.loads(done.stdout)["checks"]}
    assert list(works)[: len(RUNNER_NAMES)] == [f"{name} runner" for name in RUNNER_NAMES]
    assert (done.returncode, works["local runner"], works["docker runner"]) == (0, True, False)
