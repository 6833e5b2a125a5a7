"""Finding the change that a commit or a pull request stands for."""

from zipfile import ZipFile

import pytest

from support import BUGGY, FIXED, TEST_FILE, Executable, git, write_files
from support.clones import FIX, Clone, contents
from swe_tasks.authoring.git.history import open_history
from swe_tasks.authoring.git.pull_requests import find_pull_request
from swe_tasks.authoring.git.repository import open_repo
from swe_tasks.authoring.git.split import diff, split
from swe_tasks.errors import MachineError, UsageError
from swe_tasks.task.origins import git_origin


@pytest.fixture
def clone(tmp_path, use_cache_folder):
    use_cache_folder(tmp_path / "cache")
    return Clone(tmp_path / "$HOME stats")


def find(place, commit=None, pr=None):
    with open_history(str(place)) as history:
        change = find_pull_request(history, pr, print) if pr else history.commit(commit)
        with open_repo(change.git_dir) as repo:
            return change, split(repo, change)


def open_pull_request(clone, number=7):
    """Two commits on a branch of which only the ref is left, while main moves on."""
    clone.git("checkout", "-qb", "topic")
    clone.commit("Accept an empty list", {"stats.py": FIXED})
    head = clone.commit("Test it", FIX)
    clone.git("update-ref", f"refs/pull/{number}/head", head)
    clone.git("checkout", "-q", "main")
    clone.git("branch", "-D", "topic")
    clone.commit("Unrelated", {"other.py": "x = 1\n"})
    return head


def copy(clone, *options):
    git(clone.folder.parent, "clone", "-q", *options, f"file://{clone}", "copy")
    return clone.folder.parent / "copy"


@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize("source", ["own", "clone", "shallow", "url"])
def test_a_pull_request_is_its_head_against_the_merge_base(clone, source, merged):
    head = open_pull_request(clone)
    if merged:
        clone.git("merge", "-q", "--no-ff", "-m", "Land it", head)
        clone.commit("Later", {"later.py": ""})
    place = {"own": clone, "url": f"file://{clone}"}.get(source)
    if source == "shallow":
        place = copy(clone, "--depth=1")
    elif place is None:
        place = copy(clone)
    before = contents(clone.folder.parent / "copy")
    change, files = find(place, pr=7)
    assert (change.base, change.head, change.pr) == (clone.first, head, 7)
    assert change.title == "Accept an empty list"
    assert (files.solution, files.tests) == (["stats.py"], [TEST_FILE])
    assert contents(clone.folder.parent / "copy") == before


def pull_request_on(clone, branch):
    """The base and head of two commits, on a branch that is ahead of what main was."""
    clone.git("checkout", "-qB", branch)
    base = clone.commit("Unrelated", {"other.py": "x = 1\n"})
    clone.git("checkout", "-q", "--detach")
    clone.git("branch", "half-done", clone.commit("Accept an empty list", {"stats.py": FIXED}))
    head = clone.commit("Test it", FIX)
    clone.git("update-ref", "refs/pull/7/head", head)
    clone.git("checkout", "-q", branch)
    return base, head


@pytest.mark.parametrize(
    ("branch", "landing"),
    [
        ("release/1.0", None),
        ("2.x", None),
        ("spring", "Merge pull request #7 from acme/topic"),
        ("spring", "Land it"),
        ("spring", "squash"),
    ],
)
def test_a_pull_request_leaves_out_its_target_branchs_commits(clone, capsys, branch, landing):
    base, head = pull_request_on(clone, branch)
    if landing == "squash":
        clone.fix("Accept an empty list (#7)")
    elif landing:
        clone.git("merge", "-q", "--no-ff", "-m", landing, head)
    change, files = find(clone, pr=7)
    assert (change.base, change.head, files.solution) == (base, head, ["stats.py"])
    assert f"took 2 commits after the base {base[:12]} (Unrelated)" in capsys.readouterr().out


@pytest.mark.parametrize("branch", ["main", "release"])
def test_a_pull_request_may_be_newer_than_the_clones_branches(clone, capsys, branch):
    behind = copy(clone)
    base, _ = pull_request_on(clone, branch)
    clone.git("checkout", "-q", "main")
    assert find(behind, pr=7)[0].base == base
    git(behind, "fetch", "-q", "origin", "refs/pull/7/head:refs/pull/7/head")
    before = contents(behind)
    assert find(behind, pr=7)[0].base == base
    assert contents(behind) == before
    git(behind, "remote", "set-url", "origin", behind / "absent")
    assert find(behind, pr=7)[0].base == clone.first
    assert "The base may be too old" in capsys.readouterr().out


def test_an_older_branch_is_no_base_for_a_fast_forward(clone):
    clone.git("branch", "release")
    clone.git("merge", "-q", "--ff-only", pull_request_on(clone, "main")[1])
    with pytest.raises(UsageError, match="no commit of its own"):
        find(clone, pr=7)


