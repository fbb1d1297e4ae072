"""`cordon logs`."""

import json
import os
import pty
import resource
import signal
import socket
import struct

from harness import HANG_GUARD, one_line, read_line
from live import detached, inside

KEPT = 8 << 20
AWAIT_FILE = "until test -e /tmp/go; do sleep 0.02; done"


def test_it_gives_the_output_and_the_status(box):
    with detached(box, "--name", "work", "sh", "-c", "echo out; echo err >&2; touch a; exit 7"):
        result = box.cordon("logs", "-f")
        assert result.stdout == "out\nerr\n" and "status 7 (exited)" in one_line(result, 0)
        assert "had ended with status 7" in box.cordon("stop").stderr
    found = json.loads(box.cordon("logs", "work", "--json").stdout)
    assert (found["output"], found["exit_status"], found["running"]) == ("out\nerr\n", 7, False)
    with detached(box, "--name", "work"):
        assert "no detached command" in one_line(box.cordon("logs"), 125)


def test_it_follows_a_server_that_the_command_has_left(user_box):
    script = f"echo first; ({AWAIT_FILE}; echo later) &"
    with detached(user_box, "--rm", "--name", "work", "sh", "-c", script):
        with user_box.start("logs", "-f") as follower:
            assert read_line(follower.stdout) == "first"
            inside(user_box, "touch /tmp/go")
            assert read_line(follower.stdout) == "later"
            assert follower.wait(HANG_GUARD) == 0


def test_following_ends_with_its_reader_or_with_a_killed_cordon(user_box):
    with detached(user_box, "--name", "work", "sh", "-c", "echo up; sleep 600"):
        assert user_box.native("sh", "-c", f"{user_box.binary} logs -f | head -1").stdout == "up\n"
        assert "still running" in one_line(user_box.cordon("logs"), 0)
        with user_box.start("logs", "-f") as follower:
            read_line(follower.stdout)
            os.kill(launcher_of(user_box), signal.SIGKILL)
            assert "was killed" in read_line(follower.stderr)


def launcher_of(box):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as control:
        control.connect(str(box.state / "sandboxes/work/control"))
        return struct.unpack("i", control.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4))[0]


def test_only_the_latest_output_is_kept(user_box):
    whole = "".join(f"{number:01000}\n" for number in range(1, 20001))
    with detached(user_box, "--name", "work", "seq", "-f", "%01000g", "20000"):
        found = json.loads(user_box.cordon("logs", "-f", "--json").stdout)
        assert found["bytes_omitted"] == len(whole) - KEPT
        result = user_box.cordon("logs")
    assert bool(result.stdout == found["output"] == whole[-KEPT:]) and "left out" in result.stderr
    assert (user_box.state / "sandboxes/work/output").stat().st_size < KEPT + (1 << 17)


def test_output_that_cannot_be_stored_does_not_stop_the_command(user_box):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))
    user_box.cordon("run", "-d", "--rm", "--timeout", "5m", "head", "-c6M", "/dev/zero",
                    preexec_fn=limit)
    said = user_box.cordon("logs", "-f").stderr
    user_box.cordon("stop")
    assert "could not be stored" in said and "status 0" in said


def test_the_output_commands_neither_a_runner_nor_a_terminal(user_box):
    ours, theirs = pty.openpty()
    with detached(user_box, "--ci", "printf", r"::error::a\n\033]52;c;eA==\007\377\0end\n"):
        assert user_box.cordon("logs", "-f").stdout.startswith(":\\:error::a\n")
        assert "\x1b" not in json.loads(user_box.cordon("logs", "--json").stdout)["output"]
        with open(ours, "rb", buffering=0) as screen, open(theirs, "rb"):
            user_box.cordon("logs", stdout=theirs)
            shown = b""
            while b"end" not in shown:
                shown += screen.read(4096)
    assert b"]52" not in shown
