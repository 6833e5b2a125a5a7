"""Small git repositories with a bug and its fix."""

from pathlib import Path

from tests.support import BUGGY, FIXED, TEST_FILE, git, write_files

OLD_TESTS = "import stats\n\ndef test_old():\n    assert stats.mean([1, 3]) == 2\n"
NEW_TEST = "\ndef test_new():\n    assert stats.mean([]) == 0\n"
START = {"stats.py": BUGGY, TEST_FILE: OLD_TESTS}
FIX = {"stats.py": FIXED, TEST_FILE: OLD_TESTS + NEW_TEST}


class Clone:
    """A repository on `main`, whose first commit is START with `files` added."""

    def __init__(self, folder, files=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True)
        self.git("init", "-qb", "main")
        self.first = self.commit("Start", {**START, **(files or {})})

    def __fspath__(self):
        return str(self.folder)

    __str__ = __fspath__

    def git(self, *arguments):
        return git(self.folder, *arguments).decode().strip()

    def commit(self, message, files):
        write_files(self.folder, files)
        self.git("add", "-Af")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def fix(self, message="Accept an empty list", files=None):
        return self.commit(message, {**FIX, **(files or {})})


def contents(folder):
    """Every file under `folder`, with its bytes and its run bit."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): (path.read_bytes(), path.stat().st_mode & 0o100)
        for path in files
    }
