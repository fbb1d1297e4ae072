"""The command line: options, defaults, state, standard descriptors, signals and messages."""

import contextlib
import fcntl
import json
import os
import re
import shlex
import shutil
import signal
import socket
import stat
import subprocess
import time

import pytest

from harness import (
    HANG_GUARD, NOBODY, ROOT, WAIT, Box, growing_timeouts, one_line, read_line, sandboxes)


def suggested(line):
    return shlex.split(line.partition(" it with ")[2])


def reported(box, *command, options=(), **keywords):
    path = box.root / "report.json"
    result = box.run(*command, options=[*options, "--report", path], **keywords)
    report = json.loads(path.read_text())
    assert report["version"] == 1
    assert report["exit_status"] == result.returncode
    return report


def supervisor_of(process):
    with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
        return int(children.read())


def test_help_and_version(user_box):
    assert re.fullmatch(r"cordon \d+\.\d+\.\d+\n", user_box.cordon("--version").stdout)
    overview = user_box.cordon("--help").stdout
    for command in ("run", "doctor", "syscalls", "selftest"):
        assert f"\n  {command} " in overview
        result = user_box.cordon(command, "--help")
        assert result.returncode == 0 and f"cordon {command}" in result.stdout
        assert user_box.cordon("help", command).stdout == result.stdout


@pytest.mark.parametrize("arguments, expected", [
    ([], "no command given"),
    (["rnu"], "did you mean 'cordon run'"),
    (["rm", "work"], "did you mean 'cordon discard'"),
    (["make"], "cordon run -- make"),
    (["run"], "no command to run"),
    (["run", "--timout", "1", "true"], "did you mean --timeout"),
    (["run", "--timeout", "soon", "true"], "not a duration"),
    (["run", "-C", ".", "--no-target", "true"], "contradict"),
    (["run", "-C", "missing", "true"], "No such file"),
    (["run", "--allow-read", "/proc/self", "true"], "its own /proc"),
    (["run", "--allow-read", "../state", "true"], "state directory"),
    (["run", "--user", "root", "true"], "only root"),
    (["run", "--report", "missing/report", "true"], "--report"),
    (["run", "--\x1b[2J\n"], r"--\x1b[2J\n"),
    (["doctor", "extra"], "unexpected 'extra'"),
    (["syscalls", "--jsno"], "did you mean --json"),
])
def test_a_mistake_gets_one_line(user_box, arguments, expected):
    result = user_box.cordon(*arguments)
    assert expected in one_line(result, 125)
    assert result.stdout == ""
    assert sandboxes(user_box) == []


def test_a_helper_is_found_where_it_is_installed(user_box):
    binary = user_box.root / "bin/cordon"
    binary.parent.mkdir()
    shutil.copy(user_box.binary, binary)
    assert "cannot find cordon-selftest" in one_line(user_box.native(binary, "selftest"), 125)
    user_box.write("../libexec/cordon/cordon-selftest", '#!/bin/sh\necho "$@"', 0o755)
    assert user_box.native(binary, "selftest", "--json").stdout == f"{binary} --json\n"


@pytest.mark.parametrize("command, options, status, cause, number", [
    (["true"], [], 0, "exited", None),
    (["sh", "-c", "exit 124"], ["--timeout", "1h"], 124, "exited", None),
    (["sh", "-c", "kill -KILL $$"], [], 137, "signaled", 9),
    (["no-such-program"], [], 127, "not_found", None),
    (["/etc/passwd"], [], 126, "cannot_execute", None),
    (["true"], ["--wrong"], 125, "cordon_failed", None),
])
def test_status_and_cause(box, command, options, status, cause, number):
    report = reported(box, *command, options=options)
    assert (report["exit_status"], report["cause"], report["signal"]) == (status, cause, number)
    assert (report["error"] is not None) == (status in (125, 126, 127))
    assert (report["walls"] is None) == (status == 125)
    assert (report["target_changed"], report["sandbox"]) == (False, None)