def test_a_pull_request_is_the_squash_commit_that_names_it(clone):
    clone.commit("Document it (#7)", {"README": "Soon.\n"})
    base = clone.commit("Test the old (#7)", {"tests/data": ""})
    fix = clone.fix("Accept an empty list (#7)")
    clone.commit('Revert "Accept an empty list (#7)" (#77)', {"stats.py": BUGGY})
    change, _ = find(clone, pr=7)
    assert (change.base, change.head, change.title) == (base, fix, "Accept an empty list")


@pytest.mark.parametrize("ref", ["refs/pull/9/head", "refs/heads/rebased"])
@pytest.mark.parametrize("subject", ["Merge pull request #7 from acme/topic", "Mend it (#7)"])
def test_a_copy_of_a_merge_does_not_outrank_the_default_branchs(clone, ref, subject):
    clone.git("checkout", "-q", "--detach")
    clone.git("update-ref", ref, clone.fix(subject))
    clone.git("checkout", "-q", "main")
    base = clone.commit("Unrelated", {"other.py": ""})
    merge = clone.fix(subject)
    change, _ = find(clone, pr=7)
    assert (change.base, change.head) == (base, merge)


def test_a_gitlab_merge_request_is_found_by_its_ref_or_its_merge(clone):
    head = open_pull_request(clone)
    clone.git("update-ref", "refs/merge-requests/7/head", head)
    clone.git("update-ref", "-d", "refs/pull/7/head")
    for place in (clone, copy(clone)):
        change, _ = find(place, pr=7)
        assert (change.base, change.head, change.pr) == (clone.first, head, 7)

    message = "Merge branch 'topic' into 'main'\n\nSee merge request acme/stats!7"
    clone.git("merge", "-q", "--no-ff", "-m", message, head)
    merge = clone.git("rev-parse", "HEAD")
    clone.git("update-ref", "-d", "refs/merge-requests/7/head")
    clone.commit("Later\n\nSee merge request acme/stats!77", {"later.py": "", "tests/data": ""})
    change, files = find(clone, pr=7)
    assert (change.head, change.pr, files.solution) == (merge, 7, ["stats.py"])


def test_of_two_fixes_that_name_a_pull_request_neither_is_guessed(clone):
    fix = clone.fix("Accept an empty list (#7)")
    follow_up = clone.fix("Follow up (#7)", {"stats.py": FIXED + "#\n", "tests/data": ""})
    with pytest.raises(UsageError, match=f"{fix[:12]}.*{follow_up[:12]}.*--commit"):
        find(clone, pr=7)
    assert find(clone, fix)[0].pr == 7
    assert find(clone, follow_up)[0].pr is None


@pytest.mark.parametrize(
    ("message", "title", "pr"),
    [
        ("Merge pull request #9 from acme/topic\n\nMean of nothing", "Mean of nothing", 9),
        ("Merge branch 'topic'", "Test it", None),
    ],
)
def test_a_merge_stands_against_its_first_parent(clone, message, title, pr):
    clone.git("merge", "-q", "--no-ff", "-m", message, open_pull_request(clone))
    change, files = find(clone, "HEAD")
    assert (change.base, change.title, change.pr) == (clone.git("rev-parse", "HEAD^"), title, pr)
    assert files.solution == ["stats.py"]


def test_a_shallow_clone_borrows_the_parent_from_its_remote(clone, monkeypatch):
    clone.fix()
    shallow = copy(clone, "--depth=1")
    monkeypatch.setenv("GIT_DIR", str(shallow / ".git"))  # as in a hook
    before = contents(shallow)
    assert find(shallow, "HEAD")[0].base == clone.first
    assert contents(shallow) == before
    git(shallow, "remote", "remove", "origin")
    with pytest.raises(UsageError, match="git fetch --unshallow"):
        find(shallow, "HEAD")


def test_a_url_is_fetched_anew(clone):
    for number in range(2):
        head = clone.fix(files={f"tests/{number}": "", f"code{number}.py": ""})
        assert find(f"file://{clone}", "HEAD")[0].head == head
        assert find(f"file://{clone}", "main")[0].head == head
    with pytest.raises(MachineError, match="could not fetch"):
        find(f"file://{clone}-absent", "HEAD")


