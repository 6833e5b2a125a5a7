"""The tutorial's shell blocks run as written, and print what it shows."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
END_OF_STEP = "=== end of step ==="


def read_steps():
    """Each `sh` block, with the `text` block that follows it. Without one, it prints nothing."""
    commands, outputs = [], []
    for token in MarkdownIt().parse((ROOT / "docs/tutorial.md").read_text()):
        if token.type != "fence":
            continue
        if token.info == "sh":
            commands.append(token.content)
            outputs.append("")
        else:
            assert token.info == "text", f"line {token.map[0] + 1} is neither run nor compared"
            outputs[-1] += token.content
    return commands, outputs


def is_shown_by(shown, printed):
    """Whether `printed` is the text `shown`, in which `...` stands for anything."""
    printed = "".join(f"{line.rstrip()}\n" for line in printed.splitlines())
    pattern = ".*".join(re.escape(part) for part in shown.split("..."))
    return re.fullmatch(pattern, printed, re.DOTALL) is not None


def test_only_an_ellipsis_stands_for_other_text():
    assert is_shown_by("a: valid (...)\n...\nend\n", "a: valid (1 F2P)  \nb\nc\nend\n")
    assert not is_shown_by("a: valid (...)\n", "a: invalid (1 F2P)\n")
    assert not is_shown_by("a\n", "a\nb\n")


@pytest.mark.sandbox
def test_the_tutorial_runs_as_written(tmp_path):
    commands, outputs = read_steps()
    script = "".join(f"{block}echo '{END_OF_STEP}'\n" for block in commands)
    # The first block moves to a new folder in TMPDIR. git has no configuration, so no identity.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env.update(TMPDIR=str(tmp_path), GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    env.pop("EMAIL", None)

    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        cwd=ROOT,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert list(tmp_path.glob("*/tasks/local__stats-1/verified.json"))
    steps = done.stdout.split(f"{END_OF_STEP}\n")[:-1]
    for block, shown, printed in zip(commands, outputs, steps, strict=True):
        assert is_shown_by(shown, printed), f"{block}\nprints:\n{printed}\nand not:\n{shown}"
