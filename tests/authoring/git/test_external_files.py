"""Submodules and Git LFS files in a new task's snapshot and patches."""

import hashlib
import json
import pickle
import shutil
import socket
import time

import pytest

from support import git, write_files
from support.clones import Clone, contents
from support.servers import serving
from swe_tasks.authoring.commits import mine_on_cluster, sources
from swe_tasks.authoring.commits.mine import mine
from swe_tasks.authoring.commits.plan import plan_task
from swe_tasks.authoring.git import snapshot, submodule_fetcher
from swe_tasks.authoring.git.history import open_history
from swe_tasks.authoring.git.snapshot import open_snapshot
from swe_tasks.authoring.writer import draft_task
from swe_tasks.task.apply import apply_patch
from swe_tasks.task.folder import Task

LFS_RULES = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path / "stats")


@pytest.fixture
def vendor(tmp_path):
    return Clone(tmp_path / "vendor", {"lib.py": "pinned\n"})


@pytest.fixture
def mirrored(tmp_path, monkeypatch):
    """An address on another host, which the user's settings lead to the test's folder."""
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.file://{tmp_path}/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://example.invalid/acme/")
    return "https://example.invalid/acme"


def pin(clone, commit, url, path="vendor", name="vendor"):
    """Commit a submodule that is not checked out."""
    (clone.folder / path).mkdir(exist_ok=True)
    clone.git("config", "-f", ".gitmodules", f"submodule.{name}.path", path)
    clone.git("config", "-f", ".gitmodules", f"submodule.{name}.url", url)
    clone.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    return clone.commit("Pin", {})


class Written:
    """The files of a commit's task before and after its patches, and its warnings."""

    def __init__(self, history, revision="HEAD"):
        plan = plan_task(history, history.commit(revision))
        with draft_task(plan.id) as task:
            self.warnings = [note.message for note in sources.write_sources(task, plan)]
            before = open_snapshot(task, task.manifest.snapshot)
            changes = apply_patch(task.test_patch, before) | apply_patch(task.solution, before)
            self.origin = task.manifest.snapshot
            self.before = {path: file.data for path, file in before.files().items()}
        self.after = self.before | {path: file and file.data for path, file in changes.items()}


def written(place):
    with open_history(str(place)) as history:
        return Written(history)


def test_submodules_come_at_their_pinned_commits_with_their_own(clone, vendor, tmp_path):
    inner = Clone(tmp_path / "inner", {"deep.py": "deep\n"})
    pin(clone, pin(vendor, inner.first, "../inner", "inner"), str(vendor))
    vendor.commit("Later", {"lib.py": "later\n"})
    clone.fix()
    task = written(clone)
    assert task.before["vendor/lib.py"] == b"pinned\n"
    assert (task.before["vendor/inner/deep.py"], task.warnings) == (b"deep\n", [])


def test_the_clones_own_copy_serves_and_is_only_read(clone, vendor):
    clone.git("-c", "protocol.file.allow=always", "submodule", "add", vendor, "vendor")
    clone.commit("Pin", {})
    fix = clone.fix()
    clone.git("rm", "-q", "vendor")  # git keeps it in .git/modules
    shutil.rmtree(vendor.folder)
    before = contents(clone)
    with open_history(str(clone)) as history:
        assert Written(history, fix).before["vendor/lib.py"] == b"pinned\n"
    assert contents(clone) == before


@pytest.mark.parametrize("url", ["../vendor", "git://example.invalid/acme/vendor"])
def test_a_submodule_is_fetched_once_also_beside_a_named_snapshot(
    clone, vendor, mirrored, monkeypatch, url
):
    monkeypatch.setattr(snapshot, "SMALL_BYTES", 0)
    pin(clone, vendor.first, url)
    vendor.commit("Later", {"lib.py": "later\n"})
    clone.fix()
    task = written(f"{mirrored}/stats")
    assert (task.origin.git, task.before["vendor/lib.py"]) == (f"{mirrored}/stats", b"pinned\n")
    shutil.rmtree(vendor.folder)
    assert written(f"{mirrored}/stats").before == task.before


