import pytest

from support import cli
from swe_tasks.agents.attempts import Attempt
from swe_tasks.agents.run_folder import RunFolder
from swe_tasks.errors import UsageError

DONE = Attempt(id="a", number=1, seen="", instruction="full")


def test_only_equal_settings_resume(tmp_path):
    out = RunFolder(tmp_path)
    with out.claimed({"model": "misspelt"}):
        out.save(DONE.model_copy(update={"error": "no such model"}), {})
    with out.claimed({"model": "m", "max_steps": 5}):
        out.save(DONE, {"messages": []})
        with pytest.raises(UsageError, match="another run"), RunFolder(tmp_path).claimed({}):
            pass
    with out.claimed({"model": "m", "max_steps": 5}):
        assert (out.load("a", 1)[0], out.load("a", 2)) == (DONE, None)
    with pytest.raises(UsageError, match="--max-steps 5"), out.claimed({"max_steps": 6}):
        pass


@pytest.mark.parametrize("text", ["", "[]", '{"swe_tasks": {}}'])
def test_a_damaged_attempt_is_named(tmp_path, text):
    out = RunFolder(tmp_path)
    out.save(DONE, {})
    out.file_of("a", 1).write_text(text)
    with pytest.raises(UsageError, match=r"1\.traj\.json is damaged"):
        out.load("a", 1)


def test_other_files_are_never_overwritten(make_task, tmp_path):
    done = cli("run", make_task(), "--model", "m", "--out", tmp_path)
    assert (done.returncode, "holds files, and no run" in done.stderr) == (2, True)
