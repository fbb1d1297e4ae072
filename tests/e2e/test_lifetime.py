"""No guest outlives its sandbox, however the sandbox ends."""

import contextlib
import os
import select
import signal
from pathlib import Path

import pytest

import harness
from processes import descendants

# Guests that are hard to end, each in a session of its own: deaf to signals, stopped, blocked in a
# served call, and busy making served calls. The alarm bounds their lives.
STUBBORN = """
import os, signal, sys, time
def stay(how):
    told, tell = os.pipe()
    if os.fork() != 0:
        return os.read(told, 1)
    os.setsid()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    signal.alarm(600)
    os.write(tell, b"x")
    how()
    os._exit(0)
def busy():
    while True:
        os.access(".", os.F_OK)
os.mkfifo("/tmp/fifo")
stay(lambda: time.sleep(600))
stay(lambda: os.kill(os.getpid(), signal.SIGSTOP))
stay(lambda: open("/tmp/fifo"))
stay(busy)
print("ready", flush=True)
sys.stdin.readline()
"""
STUBBORN_GUESTS = 5


def is_supervisor(pid):
    return Path(f"/proc/{pid}/cmdline").read_bytes() == b"cordon-supervisor\0"


@contextlib.contextmanager
def stubborn_sandbox(box):
    """Yields the launcher, and a pidfd for each process below it, parents first."""
    with box.start("run", "--rm", "--linger", "100ms", "python3", "-c", STUBBORN) as launcher:
        assert harness.read_line(launcher.stdout) == "ready"
        handles = {pid: os.pidfd_open(pid) for pid in descendants(launcher.pid)}
        try:
            assert len(handles) > STUBBORN_GUESTS
            yield launcher, handles
        finally:
            for handle in handles.values():
                with contextlib.suppress(ProcessLookupError):
                    signal.pidfd_send_signal(handle, signal.SIGKILL)
                os.close(handle)


def assert_all_end(handles, patience):
    for pid, handle in handles.items():
        assert select.select([handle], [], [], patience)[0], f"process {pid} is still alive"


def test_guests_are_gone_when_cordon_exits(box):
    with stubborn_sandbox(box) as (launcher, handles):
        launcher.stdin.close()
        assert launcher.wait(harness.HANG_GUARD) == 0
        assert_all_end(handles, patience=0)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP],
                         ids=lambda number: number.name)
def test_guests_die_with_the_launcher(box, number):
    with stubborn_sandbox(box) as (launcher, handles):
        launcher.send_signal(number)
        assert_all_end(handles, harness.HANG_GUARD)


def test_guests_die_with_the_supervisor(box):
    with stubborn_sandbox(box) as (launcher, handles):
        supervisor = next(pid for pid in handles if is_supervisor(pid))
        signal.pidfd_send_signal(handles[supervisor], signal.SIGKILL)
        assert_all_end(handles, harness.HANG_GUARD)
        assert launcher.wait(harness.HANG_GUARD) == 125


def test_orphans_are_reaped(box):
    script = """
        orphan=$( (read -r _ <&9 & echo $!) 9<>/tmp/gate >/tmp/pid; cat /tmp/pid)
        test -e /proc/$orphan
        echo >/tmp/gate
        while [ -e /proc/$orphan ]; do sleep 0.01; done
        echo reaped
    """
    assert box.sh("mkfifo /tmp/gate" + script) == "reaped\n"


def test_the_command_may_end_while_others_start(box):
    script = "for n in 1 2 3 4; do (for i in {1..500}; do /bin/true; done) & done; sleep 0.0$1"
    for delay in range(6):
        assert box.run("bash", "-c", script + "; exit 7", "bash", delay,
                       options=["--linger", "1ms"]).returncode == 7
