"""The workspace that a model gets: the snapshot in one commit, and a way to run edits to it."""

from pathlib import Path

from .. import cache
from .folders import write_folder
from .handout import Handout
from .repository import git_files

RUN = ".git/run"


def write_checkout(handout: Handout, folder: Path) -> None:
    """`.git/run` works in the task's image, and with the local runner on this machine too."""
    setup, homes = handout.setup, []
    if setup.session.runner.name == "local":
        setup.session.runner.prepare(setup.environment, setup.say)
        homes = [(cache.path("environments", setup.environment.key, "bin/python"), handout.origin)]
    files = setup.snapshot.files()
    write_folder(folder, {**files, **git_files(files), RUN: handout.run_script(homes)})
