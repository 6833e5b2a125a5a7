"""What an exported image adds to the runtime's."""

import tarfile

import pytest

from swe_tasks.export.layers import AGENT_UID, run_script_in_image
from swe_tasks.export.scripts import render

pytestmark = pytest.mark.docker

AS_A_RUNTIME = "mkdir -p /opt/runtime; ln -s $(command -v python3) /opt/runtime/supervisor\n"
TOUCH_FOLDERS = """
python3 -c 'import os
open("/touching", "w")
while True: [os.utime(folder) for folder in ("/etc", "/home", "/opt")]' &
until [ -e /touching ]; do sleep 0.01; done
"""
SHELVE = "open('/opt/swe-tasks/all.gch', 'w').write('headers')\n"


def test_the_archive_is_whole_though_the_folders_times_change(session_for, tmp_path):
    runner, layer = session_for("docker").runner, tmp_path / "layer.tar"
    script = render(
        "provision.sh", agent=AGENT_UID, archive="/added.tar", program=SHELVE, rewinding=None
    )

    run_script_in_image(
        runner, runner.images.base, AS_A_RUNTIME + TOUCH_FOLDERS + script, [], "/added.tar", layer
    )

    with tarfile.open(layer) as archive:
        assert archive.extractfile("opt/swe-tasks/all.gch").read() == b"headers"
        assert b"\nagent:x:50000:" in archive.extractfile("etc/passwd").read()
        assert archive.getmember("home/agent").uid == AGENT_UID
        assert not archive.getmember("etc/shadow").mode & 0o007
        assert [name for name in archive.getnames() if not name.startswith("home/agent/")] == [
            *("etc", "etc/profile.d", "home", "opt"),
            *("etc/passwd", "etc/shadow", "etc/group", "etc/gitconfig"),
            *("etc/profile.d/swe-tasks.sh", "home/agent"),
            *("opt/swe-tasks", "opt/swe-tasks/all.gch", "opt/swe-tasks/bin"),
            *("opt/swe-tasks/bin/gdb", "opt/swe-tasks/built"),
        ]
