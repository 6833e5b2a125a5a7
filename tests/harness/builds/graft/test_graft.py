"""The graft, on real Paddle wheels and with a real compiler."""

import re
import shutil
import subprocess

import pytest

from support import ROOT, cli, codes, diff, write_files
from swe_tasks import cache
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.grade.eligibility import require_eligible
from swe_tasks.pipeline.grade.one import grade_patch
from swe_tasks.pipeline.grade.options import GradeOptions
from swe_tasks.task.folder import Task

pytestmark = pytest.mark.paddle

KERNEL = "paddle/phi/kernels/cpu/index_sample_kernel.cc"
INFERMETA = "paddle/phi/infermeta/binary.cc"


class Bundled:
    """A bundled task, with its patched files as text before and after the solution."""

    def __init__(self, name, session):
        self.session = session
        self.task = Task(ROOT / f"tasks/PaddlePaddle__Paddle-{name}")
        self.prepared = PreparedTask(self.task, session)
        changes = self.prepared.apply(self.task.solution).changes
        self.before = {path: self.prepared.snapshot.get(path).data for path in changes}
        self.after = {path: file.data for path, file in changes.items()}

    def grade(self, patch):
        patch = patch if isinstance(patch, bytes) else diff(self.before, patch)
        summary = require_eligible(self.task, self.session)
        return grade_patch(self.task, summary, patch, self.session, GradeOptions(use_cache=False))

    def copy(self, folder, solution):
        shutil.copytree(self.task.folder, folder / "task")
        write_files(folder / "task", {"solution/code.patch": diff(self.before, solution)})
        return folder / "task"


@pytest.fixture(scope="module")
def sample(session_for):
    return Bundled(73276, session_for("local"))


@pytest.mark.parametrize("name", [73276, 74042])
def test_a_comment_in_place_of_the_cpp_changes_is_not_valid(session_for, verify, tmp_path, name):
    bundled = Bundled(name, session_for("local"))
    comments = {p: text + b"// Fixed.\n" for p, text in bundled.before.items() if p.endswith(".cc")}
    result = verify(bundled.copy(tmp_path, bundled.after | comments), repeat=1)
    assert (result.verdict, "still-failing" in codes(result.reasons)) == ("invalid", True)


def test_a_fix_written_in_python_is_resolved(sample):
    assert sample.grade(sample.task.data("solution/right/in-python.patch")).status == "resolved"


def test_a_fix_with_a_new_source_and_header_is_compiled(sample):
    header, source = "paddle/phi/infermeta/rows.h", "paddle/phi/infermeta/rows.cc"
    fixed = sample.after[INFERMETA].replace(b"index_dims[0] != 0", b"HasRows(index_dims[0])")
    files = {
        INFERMETA: f'#include "{header}"\n'.encode() + fixed,
        header: "#pragma once\nbool HasRows(long rows);\n",
        source: '#include "rows.h"\nbool HasRows(long rows) { return rows != 0; }\n',
    }
    assert sample.grade(sample.after | files).status == "resolved"
    [reason] = sample.grade(sample.after | files | {source: "\n"}).reasons
    assert (reason.code, "HasRows(long)" in reason.message) == ("build-failed", True)


def test_a_changed_header_reaches_its_users(session_for):
    frame = Bundled("frame", session_for("local"))
    assert all(path.endswith(".h") for path in frame.after)
    assert frame.grade(frame.after).status == "resolved"


def test_the_compilers_error_is_the_message(sample, verify, tmp_path):
    broken = {KERNEL: sample.after[KERNEL].replace(b"x.dims()[1];", b"x.dims()[1] + oops;")}
    result = verify(sample.copy(tmp_path, sample.after | broken))
    assert (result.verdict, codes(result.reasons)) == ("invalid", {"build-failed"})
    assert re.match(rf"{KERNEL}:\d+:\d+: error: 'oops'", result.reasons[0].message)
    assert sample.grade(sample.after | broken).status == "unresolved"


@pytest.mark.parametrize("rest", [None, "unregistered"])
def test_deleting_a_grafted_file_or_its_registration_is_unresolved(sample, rest):
    remains = rest and sample.before[KERNEL].partition(b"PD_REGISTER_KERNEL")[0]
    python_fix = sample.task.data("solution/right/in-python.patch")
    result = sample.grade(python_fix + diff(sample.before, {KERNEL: remains}))
    assert (result.status, codes(result.reasons)) == ("unresolved", {"build-failed"})


def test_what_never_ran_is_not_exercised_and_no_verdict_on_the_task(sample, verify, tmp_path):
    idle = {
        "paddle/phi/kernels/cpu/unused.cc": "int Unused() { return 1; }\n",
        "paddle/phi/kernels/gpu/index_sample_kernel.cu": "// the fix\n",
        "paddle/phi/ops/yaml/ops.yaml": "- op: index_sample\n",
        "paddle/fluid/pir/dialect/operator/interface/infer_symbolic_shape/binary.cc": "// shapes\n",
    }
    result = verify(sample.copy(tmp_path, idle), repeat=1)
    assert (result.verdict, set(result.not_exercised)) == ("inconclusive", set(idle))


def test_a_graft_links_to_the_wheels_top_library_alone(sample):
    """Linking to those under it would crash processors that lack AVX-512."""
    assert sample.grade(sample.after).status == "resolved"
    library = next(cache.path("objects", sample.prepared.environment.key).glob("*.so"))
    needed = re.findall(r"NEEDED.*\[(.*)\]", subprocess.getoutput(f"readelf -d '{library}'"))
    assert [name for name in needed if re.match("lib(paddle|phi|common)", name)] == ["libpaddle.so"]


def test_a_missing_compiler_is_named(sample, tmp_path):
    done = cli("verify", sample.task.folder, "--runner", "local", env={"PATH": tmp_path})
    assert (done.returncode, "needs g++" in done.stdout) == (3, True)
