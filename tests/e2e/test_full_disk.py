"""The disk of the state directory is full, or a guest is about to fill it."""

import contextlib
import os

import pytest

import disks
from disks import mounted, tool
from harness import HANG_GUARD, WAIT, one_line, read_line, sandboxes
from reviewing import apply, guest

pytestmark = pytest.mark.disks

WORK = ["--name", "work", "--home", "mine"]


@pytest.fixture(params=["ext4", "xfs"])
def box_on_disk(user_box, request):
    with mounted(user_box.root / "disk", request.param) as disk:
        user_box.state = disk.path / "state"
        yield user_box


def fill(box, script):
    """The disk fills up while the sandbox runs."""
    with box.start("run", *WORK, "--", "sh", "-c",
                   f"{script}; head -c 8M /dev/zero >>large; sync; {WAIT}") as process:
        assert read_line(process.stdout) == "ready"
        disks.fill(box, box.state.parent)
        assert "cannot save" not in process.communicate("\n", HANG_GUARD)[1]


def free_bytes(box):
    disk = os.statvfs(box.state)
    return disk.f_bavail * disk.f_frsize


def test_a_guest_is_stopped_while_the_host_has_room(box_on_disk):
    script = "while head -c 1M /dev/zero >>large; do sleep 0.002; done"
    result = box_on_disk.run("sh", "-c", script, options=["-q", *WORK])
    assert "host's disk is nearly full" in one_line(result, 137)
    assert free_bytes(box_on_disk) > 8 << 20
    assert box_on_disk.sh("rm large; echo cleaned", options=WORK) == "cleaned\n"


def test_what_can_be_counted_first_leaves_room_too(box_on_disk):
    guest(box_on_disk, "true")
    result = box_on_disk.run("fallocate", "-l", free_bytes(box_on_disk) * 9 // 10, "large")
    assert result.returncode == 1 and "host's disk is nearly full" in result.stderr


def test_the_host_keeps_some_inodes(user_box):
    place = user_box.root / "disk"
    place.mkdir()
    if os.geteuid() != 0:
        pytest.skip("only root can mount a file system")
    with contextlib.ExitStack() as stack:
        tool("mount", "-t", "tmpfs", "-o", "nr_inodes=500", "none", place)
        stack.callback(tool, "umount", "-l", place)
        user_box.state = place / "state"
        result = user_box.run("sh", "-c", "n=0; while echo >$n; do n=$((n + 1)); done")
        assert "host's disk is nearly full" in result.stderr and os.statvfs(place).f_ffree > 40


def test_the_home_is_saved_and_a_run_can_clean_up(box_on_disk):
    box = box_on_disk
    fill(box, "mkdir -p ~/a/b; echo login >~/a/b/token; echo work >file")
    assert (box.state / "homes/mine/a/b/token").read_text() == "login\n"
    assert box.sh("rm large; sync; echo more >>file; cat file", options=WORK) == "work\nmore\n"
    box.native("rm", "-r", box.state.parent / "junk")
    guest(box, "true", name="other")
    assert len(sandboxes(box)) == 2 and len(os.listdir(box.state / "reserve")) == 32


def test_the_work_can_be_applied(box_on_disk):
    fill(box_on_disk, "echo work >file")
    apply(box_on_disk, "file")
    assert (box_on_disk.project / "file").read_text() == "work\n"
