"""What a file's path and first look suggest that it is. Evidence may overrule some of these."""

import os
import re

from swe_tasks.harness.policy.invocations import DEFINES_TESTS, TEST_FILE

from .tree import Tree

# Besides those that the harness protects. Deeper down, `testing` is often a package's own API.
TEST_FOLDER = re.compile(r"(testing|unit_?tests?|specs?)/|(.*/)?(test_?data|__snapshots__)/")
DOCUMENT = re.compile(
    r"(docs?|change\w*(\.d)?|news\w*|release_?notes)/.*"
    r"|(readme|change\w*|history|news|authors|contribut\w*|licen[cs]e)(\.(md|rst|txt))?",
    re.IGNORECASE,
)
# What builds, checks or ships the project. It names many files that the code never reads.
PROJECT_FILE = re.compile(
    r"(.*/)?(setup\.(py|cfg)|pyproject\.toml|tox\.ini|noxfile\.py|MANIFEST\.in|Makefile"
    r"|CMakeLists\.txt|[^/]*requirements[^/]*\.(txt|in)|(uv|poetry|pdm)\.lock|\.git\w+)"
    r"|(\.github|\.circleci|requirements)/.*|\.[\w-]+\.ya?ml"
    r"|\.(editorconfig|flake8|coveragerc|mailmap)"
)
# What the project's developers run, such as a script that renews the tests' golden files.
TOOL = re.compile(
    r"(bench(marks?)?|examples?|scripts?|(dev)?tools|ci|misc)/"
    r"|(run_?tests?|bench|update_|regen|gen(erate)?_|make_)[^/]*\.(py|sh)$"
)
_CODE = re.compile(r".*\.(py|pyi|pyx|pxd|c|cc|cpp|cxx|h|hpp|cu|cuh|rs|go|java|f|f90|js|ts|sh)")


def is_code(tree: Tree, path: str) -> bool:
    """Whether a file is a program or part of one, and not data."""
    return bool(_CODE.fullmatch(path)) or tree.read(path).startswith(b"#!")


def is_test_module(tree: Tree, path: str) -> bool:
    """Whether a file has a test file's name, and defines tests.

    The name alone would also fit a package's own test_utils.py.
    """
    is_named = TEST_FILE.fullmatch(os.path.basename(path))
    return bool(is_named and DEFINES_TESTS.search(tree.read(path)))
