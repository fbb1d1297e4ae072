"""Kills a command, holds it up, or fails one of its calls, at a step of the test's choosing."""

import contextlib
import os
import re
import shutil
import signal
import time

from harness import HANG_GUARD

# Every call by which the review's processes change anything, or wait for the disk.
NEED_ROOM = ("write pwritev copy_file_range mkdir mkdirat symlink symlinkat linkat renameat "
             "renameat2 fsync fdatasync syncfs").split()
CALLS = NEED_ROOM + "openat unlinkat rmdir fchown fchmod fchmodat chmod utimensat".split()

# strace counts the calls of each process apart, so the programs are traced one at a time.
PROGRAMS = {"review": "-f -b execve", "write": "", "core": ""}


def wrapped(box, program, options):
    """A `cordon` that runs cordon-PROGRAM under strace, which writes to `trace`."""
    top, name = box.root / "wrapped", f"cordon-{program}"
    shutil.rmtree(top, ignore_errors=True)
    (top / "libexec").mkdir(parents=True)
    shutil.copy(box.binary, top)
    for real in (box.binary.parent / "libexec").iterdir():
        if real.name != name:
            (top / "libexec" / real.name).symlink_to(real)
    box.write(box.root / "trace")
    box.write(top / "libexec" / name, mode=0o755, content=(
        f'#!/bin/sh\nexec strace -qq -o {box.root / "trace"} {PROGRAMS[program]} {options} '
        f'{box.binary.parent / "libexec" / name} "$@"\n'))
    return top / "cordon"


def traced(box, program, call, command, fault=None, step=1):
    """Runs `cordon COMMAND`, and returns its result and the lines of the trace."""
    options = f"-e trace={call}" + (f" -e inject={call}:{fault}:when={step}" if fault else "")
    result = box.native(wrapped(box, program, options), *command)
    return result, (box.root / "trace").read_text().splitlines()


def steps_in(lines):
    """Each call that may change something, as its name and its number in its process."""
    counts, steps = {}, {}
    for line in lines:
        if match := re.match(r"(\d+ +)?(\w+)\(", line):
            key = match.groups()
            counts[key] = counts.get(key, 0) + 1
            if not re.match(r"openat(?!.*O_CREAT)|write\([12],", line[match.start(2):]):
                steps[match[2], counts[key]] = None
    return list(steps)


def resume(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGCONT)


@contextlib.contextmanager
def held_after(box, call, *command, options="", **popen):
    """`cordon COMMAND` as a Popen, with its writer stopped after the first such call.

    The block's end lets it go on, and puts what it says in `process.said`.
    """
    binary = wrapped(box, "write", f"-e inject={call}:signal=STOP:when=1 {options}")
    with box.spawn(binary, *command, **popen) as process:
        try:
            deadline = time.monotonic() + HANG_GUARD
            while "stopped by SIGSTOP" not in (box.root / "trace").read_text():
                assert process.poll() is None, process.stderr.read()
                assert time.monotonic() < deadline
                time.sleep(0.01)
            yield process
        finally:
            resume(process)
        process.said = process.communicate(timeout=HANG_GUARD)[1]
