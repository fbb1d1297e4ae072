"""A program that tries for a namespace is refused, and the operator is told why."""

import json

import pytest

from architecture import CALL_NUMBERS
from test_toolchains import need

CALL = """
import ctypes, errno, sys
libc = ctypes.CDLL(None, use_errno=True)
for _ in range(3):
    assert libc.syscall(*(ctypes.c_long(int(word)) for word in sys.argv[1:]), 0, 0, 0) == -1
print(errno.errorcode[ctypes.get_errno()])
"""
CLONE, UNSHARE, SETNS = (CALL_NUMBERS[name] for name in ("clone", "unshare", "setns"))
SIGCHLD, NEWTIME, FILES, NEWNS, UNTRACED, NEWUSER = 17, 0x80, 0x400, 0x20000, 0x800000, 0x10000000


def attempt(box, *call):
    report = box.root / "report"
    result = box.run("python3", "-S", "-c", CALL, *call, options=["--rm", "--report", report])
    assert result.stdout == "EPERM\n", result.stderr
    return result.stderr, [denial["action"] for denial in json.loads(report.read_text())["denials"]]


@pytest.mark.parametrize("call", [
    (CLONE, NEWUSER | NEWNS | SIGCHLD), (CLONE, NEWUSER | UNTRACED | SIGCHLD), (UNSHARE, NEWUSER),
    (UNSHARE, NEWTIME), (SETNS, 0)], ids=str)
def test_one_line_explains(user_box, call):
    said, actions = attempt(user_box, *call)
    assert said.count("\n") == 1 and "namespaces do not work inside" in said
    assert actions == ["namespace"]


@pytest.mark.parametrize("command", ["bwrap --ro-bind / / true", "unshare -Ur true"])
def test_real_programs_get_far_enough_to_be_told(user_box, command):
    need(command.split()[0])
    result = user_box.run(*command.split())
    assert result.returncode == 1 and "namespaces do not work inside" in result.stderr


def test_unsharing_something_else_is_not_called_a_namespace(user_box):
    assert attempt(user_box, UNSHARE, FILES) == ("", [])


def test_a_program_can_tell_which_user_namespace_it_is_in(box):
    command = ("cat", "/proc/self/uid_map", "/proc/self/gid_map")
    assert box.output(*command) == box.native(*command).stdout != ""