@pytest.mark.parametrize("way", ["path", "file-url", "name", "link", "nested"])
def test_a_strangers_repository_cannot_name_one_of_ours(clone, vendor, mirrored, tmp_path, way):
    if way == "nested":
        middle = Clone(tmp_path / "middle")
        pin(clone, pin(middle, vendor.first, str(vendor)), f"{mirrored}/middle")
    else:
        url = {"path": str(vendor), "file-url": f"file://{vendor}"}.get(way, "")
        name = "../../../vendor/.git" if way == "name" else "vendor"
        pin(clone, vendor.first, url, name=name)
        clone.git("remote", "add", "origin", f"{mirrored}/stats")
    clone.fix()
    (clone.folder / ".git/modules").mkdir()
    if way == "link":
        (clone.folder / "vendor").rmdir()
        (clone.folder / "vendor").symlink_to(vendor)
    for place in (clone, f"file://{clone}"):
        task = written(place)
        assert b"pinned\n" not in task.before.values()
        assert ["vendor is left out" in warning for warning in task.warnings] == [True]


def test_an_address_that_fails_is_named_and_asked_once(clone, vendor):
    asked = []
    with serving(lambda request: asked.append(request.path) or (404, b"")) as host:
        for number in range(2):
            pin(clone, vendor.commit("More", {}), f"http://me:secret@{host}/vendor")
            clone.git(
                "tag",
                f"fix{number}",
                clone.fix(files={"tests/n": f"{number}", "n.py": f"{number}"}),
            )
        with open_history(str(clone)) as history:
            first, second = (Written(history, f"fix{number}").warnings for number in range(2))
    assert (len(asked), len(first), first) == (1, 1, second)
    assert f"submodule vendor is left out: git can't read http://{host}/vendor" in first[0]
    assert "secret" not in first[0]


