"""The clone in which `import` looks for the tasks' base commits."""

from datetime import date

from swe_tasks.authoring.git.history import History
from swe_tasks.authoring.git.repository import find_commit
from swe_tasks.harness.contract.files import File, Files


class Clone:
    """The repository of `--repo`, with the commit of `--stand-in`."""

    def __init__(self, history: History, stand_in: str | None) -> None:
        self.repo = history.repo
        self.url = history.url
        # The commit for tasks whose own base is not in the clone.
        self.stand_in = history.resolve(stand_in) if stand_in else None

    def find(self, commit: str | None) -> str | None:
        """The full hash of `commit`, if one is given and the clone has it."""
        if not commit:
            return None
        return find_commit(self.repo, commit)

    def day(self, commit: str) -> date:
        """The day on which `commit` was committed."""
        return self.repo.commit(commit).committed_datetime.date()

    def files(self, commit: str, paths: list[str]) -> Files:
        """Those of `paths` that `commit` has."""
        tree = self.repo.commit(commit).tree
        files: Files = {}
        for path in paths:
            try:
                blob = tree / path
            except KeyError:
                continue
            files[path] = File.of(blob.data_stream.read(), blob.mode)
        return files