@pytest.mark.parametrize("script", [
    "echo ready; sleep 1000", "trap '' TERM; echo ready; sleep 1000", "echo ready; kill -STOP $$"])
def test_timeout(user_box, script):
    for limit in growing_timeouts():
        log, output = user_box.root / f"log-{limit}", user_box.root / "output"
        with open(output, "w") as stdout:
            options = ["--timeout", limit, "--log", log]
            report = reported(user_box, "sh", "-c", script, options=options, stdout=stdout)
        assert (report["exit_status"], report["cause"]) == (124, "timeout")
        assert re.fullmatch(r"cordon: timed out after [\d.]+m?s; .*\n", log.read_text())
        if output.read_text():
            break


def has_reaped_a_child(process):
    with open(f"/proc/{process.pid}/stat") as status:
        faults_of_children = status.read().rpartition(")")[2].split()[8]
    return faults_of_children != "0"


def test_a_full_standard_error_does_not_hold_up_the_timeout(user_box):
    user_box.write(".env")
    script = "cat .env 2>/dev/null; echo ready; sleep 1000"

    def fill():
        os.write(2, bytes(fcntl.fcntl(2, fcntl.F_GETPIPE_SZ)))

    for limit in growing_timeouts():
        with user_box.start("run", "--timeout", limit, "sh", "-c", script,
                            preexec_fn=fill) as process:
            give_up = time.monotonic() + HANG_GUARD
            while not has_reaped_a_child(process):
                assert time.monotonic() < give_up
                time.sleep(0.02)
            output, errors = process.communicate(timeout=HANG_GUARD)
        assert process.returncode == 124
        if output:
            assert "cordon: denied" in errors
            break


def test_environment(box):
    host = {"TOKEN": "secret", "WANTED": "yes", "TZ": "UTC", "USER": "ann"}
    output = box.output("env", options=["-e", "WANTED", "-e", "SET=a=b"], env=host)
    assert dict(line.split("=", 1) for line in output.splitlines()) == {
        **box.env, "HOME": str(box.home), "TZ": "UTC", "USER": "ann", "WANTED": "yes", "SET": "a=b",
    }


def test_start_directory(box):
    inner = box.write("inner/file").parent
    assert box.output("pwd", options=["-C", ".."], cwd=inner) == f"{inner}\n"
    assert box.output("pwd", options=["-C", box.project], cwd="/") == f"{box.project}\n"
    assert box.sh(f"ls -A; touch new; test ! -e {box.project}", options=["--no-target"]) == ""
    assert sandboxes(box) == []


def test_a_start_directory_of_ones_choice(user_box):
    inner = user_box.write("inner/file").parent
    assert user_box.output("pwd", options=["-w", "inner"]) == f"{inner}\n"
    assert user_box.output("pwd", options=["-C", "..", "-w", "../inner"], cwd=inner) == f"{inner}\n"
    assert user_box.output("pwd", options=["--workdir", "/tmp"]) == "/tmp\n"
    assert user_box.output("pwd", options=["-w", "~/"]) == f"{user_box.home}\n"
    user_box.sh("mkdir made", options=["--name", "work"])
    assert user_box.output("pwd", options=["--name", "work", "-w", "made"]).endswith("/made\n")
    hidden = user_box.write("../hidden/file").parent
    for wrong in ("made", "inner/file", hidden):
        line = one_line(user_box.run("true", options=["-w", wrong]), 125)
        assert f"{wrong}'" in line and " -w" in line


def test_the_home_is_shown_only_when_named(box):
    box.write("../home/key", "secret\n")
    assert "home directory" in one_line(box.run("true", cwd=box.home), 125)
    assert box.output("cat", "key", options=["-C", "."], cwd=box.home) == "secret\n"
    assert box.sh("ls -A ~; ls", cwd=box.root).split() == ["home", "project"]


