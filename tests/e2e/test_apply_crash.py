"""An apply, an undo or a sync that is killed, or finds the disk full, at each step in turn."""

import contextlib
import re

import pytest

import harness
from faults import CALLS, NEED_ROOM, PROGRAMS, steps_in, traced
from harness import WAIT, read_line
from reviewing import apply, guest, host, names, saved, succeeded
from scenes import COMMIT, FILES, Scene, SyncScene, state

FAULTS = {"killed": ("signal=KILL", CALLS), "no room": ("error=ENOSPC", NEED_ROOM)}
# Each test takes every fifth step. The first such share is enough for every day.
SHARES = [pytest.param(slice(first, None, 5), id=str(first), marks=[pytest.mark.slow] * (first > 0))
          for first in range(5)]


def interrupt(scene, program, fault, share):
    how, calls = FAULTS[fault]
    met = 0
    for call, step in scene.steps(program, calls)[share]:
        result, lines = traced(scene.box, program, call, [scene.command], how, step)
        print(call, step, result.stderr)
        met += any("INJECTED" in line or "SIGKILL" in line for line in lines)
        scene.check_and_reset(result)
    assert met > 0


@pytest.mark.parametrize("share", SHARES)
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("command", ["apply", "undo"])
@pytest.mark.parametrize("script", [FILES, COMMIT], ids=["files", "commit"])
def test_the_writer_at_each_step(user_box, script, command, fault, share):
    interrupt(Scene(user_box, script, command), "write", fault, share)
    assert guest(user_box, "cat ~/cache a") == "kept\namore\n"


@pytest.mark.parametrize("share", SHARES)
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("command", ["apply", "undo"])
def test_the_planner_at_each_step(user_box, command, fault, share):
    interrupt(Scene(user_box, COMMIT, command), "review", fault, share)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("program, share", [
    *(pytest.param("review", *each.values, id=each.id, marks=pytest.mark.slow) for each in SHARES),
    ("review", slice(None, None, 25)),
    ("write", slice(None)),
])
def test_a_sync_at_each_step(user_box, program, share, fault):
    interrupt(SyncScene(user_box), program, fault, share)


@pytest.mark.parametrize("program", PROGRAMS)
def test_no_kind_of_step_is_left_out(user_box, program):
    Scene(user_box, FILES, "apply")
    _, lines = traced(user_box, program, "%file,%desc", ["apply"])
    harmless = re.compile("stat|access|read|close|exec|mmap|seek|fcntl|flock|ioctl|get|list|poll|"
                          "dup|landlock")
    assert {call for call, _ in steps_in(lines) if not harmless.search(call)} <= set(CALLS)


@pytest.mark.parametrize("program", PROGRAMS)
def test_an_undo_that_has_to_make_its_sandbox(user_box, program):
    scene = Scene(user_box, "echo more >> a", "undo")
    succeeded(user_box.cordon("discard"))
    for call, step in scene.steps(program, ["mkdirat", "renameat", "renameat2", "fdatasync"]):
        succeeded(user_box.cordon("discard"))
        result, _ = traced(user_box, program, call, ["undo"], "signal=KILL", step)
        print(call, step, result.stderr)
        said = user_box.native(user_box.binary, "undo").stderr
        assert state(user_box) == scene.old and names(user_box) == ["M a"], said
        apply(user_box)


def test_a_killed_undo_that_is_run_again_takes_back_no_more(user_box):
    user_box.write("f", "0\n")
    for number in "12":
        guest(user_box, f"echo {number} > f")
        apply(user_box)
    traced(user_box, "write", "renameat2", ["undo"], "signal=KILL")
    said = succeeded(user_box.native(user_box.binary, "undo")).stderr
    assert "completed an interrupted undo" in said and host(user_box, "cat f") == "1\n"


@pytest.mark.parametrize("command", [["diff"], ["apply"], ["run", "--name", "work", "true"],
                                     ["export", "a", "../out"], ["discard"], ["undo", "--list"]])
def test_the_next_command_completes_it_and_says_so(user_box, command):
    scene = Scene(user_box, FILES, "apply")
    traced(user_box, "write", "renameat2", ["apply"], "signal=KILL", 2)
    assert state(user_box) != scene.new
    host(user_box, "echo late > a")
    said = succeeded(user_box.native(user_box.binary, *command)).stderr
    assert "completed an interrupted apply" in said and state(user_box) == scene.new
    assert saved(user_box) == {"a": "late\n"}


def test_another_sandboxs_apply_completes_it_first(user_box):
    Scene(user_box, COMMIT, "apply")
    guest(user_box, "git branch topic", name="other")
    traced(user_box, "write", "renameat2", ["apply", "work"], "signal=KILL")
    assert (user_box.project / ".git/index.lock").exists()
    assert "completed an interrupted apply of sandbox work" in apply(user_box, name="other")
    assert host(user_box, "git log --format=%s; find . -name '*.lock'") == "more\nfirst\n"


def test_a_commit_after_the_kill_stays_and_so_does_gits_own_lock(user_box):
    Scene(user_box, COMMIT, "apply")
    traced(user_box, "write", "renameat2", ["apply"], "signal=KILL")
    host(user_box, "find .git -name '*.lock' -delete; git commit -q --allow-empty -m host;"
                   "touch .git/HEAD.lock")
    succeeded(user_box.native(user_box.binary, "diff"))
    assert host(user_box, "git log -1 --format=%s; git log -1 --format=%s refs/cordon/work;"
                          "find . -name '*.lock'") == "host\nmore\n./.git/HEAD.lock\n"


@contextlib.contextmanager
def running(installed):
    box = harness.Box(harness.USER, installed)
    box.write("a", "a\n")
    box.write("src/one", "one\n")
    script = (f"exec 3>> a; echo 1 >&3; mv src moved; {WAIT}; echo 2 >&3; cat a moved/one; ls")
    try:
        with box.spawn(box.binary, "run", "--name", "work", "bash", "-ec", script) as process:
            assert read_line(process.stdout) == "ready"
            yield box, process
    finally:
        box.remove()


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_running_sandbox_goes_on_after_a_killed_apply(installed, program):
    with running(installed) as (box, _):
        _, lines = traced(box, program, "renameat,renameat2,linkat,fdatasync", ["apply"])
    for call, step in steps_in(lines):
        with running(installed) as (box, process):
            result, _ = traced(box, program, call, ["apply"], "signal=KILL", step)
            assert result.returncode != 0
            assert process.communicate("\n")[0] == "a\n1\n2\none\na\nmoved\n", (call, step)
            assert host(box, "ls -A; cat a") in ("a\nsrc\na\n", "a\nmoved\na\n1\n")
            apply(box)
            assert host(box, "ls -A; cat a") == "a\nmoved\na\n1\n2\n"
