"""--detach, `exec`, `stop` and `allow`."""

import os
import pty
import signal
import subprocess

import harness
import lab
import pytest
from evidence import read_audit, read_report
from harness import HANG_GUARD, WAIT, one_line, read_line
from live import SERVER, detached


def inside(box, name, script, *options, **keywords):
    return box.cordon("exec", name, *options, "--", "sh", "-c", script, **keywords)


def test_a_server_outlives_the_command_that_started_it(box):
    report = box.root / "report.json"
    with detached(box, "--report", report) as name:
        assert inside(box, name, "echo hello >page; " + SERVER).returncode == 0
        for _ in range(3):
            assert inside(box, name, "curl -s localhost:8000/page").stdout == "hello\n"
        assert "1 added, kept in sandbox" in one_line(box.cordon("stop", name), 0)
        assert read_report(report)["cause"] == "stopped"
        assert box.cordon("diff", name, "--name-status").stdout.split() == ["A", "page"]
        assert "is not running" in one_line(inside(box, name, "true"), 125)


def test_a_server_outlives_a_command_on_a_terminal(box):
    ours, theirs = pty.openpty()
    os.fchown(theirs, box.identity.uid, -1)
    with detached(box) as name, open(ours, "rb"), open(theirs, "rb"):
        script = 'test -t 0 && test -c "$(tty)" && : </dev/tty && { ' + SERVER + "; }"
        assert inside(box, name, script, stdout=theirs, stderr=theirs,
                      stdin=theirs).returncode == 0
        assert inside(box, name, "curl -fs localhost:8000").returncode == 0


def test_streams_status_variables_and_directory(box):
    box.write("sub/file")
    with detached(box, "-e", "FIRST=1") as name:
        result = inside(box, name, "cat; pwd; echo $FIRST $SECOND $HIDDEN >&2; exit 7", "-e",
                        "SECOND=2", input="typed\n", cwd=box.project / "sub", env={"HIDDEN": "3"})
        assert (result.returncode, result.stderr) == (7, "1 2\n")
        assert result.stdout == f"typed\n{box.project}/sub\n"
        assert inside(box, name, "seq 200000").stdout.endswith("\n199999\n200000\n")
        assert box.cordon("exec", "-w", "/tmp", "--", "pwd").stdout == "/tmp\n"
        assert "not found" in one_line(box.cordon("exec", name, "nothing"), 127)
        assert "--workdir" in one_line(inside(box, name, "true", "-w", "/nowhere"), 126)


def test_the_operators_files_are_not_handed_in(box):
    given = box.write(box.root / "input", "mine\n")
    with detached(box) as name, open(given) as file:
        result = inside(box, name, "cat; chmod 0 /dev/stdin; echo x >/dev/stdin", stdin=file)
    assert result.stdout == given.read_text() == "mine\n" and given.stat().st_mode & 0o777 == 0o644


def test_signals_and_timeouts_end_one_command_only(box):
    with detached(box) as name:
        assert "timed out" in one_line(inside(box, name, "sleep 600", "--timeout", "50ms"), 124)
        for number in (signal.SIGTERM, signal.SIGKILL):
            with box.start("exec", name, "sh", "-c", "echo $$; exec sleep 600") as client:
                pid = read_line(client.stdout)
                client.send_signal(number)
                assert client.wait(HANG_GUARD) in (128 + number, -number)
            assert inside(box, name, f"while kill -0 {pid}; do sleep 0.01; done").returncode == 0


def test_the_policy_holds_and_its_lines_reach_the_command(box):
    box.write(".env", "secret")
    log = box.root / "audit.jsonl"
    with detached(box, "--audit", log, "--memory", "64M", "--max-output", "1K") as name:
        assert "cordon: denied: cat tried to read" in inside(box, name, "cat .env").stderr
        assert "--max-output" in one_line(inside(box, name, "yes"), 137)
        result = box.cordon("exec", name, "perl", "-e", "$hog = 'x' x (200 << 20); sleep 600")
        assert "--memory" in one_line(result, 137)
    assert ["cat", ".env"] in [line["arguments"] for line in read_audit(log, "exec")]


def test_stop_waits_for_a_run_that_is_ending_by_itself(box):
    """The run has closed its socket, and is held up before it is ready for review."""
    with box.start("run", "--name", "late", "--", "sh", "-c", "touch made; " + WAIT) as run:
        assert read_line(run.stdout) == "ready"
        (box.state / "sandboxes/late/control").unlink()
        with box.start("stop", "late") as stop:
            with pytest.raises(subprocess.TimeoutExpired):
                stop.wait(0.2)
            run.terminate()
            assert stop.wait(HANG_GUARD) == 0
            assert box.cordon("discard", "late").returncode == 0


def test_a_detached_command_is_the_first_of_many(box):
    with detached(box, "--name", "mine", "--", "touch", "/tmp/made") as name:
        assert name == "mine"
        assert inside(box, name, "until test -e /tmp/made; do sleep 0.01; done").returncode == 0
        assert "running" in box.cordon("ls").stdout


def test_a_failed_start_is_reported_by_the_starter(box):
    assert "not found" in one_line(box.run("nothing", options=["-d"]), 127)
    assert "/nowhere" in one_line(box.cordon("run", "-d", "--allow-read", "/nowhere"), 125)
    assert harness.sandboxes(box) == []


def test_a_foreground_run_can_be_joined_and_stopped(box):
    script = "echo shared >/tmp/note; trap '' TERM; " + WAIT
    with box.start("run", "--rm", "--name", "front", "--", "sh", "-c", script) as run:
        assert read_line(run.stdout) == "ready"
        assert inside(box, "front", "cat /tmp/note").stdout == "shared\n"
        assert box.cordon("stop", "front").returncode == 0
        assert run.wait(HANG_GUARD) == 143
    assert harness.sandboxes(box) == []


def test_allow_widens_a_running_sandbox(box):
    with lab.Server(lab.greet) as server, detached(box) as name:
        def connect():
            return box.cordon("exec", name, "python3", "-c", lab.CONNECT, address).stdout
        address = f"localhost:{server.port}"
        assert connect() == "ECONNREFUSED\n"
        assert "not a rule" in one_line(box.cordon("allow", name, "--allow-net", "a b"), 125)
        assert box.cordon("allow", name, "--allow-net", address).returncode == 0
        assert connect() == "hello\n"


def test_a_reader_that_leaves_ends_the_command(user_box):
    with detached(user_box) as name:
        script = '"$0" exec "$1" yes | head -1; echo $PIPESTATUS'
        assert user_box.native("bash", "-c", script, user_box.binary, name).stdout == "y\n141\n"


def test_the_limits_of_one_command_are_logged(user_box):
    log = user_box.root / "audit.jsonl"
    with detached(user_box, "--audit", log, "--max-output", "1K") as name:
        assert user_box.cordon("exec", name, "yes").returncode == 137
        assert user_box.cordon("exec", "--timeout", "1ms", name, "sleep", "600").returncode == 124
    assert [line["limit"] for line in read_audit(log, "limit")] == ["max-output", "timeout"]