@pytest.mark.parametrize("home", ["/", "/usr", "/etc", "/nonexistent", None])
def test_an_odd_home_is_replaced_or_made(box, home):
    assert box.sh("test -e /etc/passwd; touch ~/new; ls -A ~", env={"HOME": home}) == "new\n"


def test_tmp_as_the_target(box):
    box.write("file", "seen\n")
    target = box.root.parent
    assert box.output("cat", "file", options=["--rm", "-C", target]) == "seen\n"
    assert box.run("ls", box.state, options=["--rm", "-C", target]).returncode == 2


def test_allow_read_by_the_name_that_was_typed(box):
    box.write("../store/v1/file", "data\n")
    box.write("../store/other")
    (box.home / "current").symlink_to("../store/v1")
    script = "cat ~/current/file; ls ~/current/.."
    assert box.sh(script, options=["--allow-read", box.home / "current"]) == "data\nv1\n"


def test_read_only(box):
    result = box.run("touch", "new", options=["--read-only"])
    assert result.returncode == 1 and "Read-only file system" in result.stderr


def test_a_denial_names_program_object_and_remedy(box):
    secret = box.write("a b/.env", "KEY=1\n")
    line = box.run("cat", secret).stderr.split("cordon: denied: ")[1].splitlines()[0]
    assert "cat" in line and str(secret) in line
    assert box.output("cat", secret, options=suggested(line)) == "KEY=1\n"
    [denial] = reported(box, "cat", secret)["denials"]
    assert (denial["action"], denial["object"]) == ("read", str(secret))


def test_a_denial_is_escaped(user_box):
    user_box.write("\x1b[2J\n\u202e/.env")
    result = user_box.run("sh", "-c", "cat */.env 2>/dev/null")
    assert r"\x1b[2J\n\xe2\x80\xae" in one_line(result, 1)


@pytest.mark.parametrize("shebang, command", [
    ("", "tool"), ("#!{tool}", "./script"), ("#!/usr/bin/env tool", "./script"),
])
def test_the_hint_for_a_hidden_program_works(box, shebang, command):
    tool = box.write("../home/bin/tool", "#!/bin/sh\necho works", 0o755)
    box.write("script", shebang.format(tool=tool) + "\n", 0o755)
    box.env["PATH"] += f":{tool.parent}"
    result = box.run(command)
    assert result.returncode == 127
    assert box.output(command, options=suggested(result.stderr)) == "works\n"


def test_a_hidden_path_entry_is_mentioned(user_box):
    tool = user_box.write("../home/bin/true", "#!/bin/sh\necho mine", 0o755)
    user_box.env["PATH"] = f"{tool.parent}:{user_box.env['PATH']}"
    line = one_line(user_box.run("true"), 0)
    assert user_box.output("true", options=suggested(line)) == "mine\n"
    assert user_box.run("true", options=["-q"]).stderr == ""


def test_a_hidden_repository_is_mentioned_after_a_failure(user_box):
    user_box.write(".git/HEAD")
    inner = user_box.write("inner/file").parent
    assert f"-C {user_box.project}\n" in one_line(user_box.run("false", cwd=inner), 1)
    assert user_box.run("true", cwd=inner).stderr == ""
    assert user_box.run("false").stderr == ""


def test_only_changes_to_the_target_are_kept(box):
    assert box.run("touch", "/tmp/new", box.home / "new").stderr == ""
    assert box.run("touch", "new", options=["--rm"]).stderr == ""
    assert sandboxes(box) == []
    line = one_line(box.run("touch", "new"), 0)
    [kept] = sandboxes(box)
    assert f"'cordon diff {kept.name}'" in line
    assert stat.S_IMODE(box.state.stat().st_mode) == 0o700
    report = reported(box, "touch", "new")
    assert report["target_changed"]
    assert box.state / "sandboxes" / report["sandbox"]["name"] in sandboxes(box)


