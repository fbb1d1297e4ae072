"""Processes that are still there when the command ends."""

import gzip
import signal

import pytest

from evidence import read_report
from harness import HANG_GUARD, one_line, read_line
from live import detached

NUMBERS = "".join(f"{n}\n" for n in range(1, 300001))
# With this bound, a wait that should not happen shows as a hang.
PATIENT = ["--linger", "1h"]
WRITER = "exec 3>out; while :; do printf '' >&3; done & "


def result_of(box, name, path):
    assert box.cordon("export", name, path, box.root / "taken").returncode == 0
    return (box.root / "taken" / path).read_bytes()


@pytest.mark.parametrize("script", [
    "seq 300000 > >(gzip -9 >o.gz)",
    "seq 300000 | gzip -9 >o.gz &",
    "seq 300000 >n; setsid -f gzip -9 <n >o.gz",
    "exec > >(gzip -9 >o.gz); seq 300000; sleep 600 &",
    "seq 300000 >n; echo go > >(sleep 3; read -r; gzip <n >o.gz)",
    "(sleep 1; seq 300000 | gzip >o.gz) &",
])
def test_a_leftover_finishes_its_file(box, script):
    assert box.run("bash", "-c", script, options=["--name", "t", *PATIENT]).returncode == 0
    assert gzip.decompress(result_of(box, "t", "o.gz")).decode() == NUMBERS


def test_a_leftover_finishes_the_output(user_box):
    script = "exec > >(sort -n | tee log); seq 300000 -1 1"
    assert user_box.sh(script, options=PATIENT) == NUMBERS
    with detached(user_box, *PATIENT) as name:
        assert user_box.cordon("exec", name, "bash", "-c", script).stdout == NUMBERS


@pytest.mark.parametrize("daemon, name", [
    ("sleep 600", "sleep"), ("sleep 600 <&0", "sleep"), ("sleep 600 | cat", "sleep"),
    ("while :; do sleep 0.5; done", "bash"), ("kill -STOP $BASHPID", "bash"),
    ("python3 -m http.server >/dev/null 2>log", "python3"),
])
def test_an_idle_daemon_is_killed_and_named(user_box, daemon, name):
    def run(*options):
        return user_box.run("bash", "-c", f"{daemon} &", options=["--rm", *PATIENT, *options],
                            input="unread\n")
    line = one_line(run(), 0)
    assert "killed idle" in line and name in line
    assert run("-q").stderr == ""


def test_a_writer_that_is_cut_off_fails_the_run(box):
    report = box.root / "report.json"
    options = ["-q", "--linger", "300ms", "--report", report]
    assert "still writing" in one_line(box.run("sh", "-c", WRITER, options=options), 125)
    assert "incomplete: sh" in read_report(report)["error"]
    assert "still writing" in one_line(box.run("sh", "-c", WRITER + "exit 3", options=options), 3)


def test_a_busy_process_that_writes_nothing_is_only_named(user_box):
    result = user_box.run("sh", "-c", "while :; do :; done &", options=["-q", "--linger", "300ms"])
    assert "still at work: sh" in one_line(result, 0)


def test_a_signal_ends_the_wait(user_box):
    script = WRITER + "(while kill -0 $$; do :; done 2>/dev/null; echo alone) &"
    with user_box.start("run", "--rm", *PATIENT, "sh", "-c", script) as process:
        assert read_line(process.stdout) == "alone"
        process.send_signal(signal.SIGTERM)
        assert process.wait(HANG_GUARD) == 125


def test_exec_leaves_background_work_and_stop_lets_it_finish(user_box):
    script = "(until test -e /tmp/go; do :; done; seq 300000 | gzip -9 >o.gz) &"
    with detached(user_box, *PATIENT, "--", "sh", "-c", "while :; do :; done") as name:
        started = user_box.cordon("exec", name, "sh", "-c", script)
        assert (started.returncode, started.stderr) == (0, "")
        with user_box.start("exec", name, "sh", "-c", "echo ready; read -r _; : >/tmp/go") as go:
            read_line(go.stdout)
            with user_box.start("stop", name) as stop:
                go.stdin.close()
                assert stop.wait(HANG_GUARD) == 0
    assert gzip.decompress(result_of(user_box, name, "o.gz")).decode() == NUMBERS


def test_stop_fails_if_it_cuts_a_writer_off(user_box):
    with detached(user_box, "--linger", "300ms") as name:
        assert user_box.cordon("exec", name, "sh", "-c", WRITER).returncode == 0
        result = user_box.cordon("stop", name)
        assert result.returncode == 125 and "still writing" in result.stderr
