"""The harness itself: a check that cannot fail would make every other test pass."""

import errno
import os
import re
import subprocess

import pytest

import harness
from architecture import CALL_NUMBERS
from processes import print_threads

EDITS = {
    "content": "echo changed >file",
    "mode": "chmod 600 file",
    "time": "touch -d @1 file",
    "new name": "touch other",
    "removal": "rm file",
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_change_to_the_project_is_noticed(user_box, edit):
    user_box.write("file", "original")
    user_box.expect_project_as_it_is()
    assert user_box.native("sh", "-c", EDITS[edit]).returncode == 0
    with pytest.raises(AssertionError, match="the host's project changed"):
        user_box.assert_project_untouched()


def test_a_hang_is_described(user_box, capsys):
    with pytest.raises(subprocess.TimeoutExpired):
        user_box.native("sleep", "600", timeout=0)
    assert re.search(r"^(\d+)/\1 '.*' state [A-Z], ticks ", capsys.readouterr().out, re.MULTILINE)


def test_the_description_reaches_the_guests(user_box, capsys):
    with user_box.start("run", "--rm", "--", "bash", "-c", harness.WAIT) as launcher:
        assert harness.read_line(launcher.stdout) == "ready"
        print_threads(launcher.pid)
    assert "'bash' state " in capsys.readouterr().out


def test_commands_run_under_the_identity(box):
    assert box.native("id", "-u").stdout == f"{box.identity.uid}\n"
    assert (box.identity.uid == 0) == (box.identity.name == "root")


def test_the_container_refuses_calls_and_hides_landlock(user_box):
    script = f"""if 1:
        import ctypes, os
        libc = ctypes.CDLL(None, use_errno=True)
        landlock_create_ruleset, unshare, pidfd_getfd = 444, {CALL_NUMBERS["unshare"]}, 438
        for call in ((landlock_create_ruleset, 0, 0, 1), (unshare, 0), (pidfd_getfd, -1, 0, 0)):
            libc.syscall(*call)
            print(os.strerror(ctypes.get_errno()))
    """
    result = user_box.native(user_box.programs / "container", "python3", "-c", script)
    expected = (errno.ENOSYS, errno.EPERM, errno.EPERM)
    assert result.stdout.splitlines() == [os.strerror(code) for code in expected]