def test_the_users_configuration_only_says_how_to_reach_a_repository(clone, tmp_path, monkeypatch):
    def patch(place):
        change, files = find(place, "HEAD")
        with open_repo(change.git_dir) as repo:
            return diff(repo, change, [*files.solution, *files.tests])

    head = clone.fix(files={"größe.py": ""})
    plain = patch(clone)
    settings = f"""
        [init]
        defaultObjectFormat = sha256
        defaultRefFormat = reftable
        [safe]
        bareRepository = explicit
        [protocol]
        allow = never
        [core]
        hooksPath = {tmp_path}/hooks
        attributesFile = {tmp_path}/attributes
        [url "file://{tmp_path}/"]
        insteadOf = file:///mirrored/
    """
    hook = Executable("#!/bin/sh\nexit 1\n")
    files = {"config": settings, "attributes": "* -diff\n", "hooks/reference-transaction": hook}
    write_files(tmp_path, files)
    clone.git("config", "core.abbrev", "20")
    clone.git("config", "core.quotePath", "false")
    clone.git("config", "diff.suppressBlankEmpty", "true")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u0")
    monkeypatch.setenv("GIT_ICASE_PATHSPECS", "1")
    url = f"file:///mirrored/{clone.folder.name}"
    assert patch(clone) == patch(url) == plain
    assert "größe.py" in ZipFile(git_origin(url, head)).namelist()


def test_another_users_clone_is_read_only_if_git_is_told_that_it_is_safe(
    clone, tmp_path, monkeypatch
):
    head = clone.fix()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    with pytest.raises(UsageError, match="dubious ownership"):
        find(clone, "HEAD")
    write_files(tmp_path, {"config": f"[safe]\ndirectory = {clone}\n"})
    assert find(clone, "HEAD")[0].head == head


def test_a_bare_repository_and_a_worktree_serve(clone, tmp_path):
    head = clone.fix()
    clone.git("worktree", "add", "-q", "--detach", tmp_path / "tree")
    bare = copy(clone, "--bare")
    (bare / "config").unlink()
    for place in (tmp_path / "tree", bare):
        assert find(place, "HEAD")[0].head == head


@pytest.mark.parametrize(
    ("remote", "name", "url"),
    [
        (None, "local/$HOME stats", None),
        ("/srv/git/other.git", "local/$HOME stats", None),
        ("git@example.invalid:acme/mean.git", "acme/mean", "https://example.invalid/acme/mean.git"),
        (
            "https://u:pw@example.invalid/acme/mean/",
            "acme/mean",
            "https://example.invalid/acme/mean",
        ),
    ],
)
def test_the_name_and_address_hold_no_local_path_or_password(clone, remote, name, url):
    if remote:
        clone.git("remote", "add", "origin", remote)
    with open_history(str(clone)) as history:
        assert (history.name, history.url) == (name, url)


def test_what_cannot_make_a_task_is_named(clone, tmp_path):
    only_code = clone.commit("Code", {"stats.py": FIXED})
    only_tests = clone.commit("Tests", FIX)
    git(tmp_path, "init", "--object-format=sha256", "long")
    for arguments, message in [
        ((tmp_path / "long", "HEAD"), "SHA-256"),
        ((clone, clone.first), "first commit"),
        ((clone, only_code), "changes no test"),
        ((clone, only_tests), "changes only tests"),
        ((clone, "nowhere"), "has no commit nowhere"),
        ((clone, "--all"), "has no commit --all"),
        ((clone, "HEAD~2..HEAD"), "is a range"),
        ((clone, None, 7), "can't find pull request 7"),
        ((copy(clone), None, 7), "can't find pull request 7"),
        ((tmp_path / "absent", "HEAD"), "not a git repository"),
        ((clone.folder / "tests", "HEAD"), "top folder"),
    ]:
        with pytest.raises(UsageError, match=message):
            find(*arguments)


def test_tests_are_told_from_code(clone):
    tests = ["conftest.py", "pkg/io_test.py", "pkg/tests/data.csv", "testing/helper.py"]
    code = ["docs/index.md", "pkg/test_utils.py", "pkg/testing/api.py"]
    files = {**dict.fromkeys(tests + code, "x = 1\n"), "pkg/io_test.py": "def test_io(): ...\n"}
    clone.commit("Much", {**files, "pkg/__pycache__/io.pyc": b"\0"})
    _, found = find(clone, "HEAD")
    assert (found.tests, found.solution) == (tests, code)


@pytest.mark.parametrize(
    ("path", "section"),
    [
        ("pyproject.toml", "tool.pytest.ini_options"),
        ("core/setup.cfg", "tool:pytest"),
        ("tox.ini", "pytest"),
    ],
)
def test_shared_configuration_is_a_test_if_pytests_section_changes(clone, path, section):
    text = f"[{section}]\na = 1\n\nb = 2\n\n[other]\nc = 3\n"
    clone.commit("Configure", {path: text})
    for value, is_test in [("3", False), ("2", True)]:
        text = text.replace(value, "4")
        clone.commit("Fix", {path: text, "stats.py": value, TEST_FILE: value})
        assert (path in find(clone, "HEAD")[1].tests) == is_test
    clone.commit("No test", {path: None, "stats.py": FIXED})
    with pytest.raises(UsageError, match="changes no test"):
        find(clone, "HEAD")
