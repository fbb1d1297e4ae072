"""--ci, on a runner that is only its variables and files."""

import os
import pty
import re
import signal
import subprocess

import pytest

from evidence import read_audit, read_report, reported
from harness import HANG_GUARD, one_line, read_line
from lab import own_namespaces

TOKEN = "ghs_0123456789abcdef"


@pytest.fixture
def runner(box):
    temporary = box.root / "temp"
    box.env.update(GITHUB_RUN_ID="7", GITHUB_JOB="test", GITHUB_SHA="abc", GITHUB_TOKEN=TOKEN,
                   RUNNER_TEMP=temporary, GITHUB_ENV=box.write(temporary / "files/env", TOKEN),
                   GITHUB_STEP_SUMMARY=box.write(temporary / "files/summary"))
    return box


def evidence(runner, suffix):
    (path,) = (runner.root / "temp/cordon").glob("*" + suffix)
    return path


def test_steps_share_a_sandbox_and_a_log(runner):
    runner.sh("mkdir dist; echo built >dist/app; touch ~/cache", options=["--ci"])
    assert runner.sh("cat ~/cache dist/app; echo $CI $GITHUB_SHA", options=["--ci"]) == (
        "built\ntrue abc\n")
    assert runner.cordon("export", "dist/*", runner.root / "out").returncode == 0
    assert [path.read_text() for path in (runner.root / "out").rglob("app")] == ["built\n"]
    report = evidence(runner, ".json")
    assert "2 runs" in runner.cordon("audit", "verify", evidence(runner, ".jsonl"),
                                     "--report", report).stdout
    limits = read_report(report)["limits"]
    assert all(limits[key] for key in ("timeout_seconds", "memory_bytes", "pids", "disk_bytes"))
    assert runner.sh("ls", options=["--ci"], env={"GITHUB_JOB": "other"}) == ""


@pytest.mark.parametrize("file", ["memory.max", "memory/memory.limit_in_bytes"])
def test_memory_stays_below_a_containers_limit(user_box, file):
    with own_namespaces():
        subprocess.run(["mount", "-t", "tmpfs", "none", "/sys/fs/cgroup"], check=True)
        user_box.write(f"/sys/fs/cgroup/{file}", f"{400 << 20}\n")
        _, report = reported(user_box, "true", options=["--ci"])
    assert report["limits"]["memory_bytes"] == 300 << 20


def test_the_runners_credentials_are_out_of_reach(runner):
    script = f"""
        git init -q; git remote add origin https://x:{TOKEN}@example.test/a.git
        git config http.https://example.test/.extraheader 'AUTHORIZATION: basic {TOKEN}'
        git config url.https://{TOKEN}@example.test/.insteadOf ssh://example.test/
        git config user.name 'A "quoted" name'
        mkdir -p .git/modules/lib/inner; cp .git/config .git/HEAD .git/modules/lib/inner
        git init -q src/other; cp .git/config src/other/.git; echo src >.git/info/exclude
        cp .git/config .git/more; git config include.path more
    """
    assert runner.native("sh", "-ec", script).returncode == 0
    seen = runner.sh(f"env; grep -rs ghs_ . {runner.root}/temp || true; git status -s; "
                     "git remote get-url origin; git config user.name; git config a.b c",
                     options=["--ci", "--allow-read", runner.root / "temp/files"])
    assert TOKEN not in seen and seen.endswith('https://example.test/a.git\nA "quoted" name\n')
    assert "--secret" in one_line(runner.run("true", options=["--ci", "-e", "GITHUB_TOKEN"]), 125)


def test_output_cannot_command_the_runner(runner):
    runner.write(".env")
    runner.write("##[error]/.env")
    result = runner.run("bash", "-c", r"""
        printf '::error::a\n \t::warning::b\nc\r::debug::d\n:\342\200\215:notice::e\n'
        printf :; sleep 0.05; printf ':add-mask::f\nx ##[group]g ##vso[task.h]\nstd::vector\n'
        printf 'line' >&2; cat .env \#*/.env 2>&-; sleep 0.05; printf '::error::i\n:' >&2
    """, options=["--ci"])
    visible = re.sub(r"[^ -~\n]", "", result.stdout + result.stderr)
    assert not re.search(r"^ *::|##\w*\[", visible, re.MULTILINE)
    assert "\nstd::vector\n" in visible and "error]/.env" in visible and visible.endswith("\n")


def test_nor_can_it_where_the_runner_reads_a_terminal(runner):
    ours, theirs = pty.openpty()
    os.fchown(theirs, runner.identity.uid, -1)
    with open(ours, "rb", buffering=0) as screen, open(theirs, "rb"):
        runner.run("sh", "-c", "echo ::error::a; echo ::error::b >&0; echo end", options=["--ci"],
                   env={"GITHUB_ACTIONS": "true"}, stdin=theirs, stdout=theirs, stderr=theirs)
        shown = b""
        while b"end" not in shown:
            shown += screen.read(4096)
    assert b":\\:error::a" in shown and b"::error" not in shown


def test_a_detached_sandbox_is_summed_up_in_the_step_that_stops_it(runner):
    later = runner.write(runner.root / "temp/files/later")
    name = runner.cordon("run", "--ci", "-d").stdout.strip()
    assert runner.cordon("stop", name, env={"GITHUB_STEP_SUMMARY": later}).returncode == 0
    assert "stopped" in later.read_text()


def test_the_summary_escapes_guest_text(runner):
    runner.run("bash", "-c", "name='a`<img src=x>[b](c)'; cp /bin/true \"$name\"; \"./$name\"; "
               "getent hosts refused.test", options=["--ci"])
    summary = runner.env["GITHUB_STEP_SUMMARY"].read_text()
    assert r"/a\x60\x3cimg src=x>\x5bb](c)`" in summary and "- `/usr/bin/cp`" in summary
    assert "`--allow-net refused.test`" in summary and "**Changes:** 1 added" in summary


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda it: it.name)
def test_cancelling_ends_every_guest_and_reports(runner, number):
    script = "trap '' INT TERM; " * (number == signal.SIGINT) + "echo ready; sleep 600"
    with runner.start("run", "--ci", "--", "sh", "-c", script) as job:
        assert read_line(job.stdout) == "ready"
        job.send_signal(number)
        assert job.wait(HANG_GUARD) == 128 + number
    assert read_report(evidence(runner, ".json"))["cause"] == "stopped"
    assert read_audit(evidence(runner, ".jsonl"))[-1]["event"] == "exit"
