"""The supervisor holds a busy guest on one core for moments. That must not show, nor last."""

import os
import time

import pytest

from harness import HANG_GUARD, read_line
from processes import descendants

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")

BUSY = """
import os, re, sys, threading, time
def be_busy():
    for _ in range(50):
        os.close(os.open("/dev/null", os.O_RDONLY))
"""


@pytest.mark.parametrize("look", [
    "os.sched_getaffinity(0)", "re.search('Cpus_allowed:.*', open('/proc/self/status').read())[0]"])
def test_a_guest_sees_every_core(user_box, look):
    script = BUSY + f"for _ in range(20): be_busy(); print({look}); time.sleep(0.03)"
    assert user_box.output("python3", "-c", script) == user_box.native(
        "python3", "-c", script).stdout


def test_a_guests_own_choice_stands(user_box):
    core = max(os.sched_getaffinity(0))
    script = BUSY + (f"be_busy(); os.sched_setaffinity(0, [{core}]); be_busy(); time.sleep(0.1); "
                     "print(*os.sched_getaffinity(0))")
    assert user_box.output("python3", "-c", script) == f"{core}\n"


def test_no_task_is_left_on_one_core(user_box):
    script = BUSY + """
tasks = [os.getpid()]
for _ in range(10):
    be_busy()
    thread = threading.Thread(target=time.sleep, args=[600], daemon=True)
    thread.start()
    be_busy()
    tasks += [thread.native_id, os.fork() or time.sleep(600)]
print(*tasks, flush=True)
time.sleep(600)
"""
    with user_box.start("run", "python3", "-c", script) as process:
        tasks = [int(word) for word in read_line(process.stdout).split()]
        deadline = time.monotonic() + HANG_GUARD
        while any(os.sched_getaffinity(task) != os.sched_getaffinity(0) for task in tasks):
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.mark.parametrize("whom, core", [("all", min), ("all", max), ("idle guest", min)])
def test_the_operators_choice_stands(user_box, whom, core):
    script = BUSY + """
import select
print(os.getpid(), flush=True)
while not select.select([0], [], [], 0 if sys.argv[1] == "all" else None)[0]:
    be_busy()
for _ in range(10):
    be_busy(), time.sleep(0.01)
print("done", flush=True)
time.sleep(600)
"""
    chosen = {core(os.sched_getaffinity(0))}
    with user_box.start("run", "python3", "-c", script, whom) as process:
        guest = int(read_line(process.stdout))
        tasks = [guest] if whom != "all" else [
            int(tid) for pid in descendants(process.pid) for tid in os.listdir(f"/proc/{pid}/task")]
        while whom != "all" and os.sched_getaffinity(guest) != os.sched_getaffinity(0):
            time.sleep(0.01)
        for task in tasks:
            os.sched_setaffinity(task, chosen)
        os.write(process.stdin.fileno(), b"\n")
        assert read_line(process.stdout) == "done"
        assert [os.sched_getaffinity(task) for task in tasks] == [chosen] * len(tasks)