def test_a_leftover_is_removed_but_a_running_sandbox_is_not(user_box):
    with user_box.start("run", "--rm", "sh", "-c", "echo x >new; " + WAIT) as process:
        read_line(process.stdout)
        [running] = sandboxes(user_box)
        user_box.native(user_box.binary, "run", "--rm", "true")
        assert sandboxes(user_box) == [running]
        process.kill()
    assert user_box.native("flock", running, "true").returncode == 0
    user_box.output("true", options=["--rm"])
    assert sandboxes(user_box) == []


def test_losing_the_supervisor_keeps_the_sandbox(user_box):
    with user_box.start("run", "sh", "-c", "touch new; " + WAIT) as process:
        read_line(process.stdout)
        os.kill(supervisor_of(process), signal.SIGKILL)
        assert process.wait(HANG_GUARD) == 125
        [kept] = sandboxes(user_box)
        assert re.search(f"killed by signal 9.*\n.*{kept.name}", process.stderr.read())


def test_where_the_state_goes(user_box):
    unset = {"CORDON_STATE_DIR": None}
    xdg = {**unset, "XDG_STATE_HOME": user_box.root / "xdg"}
    for env, place in ((unset, "home/.local/state"), (xdg, "xdg")):
        path = reported(user_box, "touch", "a", env=env)["sandbox"]["path"]
        assert path.startswith(f"{user_box.root}/{place}/cordon/")
    line = one_line(user_box.run("touch", "a", env={**unset, "HOME": "/nonexistent"}), 0)
    shutil.rmtree(re.search(r"in (/(var/)?tmp/cordon-\d+/sandboxes/\w+), a temporary", line)[1])


def test_an_unsuitable_state_directory_is_left_alone(user_box):
    assert "another user" in one_line(user_box.run("true", env={"CORDON_STATE_DIR": "/usr"}), 125)
    user_box.write("../state/unrelated")
    assert "other things" in one_line(user_box.run("true"), 125)
    assert stat.S_IMODE(user_box.state.stat().st_mode) == 0o755


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
def test_user(installed):
    with contextlib.ExitStack() as stack:
        box = Box(ROOT, installed)
        stack.callback(box.remove)
        box.root.chmod(0o777)
        log = box.root / "log"
        output = box.sh("id -u; id -G", options=["--user", NOBODY, "--log", log])
        assert output == f"{NOBODY}\n{NOBODY}\n"
        assert log.stat().st_uid == NOBODY


def test_closed_descriptors_become_null(user_box):
    script = '"$0" run --rm -- sh -c "cat && echo lost >&2 && echo done" <&- 2>&-'
    assert user_box.native("sh", "-c", script, user_box.binary).stdout == "done\n"


@pytest.mark.parametrize("path, flags", [("/usr", os.O_RDONLY), ("/etc/passwd", os.O_PATH)])
def test_a_handle_is_no_standard_input(user_box, path, flags):
    fd = os.open(path, flags)
    result = user_box.run("true", stdin=fd)
    os.close(fd)
    assert "standard input is" in one_line(result, 125)


def test_other_descriptors_stay_outside(user_box):
    with open(user_box.write("../leak")) as leak:
        with user_box.start("run", "sh", "-c", WAIT, pass_fds=[leak.fileno()]) as process:
            read_line(process.stdout)
            listing = ["ls", "-l", f"/proc/{supervisor_of(process)}/fd"]
            assert leak.name not in subprocess.run(listing, capture_output=True, text=True).stdout
        script = f"test ! -e /dev/fd/{leak.fileno()}"
        assert user_box.run("sh", "-c", script, pass_fds=[leak.fileno()]).returncode == 0


def test_a_tcp_socket_is_relayed(user_box):
    with socket.create_server(("127.0.0.1", 0)) as server:
        ours = socket.create_connection(server.getsockname(), HANG_GUARD)
        theirs = server.accept()[0]
    script = "test -p /dev/stdin && cat && head -c 5000000 /dev/zero && echo end >&2"
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with ours, user_box.start("run", "sh", "-c", script, **streams) as process:
        theirs.close()
        ours.sendall(b"hello")
        ours.shutdown(socket.SHUT_WR)
        assert ours.makefile("rb").read() == b"hello" + bytes(5000000) + b"end\n"
        assert process.wait(HANG_GUARD) == 0


