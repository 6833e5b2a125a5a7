"""Every call that the release accepted is still accepted. Additions are welcome."""

import pytest

from support import cli

from .stored import lost, stored
from .surface import commands, describe, parser_for

RELEASED = stored("commands.json")


@pytest.mark.parametrize("command", RELEASED)
def test_a_command_keeps_its_arguments(command):
    released, today = RELEASED[command], describe(command)
    assert lost(released["flags"], today["flags"]) == []
    count = len(released["positionals"])
    assert today["positionals"][:count] == released["positionals"]
    assert set(today["positionals"][count:]) <= {"?", "*"}
    assert set(today["required"]) <= set(released["required"])
    for pair in set(today["exclusive"]) - set(released["exclusive"]):
        assert not set(pair.split()) <= set(released["flags"])


@pytest.mark.parametrize(
    "line",
    [
        "verify a b --jobs 2 --repeat 3 --shard 2/3 --changed-since main --scheduler host:8786",
        "grade gold --tasks 73855 --runner local --no-cache",
        "add clone --commit HEAD~1 --into tasks --instruction words.md",
        "add clone --pr #12 --into tasks",
        "mine clone --into tasks --since 2025/1/31 --until 2025-02-28 --grep ^fix --limit 5",
        "probe 3.0.0 paddlepaddle==3.1.0 --operator lerp --operator sin",
        "checkout 73855 work",
        "export --format=parquet --out=dataset --build-images",
        "matrix --shards 4",
        "import one two --into tasks --repo clone --stand-in main --recount",
        "clean --all",
    ],
)
def test_a_line_still_parses(line):
    arguments = line.split()
    parser = parser_for(*arguments)
    assert arguments[0] in commands(parser)
    _, unknown = parser.parse_known_args(arguments)
    assert unknown == []


def test_the_version_is_printed():
    done = cli("--version")
    assert (done.returncode, done.stdout.split()[0]) == (0, "swe-tasks")


@pytest.mark.parametrize("arguments", [["--no-such-flag"], ["list", "no-such-task"]])
def test_a_wrong_call_exits_with_2(arguments, tmp_path):
    done = cli(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
