"""An apply that is killed, or finds the disk full, at each of its steps in turn."""

import itertools
import re

import pytest

import harness
from reviewing import apply, expected_after, guest, host, names, succeeded, tree

# Every call by which an apply changes anything, or waits for the disk.
NEED_ROOM = ("write pwritev copy_file_range mkdirat symlinkat linkat renameat renameat2 fsync "
             "fdatasync").split()
CALLS = NEED_ROOM + "openat unlinkat fchown fchmod chmod utimensat".split()
SCRIPT = """
    echo more >> a; rm b; mv src moved; chmod 600 moved/one; rm -r lib; echo file > lib
    mkdir -p new/closed; echo 1 > new/closed/f; ln new/closed/f twin; chmod 555 new/closed
    ln -s a link; mv c t; mv d c; mv t d; echo kept > ~/cache
"""


def prepare(installed):
    box = harness.Box(harness.USER, installed)
    for path in ("a", "b", "c", "d", "src/one", "src/deep/two", "lib/three"):
        box.write(path, path)
    new = expected_after(box, SCRIPT)
    guest(box, SCRIPT)
    return box, tree(box.project), new


def traced_apply(box, call, *options):
    trace = box.root / "trace"
    result = box.native("strace", "-o", trace, "-e", f"trace={call}", *options, box.binary, "apply")
    return result, trace.read_text().splitlines()


def steps_of(installed, call):
    """The numbers of the calls of this name that a whole apply makes, but for mere reading."""
    box, _, _ = prepare(installed)
    result, lines = traced_apply(box, call)
    box.remove()
    succeeded(result)
    return [number for number, line in zip(itertools.count(1), lines[:-1])
            if not re.match(r"openat(?!.*O_CREAT)|write\(2,", line)]


def interrupt_at_each_step(installed, call, fault):
    for step in steps_of(installed, call):
        box, old, new = prepare(installed)
        try:
            result, lines = traced_apply(box, call, "-e", f"inject={call}:{fault}:when={step}")
            assert "INJECTED" in "".join(lines) or "SIGKILL" in lines[-1], step
            said = succeeded(box.native(box.binary, "diff", "--name-status")).stderr
            assert tree(box.project) in (old, new), step
            if tree(box.project) == old:
                assert result.returncode != 0, step
                apply(box)
            elif result.returncode != 0:
                assert "interrupted apply" in said or names(box) == [], step
            assert tree(box.project) == new and names(box) == [], step
            assert guest(box, "cat ~/cache a") == "kept\namore\n", step
        finally:
            box.remove()


@pytest.mark.parametrize("call", CALLS)
def test_killed_at_each_step(installed, call):
    interrupt_at_each_step(installed, call, "signal=KILL")


@pytest.mark.parametrize("call", NEED_ROOM)
def test_out_of_room_at_each_step(installed, call):
    interrupt_at_each_step(installed, call, "error=ENOSPC")


def test_no_kind_of_step_is_left_out(installed):
    box, _, _ = prepare(installed)
    _, lines = traced_apply(box, "%file,%desc")
    box.remove()
    harmless = re.compile("stat|access|read|close|exec|mmap|seek|fcntl|flock|ioctl|get|list|poll")
    made = {line.split("(")[0] for line in lines[:-1]}
    assert {call for call in made if not harmless.search(call)} <= set(CALLS)
    assert set(CALLS) - made <= {"copy_file_range"}  # which of the two copies is the disk's choice


@pytest.mark.parametrize("command", [["diff"], ["apply"], ["run", "--name", "work", "true"],
                                     ["export", "a", "../out"], ["discard"]])
def test_the_next_command_completes_it_and_says_so(installed, command):
    box, _, new = prepare(installed)
    try:
        traced_apply(box, "renameat2", "-e", "inject=renameat2:signal=KILL:when=2")
        assert tree(box.project) != new
        host(box, "echo late > a")
        said = succeeded(box.native(box.binary, *command)).stderr
        assert "completed an interrupted apply" in said and tree(box.project).keys() == new.keys()
        assert "late\n" in [path.read_text() for path in
                            (box.project / "a", *box.state.glob("saved/*/a"))]
    finally:
        box.remove()