@pytest.mark.parametrize("kind", [socket.SOCK_DGRAM, socket.SOCK_STREAM])
def test_unix_sockets_are_relayed(user_box, kind):
    ours, theirs = socket.socketpair(type=kind)
    with ours, theirs:
        user_box.sh("test -p /dev/stdout; echo hello", stdout=theirs)
        assert ours.recv(100) == b"hello\n"


def test_an_appended_log_keeps_what_it_had(user_box):
    log = user_box.write(user_box.root / "log", "earlier\n")
    with open(log, "a") as out:
        script = "python3 -c 'import os; os.ftruncate(1, 0)' 2>/dev/null || echo new"
        user_box.sh(script, stdout=out)
    assert log.read_text() == "earlier\nnew\n"


def test_shared_flags_are_restored(user_box):
    with open(user_box.root / "out", "w") as out:
        before = fcntl.fcntl(out, fcntl.F_GETFL)
        script = "import fcntl, os; fcntl.fcntl(1, fcntl.F_SETFL, os.O_NONBLOCK | os.O_APPEND)"
        user_box.output("python3", "-c", script, stdout=out)
        assert fcntl.fcntl(out, fcntl.F_GETFL) == before


@pytest.mark.parametrize("name", ["INT", "QUIT", "TERM", "HUP", "USR1", "USR2", "WINCH"])
def test_signals_reach_the_command(user_box, name):
    script = f"trap 'touch new; exit 7' {name}; echo ready; while :; do sleep 0.05; done"
    number = signal.Signals["SIG" + name]
    with user_box.start("run", "sh", "-c", script) as process:
        read_line(process.stdout)
        process.send_signal(number)
        assert process.wait(HANG_GUARD) == 7
    assert len(sandboxes(user_box)) == 1


def test_the_command_inherits_what_was_ignored_and_no_more(user_box):
    show = ["grep", "^Sig[BI]", "/proc/self/status"]
    of_the_c_library = 3 << 31  # posix_spawn leaves these two ignored, and Python cannot reset them

    def masks(*command):
        lines = user_box.native("nohup", *command).stdout.splitlines()
        return [int(line.split()[1], 16) & ~of_the_c_library for line in lines]

    assert masks(user_box.binary, "run", *show) == masks(*show) == [0, 1 << signal.SIGHUP - 1]


def test_doctor(box):
    result = box.cordon("doctor", "--json")
    findings = json.loads(result.stdout)
    checks = {check["name"]: check for check in findings["checks"]}
    assert result.returncode == 0 and findings["usable"]
    assert {**findings["walls"], "cgroup": False} == reported(box, "true")["walls"]
    assert checks["state_directory"]["detail"] == str(box.state)
    assert all((check["status"] == "ok") == (check["remedy"] is None) for check in checks.values())
    assert "cordon runs here" in box.cordon("doctor").stdout
    assert sandboxes(box) == []


def test_doctor_fails_when_cordon_cannot_run(user_box):
    result = user_box.cordon("doctor", env={"CORDON_STATE_DIR": "/usr"})
    assert result.returncode == 1 and "cannot run here" in result.stdout


def test_syscalls(user_box):
    rows = json.loads(user_box.cordon("syscalls", "--json").stdout)
    calls = {row["name"]: row for row in rows}
    actions = [calls[name]["action"] for name in ("read", "openat", "mount")]
    assert actions == ["pass", "serve", "refuse"]
    assert calls["execve"]["continued"] and not calls["openat"]["continued"]
    assert calls["ioctl"]["rules"]["pass"]
    assert all(row["reason"] for row in rows)
    table = user_box.cordon("syscalls").stdout
    page = user_box.cordon("syscalls", "--markdown").stdout
    assert all(f" {name} " in table and f"`{name}`" in page for name in calls)
