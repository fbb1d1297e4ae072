"""`cordon trace`, and stacks."""

import json
import re

import pytest

from evidence import read_audit
from harness import one_line

DEEP = """
#include <fcntl.h>
#include <sys/mount.h>
#define KEPT __attribute__((noinline))
KEPT int innermost(void) { return mount("a", "/", "b", 0, 0) + open(".env", O_RDONLY); }
KEPT int between(void) { return innermost() + 1; }
KEPT int outermost(void) { return between() + 1; }
int main(void) { return outermost() + 1 != 1; }
"""
CALLERS = ["innermost", "between", "outermost", "main"]


def trace(box, *words):
    """The result, and the trace as JSON."""
    path = box.root / "trace.jsonl"
    result = box.cordon("trace", "--rm", "--json", "-o", path, *words)
    return result, [json.loads(line) for line in path.read_text().splitlines()]


def callers_of(wrapper, stack):
    """The functions above the C library's `wrapper`, which from glibc 2.41 on has helpers below."""
    names = [frame["function"] or "" for frame in stack]
    (at,) = [index for index, name in enumerate(names[:3]) if wrapper in name]
    return names[at + 1:at + 5]


@pytest.mark.parametrize("command", [
    ["cat", "file"], ["ls", "dir"], ["sort", "file"], ["find", "dir"],
    ["perl", "-e", "open F, 'file'; print <F>"], ["python3", "-SI", "-c", "import json"],
], ids=lambda command: command[0])
def test_it_has_the_calls_that_strace_shows(user_box, command):
    user_box.write("file", "b\na\n")
    user_box.write("dir/inner", "b\n")
    path = user_box.root / "strace"
    assert user_box.native("strace", "-o", path, *command).returncode == 0
    native = re.findall(r"^(\w+)\(", path.read_text(), re.MULTILINE)
    calls = [line["call"] for line in trace(user_box, "--", *command)[1] if "call" in line]
    # When the heap grows depends on the addresses that it gets.
    growth = ("brk", "mmap", "munmap") if command[0] == "python3" else ("brk",)
    assert [it for it in calls if it not in growth] == [it for it in native if it not in growth]


def test_lines_read_like_straces(box):
    box.write("file", "a\x1b\n")
    box.write(".env")
    result = box.cordon("trace", "--rm", "--", "sh", "-c", "cat file .env 2>&-; kill -USR1 $$")
    assert (result.returncode, result.stdout) == (138, "a\x1b\n") and "\x1b" not in result.stderr
    for expected in [
        r'execve\("/usr/bin/sh", \["sh", "-c", ".*"\], 0x\w+\) = 0 \[checked\]',
        r'openat\(AT_FDCWD, "file", O_RDONLY\) = \d \[served\]',
        r'read\(\d, "a\\33\\n", \d+\) = 3 \[passed\]',
        r'openat\(AT_FDCWD, ".env", O_RDONLY\) = -1 EACCES \(Permission denied\) \[denied\]',
        r"exit_group\(1\) = \? \[passed\]", r"--- SIGUSR1 .*", r"\+\+\+ killed by SIGUSR1 \+\+\+",
    ]:
        assert re.search(rf"^\d+ +{expected}$", result.stderr, re.MULTILINE), expected


@pytest.mark.parametrize("flags", ["-O0", "-O2 -static", "-O2 -no-pie"])
def test_a_refused_call_shows_its_callers(box, flags):
    box.write("deep.c", DEEP)
    box.write(".env")
    log = box.root / "audit.jsonl"
    result, lines = trace(box, "--stacks", "--only", "mount", "--audit", log, "--",
                          "sh", "-c", f"cc {flags} deep.c -o deep && ./deep")
    (call,), (denial,) = [line for line in lines if "call" in line], read_audit(log, "denial")
    assert (result.returncode, call["verdict"], call["errno"]) == (0, "refused", "EPERM")
    assert callers_of("mount", call["stack"]) == CALLERS
    assert callers_of("open", denial["stack"]) == CALLERS


def test_stacks_as_text_and_without_a_trace(user_box):
    user_box.write("deep.c", DEEP)
    user_box.write(".env")
    command = ["--", "sh", "-c", "cc deep.c -o deep && ./deep"]
    result = user_box.cordon("trace", "--rm", "--stacks", "--only", "mount", *command)
    assert re.search(rf"^ > {user_box.project}/deep\(between\+0x\w+\) \[0x", result.stderr, re.M)
    log = user_box.root / "audit.jsonl"
    assert user_box.cordon("run", "--rm", "--stacks", "--audit", log, *command).returncode == 0
    assert callers_of("open", read_audit(log, "denial")[0]["stack"]) == CALLERS


@pytest.mark.parametrize("turn, expected", [("", ""), (":2", "ac"), (":2+", "a")])
def test_injection(box, turn, expected):
    result, lines = trace(box, "--only", "write", "--inject", "write:ENOSPC" + turn, "--",
                          "perl", "-e", "syswrite STDOUT, $_ for qw(a b c)")
    injected = [line["errno"] for line in lines if line.get("verdict") == "injected"]
    assert (result.stdout, injected) == (expected, ["ENOSPC"] * (3 - len(expected)))


@pytest.mark.parametrize("suite", ["fifos", "follow", "ipc", "locks"])
def test_calls_that_the_tracer_serves_work_under_it(user_box, suite):
    compat = user_box.install("compat")
    assert user_box.native(compat, "prepare", suite).returncode == 0
    result, lines = trace(user_box, "--", compat, "run", suite)
    assert set(re.findall(r"^=== \w+ (\S+)$", result.stderr, re.MULTILINE)) == {"0"}
    assert any(line.get("verdict") == "served" for line in lines)


def test_a_debugger_is_pointed_to_it(box):
    assert "'cordon trace'" in box.run("strace", "true").stderr


@pytest.mark.parametrize("words, said", [
    (["--only", "opneat"], "did you mean openat"), (["--inject", "read"], "CALL:ERRNO"),
    (["--inject", "read:EWHAT"], "CALL:ERRNO"), (["--inject", "read:EIO:0"], "CALL:ERRNO"),
    (["-o", "/nowhere/file"], "cannot open --output"),
])
def test_bad_options(user_box, words, said):
    assert said in one_line(user_box.cordon("trace", *words, "--", "true"), 125)
