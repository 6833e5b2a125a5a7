"""Score edits with an export's own scripts, in its own image, as its harness would."""

import contextlib
import json
import subprocess

from tests.support import cli

START, END = ">>>>> Start Test Output\n", ">>>>> End Test Output\n"


def docker(*arguments, stdin=b"", check=True):
    command = ["docker", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=900)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


class Testbed:
    """A container of a task's image, with both exports' scripts in it."""

    __test__ = False

    def __init__(self, container, row):
        self.container = container
        self.row = row

    def shell(self, script, *, user="root", stdin=b"", check=True):
        call = ("exec", "-i", "--user", user, self.container, "bash", "-c", f"exec 2>&1; {script}")
        return docker(*call, stdin=stdin, check=check).stdout.decode()

    def reset(self):
        self.shell("git clean -fdxq")  # as root, whose Python may have left bytecode
        self.shell("git checkout -q .", user="agent")

    def apply(self, patch):
        self.shell("git apply", user="agent", stdin=patch)

    def swebench(self):
        """Each test's status. SWE-bench's harness sets these options of bash."""
        self.log = self.shell("bash -uxo pipefail /eval.sh")
        assert self.log.count(">>>>>") == 2, self.log
        lines = self.log.partition(START)[2].partition(END)[0].splitlines()
        statuses = {test: status for status, _, test in (line.partition(" ") for line in lines)}
        assert list(statuses) == self.row["FAIL_TO_PASS"] + self.row["PASS_TO_PASS"]
        return statuses

    def harbor(self):
        """The reward. Harbor would prefer a reward.json, so there must be none."""
        return int(self.shell("bash /tests/test.sh >/tmp/log 2>&1; cat /logs/verifier/*"))

    def scores(self):
        return int(set(self.swebench().values()) == {"PASSED"}), self.harbor()


@contextlib.contextmanager
def exported(task, folder, *options):
    """Export `task` both ways into `folder`, and give a way to start its containers."""
    if not (task / "verified.json").exists():
        assert cli("verify", task, "--record", "--runner", "local").returncode == 0
    for name, out in (("swebench", "rows.jsonl"), ("harbor", "harbor")):
        done = cli(
            "export", task, "--format", name, "--out", folder / out, "--build-images", *options
        )
        assert done.returncode == 0, done.stdout + done.stderr
    row = json.loads((folder / "rows.jsonl").read_text())
    (folder / "eval.sh").write_text(row["eval_script"])
    harbor = folder / "harbor" / task.name
    assert f"FROM {row['image']}\n" in (harbor / "environment/Dockerfile").read_text()
    mounts = {
        "eval.sh": folder / "eval.sh",
        "tests": harbor / "tests",
        "solution": harbor / "solution",
    }

    with contextlib.ExitStack() as stack:

        def start():
            flags = ("--detach", "--rm", "--network=none", "--tmpfs=/logs/verifier:mode=777")
            container = docker("run", *flags, row["image"], "sleep", 1800).stdout.decode().strip()
            stack.callback(docker, "rm", "--force", container, check=False)
            for name, source in mounts.items():
                docker("cp", source, f"{container}:/{name}")
            return Testbed(container, row)

        yield start
