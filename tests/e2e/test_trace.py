"""`cordon trace`, and stacks."""

import datetime
import json
import re
import time

import pytest

from evidence import read_audit
from harness import one_line
from lab import GOOD, GOOD6, Server, allow, greet

pytest_plugins = ["lab"]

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


CLOCK, SECONDS = r"\d\d:\d\d:\d\d", r"\d+\.\d{6}"


@pytest.mark.parametrize("options, before, after", [
    (["-t"], CLOCK, ""), (["-tt", "--policy", "/dev/null"], CLOCK + r"\.\d{6}", ""),
    (["-tttT"], r"\d{10}\.\d{6}", f" <{SECONDS}>"), (["-r"], SECONDS, ""),
    (["-t", "-r"], rf"{CLOCK} \(\+ +{SECONDS}\)", ""),
], ids=["t", "tt", "tttT", "r", "t-r"])
def test_times_have_straces_formats(user_box, options, before, after):
    result = user_box.cordon("trace", "--rm", *options, "--only", "execve", "true")
    assert re.fullmatch(rf"\d+ +{before} execve.* = 0 \[checked\]{after}\n"
                        rf"\d+ +{before} \+\+\+ exited with 0 \+\+\+\n", result.stderr)


def test_times_are_true(user_box):
    began = time.time()
    words = ["--only", "clock_nanosleep", "sleep", "0.05"]
    text = user_box.cordon("trace", "--rm", "-ttt", "-r", "-T", *words).stderr
    call, end = trace(user_box, *words)[1]
    starts = [float(it) for it in re.findall(r"^\d+ +([\d.]+)", text, re.MULTILINE)]
    gaps = [float(it) for it in re.findall(r"\(\+ *([\d.]+)\)", text)]
    assert gaps[-1] == pytest.approx(starts[-1] - starts[-2], abs=1e-5)
    assert 0.05 <= float(re.search(r"<([\d.]+)>", text)[1]) <= starts[-1] - starts[0]
    slept, ended = (datetime.datetime.strptime(it["time"], "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()
                    for it in (call, end))
    assert began < starts[0] < slept <= ended - 0.05 < time.time()


THREADS = """
import os, threading
def work():
    os.write(1, b"%d %d" % (os.getpid(), threading.get_native_id()))
    os.execv("/bin/true", ["true"])
threading.Thread(target=work).start()
threading.Event().wait()
"""


def test_a_thread_has_the_pid_of_its_process(user_box):
    result, lines = trace(user_box, "--only", "write,execve", "python3", "-SI", "-c", THREADS)
    pid, tid = map(int, result.stdout.split())
    assert pid != tid and {line["pid"] for line in lines} == {pid}
    assert [(it["call"], it["tid"], it["result"]) for it in lines if "call" in it] == [
        ("execve", pid, 0), ("write", tid, len(result.stdout)), ("execve", tid, 0)]


@pytest.mark.parametrize("limit, shown", [(None, 32), ("0", 0), ("5000", 5000), ("999999", 32768)])
def test_the_string_limit(user_box, limit, shown):
    script = "import os; os.write(1, b'a' * 40000); os.writev(1, [b'', b'b' * 40000, b'c'])"
    lines = trace(user_box, *(["-s", limit] if limit else []), "--only", "write,writev,execve",
                  "python3", "-SI", "-c", script, "d" * 40000)[1]
    words, buffer, vector = (line["arguments"][1] for line in lines[:3])
    assert words.endswith(f'"{"d" * (shown if limit else 256)}"...]')
    assert buffer == f'"{"a" * shown}"...'
    assert vector.startswith(f'[{{iov_base="", iov_len=0}}, {{iov_base="{"b" * shown}"..., '
                             "iov_len=40000}, {")


def test_a_list_that_goes_on_says_so(user_box):
    def words(*options):
        return trace(user_box, *options, "--only", "execve", "true", *["w" * 50] * 1000)[1][0]

    assert words()["arguments"][1] == '["true", ' + f'"{"w" * 50}", ' * 31 + "...]"
    assert words("--stacks", "-s", "32K")["arguments"][1].endswith(", ...]")


@pytest.mark.parametrize("limit", ["3", "9", "20", "9000"])
def test_no_limit_shows_any_of_a_value(user_box, limit):
    script = ("import os; value = os.environb[b'TOKEN']; os.write(1, b'..' + value);"
              "os.writev(1, [b'.' * 5000 + value, b'..' + value]);"
              "os.execv('/bin/true', [b'..' + value])")
    lines = trace(user_box, "-s", limit, "-e", "TOKEN=QZXJ-QZXJQZXJ-QZXJQZXJQZXJ", "--only",
                  "write,writev,execve", "python3", "-SI", "-c", script)[1]
    assert [line["arguments"][1].count('"..${TOKEN}"') for line in lines[1:4]] == [1, 1, 1]
    assert "Q" not in json.dumps(lines)


NAMES = """
import socket, sys
for host, family in [(it, socket.AF_INET) for it in sys.argv[1:]] + [("six.test", socket.AF_INET6)]:
    with socket.socket(family) as connection:
        connection.connect((host, 7))
        connection.getpeername()
"""


def test_a_stand_in_address_has_its_name(user_box, lab):
    hosts = [f"h{i}.test" for i in range(20)]
    lab.zone.update({it: [GOOD] for it in [*hosts, "hunter2-hunter2.test"]})
    lab.zone["six.test"] = [GOOD6]
    with Server(greet, (GOOD, 7)), Server(greet, (GOOD6, 7)):
        result, lines = trace(user_box, *allow("*.test:7", f"{GOOD}:7"), "--only",
                              "connect,getpeername", "-e", "KEY=hunter2-hunter2", "python3", "-SI",
                              "-c", NAMES, *hosts, GOOD, "hunter2-hunter2.test")
    assert result.returncode == 0, result.stderr
    addresses = [it["arguments"][1] for it in lines if "htons(7)" in str(it)]
    assert [re.findall(r'"\)? /\* "(.*)" \*/}$', it) for it in addresses] == [
        it for it in [*([it] for it in hosts), [], ["${KEY}.test"], ["six.test"]] for _ in range(2)]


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
    (["-o", "/nowhere/file"], "cannot open --output"), (["-s", "all"], "number of bytes"),
])
def test_bad_options(user_box, words, said):
    assert said in one_line(user_box.cordon("trace", *words, "--", "true"), 125)
