import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import MANIFEST, cli, write_files
from support.fleet import findings, write_fleet
from swe_tasks.pipeline.scheduling.shards import TaskCost, assign_shards, estimate_costs, total


def costs(*groups):
    return [
        TaskCost(Path(f"task-{group}-{number}"), (str(group),), seconds)
        for group, times in enumerate(groups)
        for number, seconds in enumerate(times)
    ]


def bare_task(folder, seconds=None):
    evidence = {"id": folder.name, "verdict": "valid", "digest": "", "seconds": seconds}
    write_files(folder, {"task.toml": MANIFEST, "verified.json": seconds and json.dumps(evidence)})
    return folder


@given(st.lists(st.lists(st.floats(0.1, 1000), max_size=9), max_size=6), st.integers(1, 12))
def test_each_task_is_in_one_shard_whatever_the_order(groups, count):
    tasks = costs(*groups)
    shards = assign_shards(tasks, count)
    assert sorted(cost for shard in shards for cost in shard) == sorted(tasks)
    assert sum(map(bool, shards)) == min(count, len(tasks))
    assert assign_shards(random.Random(0).sample(tasks, len(tasks)), count) == shards


def test_a_runtime_stays_together():
    shards = assign_shards(costs([5, 5, 5, 5], [10, 4], [3, 3], [9]), 3)
    assert sum(len({cost.runtime for cost in shard}) for shard in shards) == 4
    assert sorted(map(total, shards)) == [14, 15, 20]


def test_a_runtime_that_is_the_work_of_several_shards_is_divided_by_time():
    shards = assign_shards(costs([60, 30, 30, *[5] * 12]), 3)
    assert [total(shard) for shard in shards] == [60, 60, 60]


def test_a_task_without_a_usable_time_counts_as_a_middling_one(tmp_path):
    times = [2, 4, 90, None, float("nan"), 1]
    folders = [bare_task(tmp_path / str(n), seconds) for n, seconds in enumerate(times)]
    write_files(folders[-1], {"verified.json": "<<<<<<<", "task.toml": "?"})
    assert [cost.seconds for cost in estimate_costs(folders)] == [2, 4, 90, 4, 4, 4]
    assert len({cost.seconds for cost in estimate_costs(folders, by_time=False)}) == 1


def test_a_matrix_has_no_more_jobs_than_actions_allows(tmp_path):
    for number in range(300):
        bare_task(tmp_path / "tasks" / str(number), 400)
    jobs = json.loads(cli("matrix", "--shards", 1000, cwd=tmp_path).stdout)["include"]
    assert [job["shard"] for job in jobs] == [f"{i}/256" for i in range(1, 257)]
    assert sorted(t for job in jobs for t in job["tasks"]) == sorted(
        f"tasks/{number}" for number in range(300)
    )


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "1/999"])
def test_a_wrong_shard_is_a_wrong_call(shard):
    done = cli("verify", "--shard", shard)
    assert (done.returncode, "such as 2/3" in done.stderr) == (2, True)


@pytest.mark.sandbox
def test_three_shards_merged_equal_one_run_and_a_missing_one_is_named(tmp_path):
    write_fleet(tmp_path / "tasks", 5)

    def verify(*more):
        return cli("verify", "--runner", "local", "--no-cache", "--json", *more, cwd=tmp_path)

    def merged(*numbers):
        files = (f"{number}.json" for number in numbers)
        return cli("report", *files, "--format", "json", "--out", "-", cwd=tmp_path)

    for job in json.loads(cli("matrix", "--shards", 3, cwd=tmp_path).stdout)["include"]:
        document = verify("--shard", job["shard"]).stdout
        (tmp_path / f"{job['shard'][0]}.json").write_text(document)
        assert [f"tasks/{id}" for id in findings(document)] == job["tasks"]
    whole = merged(1, 2, 3)
    assert (whole.returncode, findings(whole.stdout)) == (0, findings(verify().stdout))
    assert (
        "+        return 0"
        in json.loads(whole.stdout)["tasks"][0]["patches"]["solution/code.patch"]
    )

    part, lost = merged(3, 1), list(findings((tmp_path / "2.json").read_text()))
    assert (part.returncode, "Missing: shard 2/3" in part.stderr) == (3, True)
    assert json.loads(part.stdout)["missing"] == [{"shard": "2/3", "tasks": lost}]

    spare = verify("--shard", "9/9")
    assert (spare.returncode, findings(spare.stdout)) == (0, {})