def test_a_silent_host_is_waited_for_once(clone, vendor, monkeypatch):
    monkeypatch.setattr(submodule_fetcher, "ANSWER_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        for name in "ab":
            pin(clone, vendor.first, f"http://{host}/{name}", name, name)
        clone.fix()
        started = time.monotonic()
        warnings = written(clone).warnings
    assert time.monotonic() - started < 10
    assert warnings == [f"The submodule {n} is left out: {host} does not answer." for n in "ab"]


def test_a_commit_that_the_remote_has_lost_is_named(clone, vendor, mirrored):
    pin(clone, "1" * 40, f"{mirrored}/vendor")
    clone.fix()
    assert written(clone).warnings == [
        f"The submodule vendor is left out: {mirrored}/vendor has no commit 111111111111."
    ]


def test_a_change_to_a_submodule_is_named(clone, vendor):
    pin(clone, vendor.first, str(vendor))
    later = vendor.commit("Later", {"lib.py": "later\n"})
    clone.git("update-index", "--cacheinfo", f"160000,{later},vendor")
    clone.fix()
    task = written(clone)
    assert task.after["vendor/lib.py"] == b"pinned\n"
    assert task.warnings == [
        f"The change sets the submodule vendor to {later[:12]}, but no patch does."
    ]

    clone.git("rm", "-q", "--cached", "vendor")
    clone.commit("Copy it in", {"vendor/lib.py": "ours\n", "tests/data": ""})
    task = written(clone)
    assert task.after["vendor/lib.py"] == b"ours\n"
    assert task.warnings == ["The submodule vendor is left out: the change puts files there."]


def pointer(content, keep_in=None):
    """The pointer to `content`, which is stored in the clone `keep_in`."""
    name = hashlib.sha256(content).hexdigest()
    if keep_in:
        write_files(keep_in, {f".git/lfs/objects/{name[:2]}/{name[2:4]}/{name}": content})
    text = f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize {len(content)}\n"
    return text.encode()


def test_lfs_files_have_their_content_in_the_snapshot_and_the_patches(clone):
    before = {"kept.bin": b"\0kept", "tests/changed.bin": b"\0old", "tests/gone.bin": b"gone\n"}
    after = {"tests/changed.bin": b"\0new", "tests/new.bin": b"\0added"}
    sample = pointer(b"only a test's sample of a pointer", clone)
    clone.commit("Data", {path: pointer(data, clone) for path, data in before.items()})
    clone.commit("Rules", {**LFS_RULES, "sample.txt": sample})
    pointers = {path: pointer(data, clone) for path, data in after.items()}
    clone.fix(files={**pointers, "tests/gone.bin": None})
    task = written(clone)
    assert task.before.items() >= {**before, "sample.txt": sample}.items()
    assert task.after.items() >= {**after, "kept.bin": b"\0kept", "tests/gone.bin": None}.items()
    assert task.warnings == []


def test_an_lfs_file_with_a_version_missing_stays_a_pointer_on_both_sides(clone):
    old, new = pointer(b"old"), pointer(b"new", clone)
    clone.commit("Data", {**LFS_RULES, "table.bin": old})
    clone.fix(files={"table.bin": new})
    task = written(clone)
    assert (task.before["table.bin"], task.after["table.bin"]) == (old, new)
    assert task.warnings == ["Only a Git LFS pointer stands for table.bin: the clone lacks it."]


def test_lfs_files_are_downloaded_once_and_checked(clone):
    served = {"good": b"good", "swapped": b"another"}
    names = {hashlib.sha256(name.encode()).hexdigest(): name for name in served}
    asked = []

    def answer(request):
        asked.append(request.path)
        if request.command == "GET":
            assert request.headers["Authorization"] == "Token 1"
            return 200, served[request.path[1:]]
        objects = json.loads(request.rfile.read(int(request.headers["Content-Length"])))["objects"]
        for offer in objects:
            if offer["oid"] in names:
                href = f"http://{host}/{names[offer['oid']]}"
                offer["actions"] = {
                    "download": {"href": href, "header": {"Authorization": "Token 1"}}
                }
        return 200, json.dumps({"objects": objects}).encode()

    files = {f"{name}.bin": pointer(name.encode()) for name in (*served, "absent")}
    clone.commit("Data", {**LFS_RULES, **files})
    clone.fix()
    with serving(answer) as host:
        clone.git("remote", "add", "origin", f"http://{host}/acme/stats")
        with open_history(str(clone)) as history:
            Written(history)
            task = Written(history)
    assert asked == ["/acme/stats.git/info/lfs/objects/batch", "/good", "/swapped"]
    assert task.before.items() >= {**files, "good.bin": b"good"}.items()
    [warning] = task.warnings
    assert "absent.bin" in warning and "swapped.bin" in warning and "lfs lacks it" in warning


def test_what_base_has_no_room_for_is_named(clone, vendor, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_BASE_BYTES", 2 << 20)
    large = b"x" * (1 << 20)
    pin(clone, vendor.commit("Grow", {"large": large}), str(vendor))
    pointers = {"large.bin": pointer(large, clone), "small.bin": pointer(b"small", clone)}
    clone.commit("Data", {**LFS_RULES, **pointers})
    clone.fix()
    task = written(clone)
    assert task.before["small.bin"] == b"small"
    assert task.warnings == [
        "The submodule vendor is left out: the task has no room for its 1 MB.",
        "Only a Git LFS pointer stands for large.bin: the task has no room for it.",
    ]


def test_a_worker_gets_them_with_the_change(clone, vendor, session_for):
    pin(clone, vendor.commit("Mend", {"lib.py": ""}), str(vendor))
    conftest = "import vendor.lib\nassert open('tests/new.bin').read() == 'new'\n"
    clone.commit("Rules", LFS_RULES)
    clone.fix(files={"conftest.py": conftest, "tests/new.bin": pointer(b"new", clone)})
    with open_history(str(clone)) as history:
        sent = pickle.dumps(mine_on_cluster._prepare(plan_task(history, history.commit("HEAD"))))
    shutil.rmtree(clone.folder)
    shutil.rmtree(vendor.folder)
    assert pickle.loads(sent)(session_for("local")).mined.status == "kept"


def test_a_commit_that_lacked_its_submodule_is_mined_again(clone, vendor, tmp_path, session_for):
    clone.commit("Need it", {"conftest.py": "import vendor.lib\n"})
    pin(clone, vendor.commit("Mend", {"lib.py": ""}), str(tmp_path / "moved"))
    pin(clone, vendor.first, str(tmp_path / "absent"), "docs", "docs")
    fix = clone.fix()

    def mined():
        with open_history(str(clone)) as history:
            [result] = mine(history, [fix], tmp_path / "tasks", session_for("local"))
        return result

    assert "missing-files" in [reason.code for reason in mined().reasons]
    git(tmp_path, "clone", "-q", vendor, "moved")
    result = mined()
    assert result.status == "kept"
    [warning] = Task(tmp_path / "tasks" / result.id).evidence.warnings
    assert warning.message.startswith("The submodule docs is left out")
