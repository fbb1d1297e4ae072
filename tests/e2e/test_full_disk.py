"""A guest has filled the disk of the state directory."""

import os

import pytest

from disks import mounted
from harness import sandboxes
from reviewing import apply, guest

pytestmark = pytest.mark.disks

WORK = ["--name", "work", "--home", "mine"]
FILL = """mkdir junk; cat /dev/zero >junk/large || :
          n=0; while echo x >junk/$n; do n=$((n + 1)); done 2>/dev/null"""


@pytest.fixture(params=["ext4", "xfs"])
def box_on_disk(user_box, request):
    with mounted(user_box.root / "disk", request.param) as disk:
        user_box.state = disk.path / "state"
        yield user_box


def fill(box, script):
    result = box.run("sh", "-c", f"{script}; {FILL}", options=WORK)
    assert "No space left" in result.stderr and "cannot save" not in result.stderr


def test_the_home_is_saved_and_a_run_can_clean_up(box_on_disk):
    box = box_on_disk
    fill(box, "mkdir -p ~/a/b; echo login >~/a/b/token; echo work >file")
    assert (box.state / "homes/mine/a/b/token").read_text() == "login\n"
    fill(box, "true")
    assert box.sh("rm -r junk; sync; echo more >>file; cat file", options=WORK) == "work\nmore\n"
    guest(box, "true", name="other")
    assert len(sandboxes(box)) == 2 and len(os.listdir(box.state / "reserve")) == 32


def test_the_work_can_be_applied(box_on_disk):
    fill(box_on_disk, "echo work >file")
    apply(box_on_disk, "file")
    assert (box_on_disk.project / "file").read_text() == "work\n"
