"""Time-outs and limits hold whatever becomes of the launcher."""

import contextlib
import fcntl
import os
import select
import signal

import pytest

from evidence import read_report
from harness import HANG_GUARD, WAIT, growing_timeouts, read_line
from live import detached
from processes import parent_of

STUBBORN = "trap '' TERM; echo $$; while :; do sleep 0.1; done"


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def await_end(pid):
    with contextlib.suppress(ProcessLookupError), open(os.pidfd_open(pid)) as process:
        assert select.select([process], [], [], HANG_GUARD)[0], "the guest still runs"


def outlive(box, arguments, script):
    """Stops cordon until the guest, which prints its id, has ended. Returns cordon's errors."""
    for timeout in growing_timeouts():
        with box.start(*arguments, "--timeout", timeout, "--", "sh", "-c", script) as process:
            if not (guest := process.stdout.readline()):
                continue
            with stopped(process.pid):
                await_end(int(guest))
            assert process.wait(HANG_GUARD) == 124
            return process.stderr.read()


@pytest.mark.parametrize("script", ["echo $$; exec sleep 600", STUBBORN], ids=["term", "kill"])
def test_a_stopped_launcher_extends_nothing(user_box, script):
    assert "timed out" in outlive(user_box, ["run", "--rm"], script)


def test_a_stopped_exec_extends_nothing(user_box):
    with detached(user_box) as name:
        assert "timed out" in outlive(user_box, ["exec", name], "echo $$; exec sleep 600")
        assert user_box.cordon("exec", name, "true").returncode == 0


def test_a_command_that_ended_in_time_has_not_timed_out(user_box):
    report = user_box.root / "report.json"
    for timeout in growing_timeouts():
        with user_box.start("run", "--rm", "--report", report, "--timeout", timeout, "sh", "-c",
                            "echo $$; read -r line; echo done") as process:
            if not (guest := process.stdout.readline()):
                continue
            with stopped(process.pid):
                with contextlib.suppress(BrokenPipeError):
                    os.write(process.stdin.fileno(), b"\n")
                await_end(int(guest))
                select.select([], [], [], int(timeout[:-2]) / 1000)
            process.wait(HANG_GUARD)
            if process.stdout.read() == "done\n" and process.returncode == 0:
                assert read_report(report)["cause"] == "exited"
                return


def test_a_stopped_launcher_lifts_no_limit(user_box):
    script = "import os; print(os.getpid(), flush=True); input(); x = b'x' * (99 << 20); input()"
    with user_box.start("run", "--rm", "--memory", "32M", "python3", "-c", script) as process:
        guest = int(read_line(process.stdout))
        with stopped(process.pid):
            os.write(process.stdin.fileno(), b"\n")
            await_end(guest)
        assert process.wait(HANG_GUARD) == 137


def test_cordon_exits_though_nobody_reads_its_errors(user_box):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    with open(reader), open(writer), user_box.start(
            "run", "--timeout", "100ms", "sh", "-c", "touch work; yes >&2",
            stderr=writer) as process:
        assert process.wait(HANG_GUARD) == 124


def test_exec_can_be_ended_while_the_launcher_is_stopped(user_box):
    with detached(user_box) as name:
        with user_box.start("exec", name, "sh", "-c", "echo $PPID; " + WAIT) as client:
            init = parent_of(int(read_line(client.stdout)))
            with stopped(parent_of(parent_of(init))):
                client.terminate()
                assert client.wait(HANG_GUARD) == 125
            assert "does not answer" in client.stderr.read()


@pytest.mark.slow
def test_the_summary_stays_within_the_limits(user_box):
    """A helper that never ends stands in for a summary that would take too long."""
    build = user_box.root / "build"
    user_box.native("cp", "-a", user_box.binary.parent, build)
    user_box.write(build / "libexec/cordon-review", "#!/bin/sh\nwhile :; do :; done\n", 0o755)
    user_box.binary = build / "cordon"
    result = user_box.run("touch", "work", options=["--cpu-time", "500ms"])
    assert result.returncode == 0
    assert "limits" in result.stderr and "changes, kept in sandbox" in result.stderr
