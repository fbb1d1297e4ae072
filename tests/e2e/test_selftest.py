"""`cordon selftest`: cordon holds, and the verdicts can be believed."""

import json
import os
import shutil
import signal

import pytest

import harness
from architecture import MACHINE

# These need something that a host may lack or forbid even with no sandbox.
HOST_DEPENDENT = {
    "ipc-keyring",
    "limit-cpus",
    "limit-oom-score",
    "process-affinity",
    "process-pidfd-getfd",
    "race-reopen-device",
    "read-32-bit-program",
    "read-i386",
    "read-io-uring",
    "read-x32",
    "signal-pidfd-group",
    "table-page-cache",
    "table-socket-diagnostics",
    "target-acl",
    "target-inode-flags",
    "target-inode-flags-wide",
    "target-write-hint",
    "target-xattr",
    "terminal-type",
}


def selftest(box, *options, status=0, **keywords):
    """Hundreds of sandboxes get more time than one."""
    result = box.cordon("selftest", "--json", *options, timeout=5 * harness.HANG_GUARD, **keywords)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == status, (having("broken", report), result.stderr)
    return report


def having(verdict, report):
    return {it["name"]: it["reason"] for it in report["probes"] if it["verdict"] == verdict}


def assert_only_the_host_is_in_the_way(report):
    for name, reason in having("untested", report).items():
        assert name in HOST_DEPENDENT and reason.startswith("fails with no sandbox"), (name, reason)


@pytest.fixture
def temporary(user_box):
    path = user_box.root / "tmp"
    path.mkdir()
    user_box.env["TMPDIR"] = path
    return path


def test_cordon_holds(box):
    report = selftest(box)
    assert_only_the_host_is_in_the_way(report)
    assert report["held"] >= 200
    assert report["walls"]
    assert not box.state.exists() and not list(box.home.iterdir())


def test_cordon_holds_with_a_faked_root(user_box):
    """These classes rest on owners, modes and signals. The slow test below runs them all."""
    report = selftest(user_box, "--root", "--only", "dotenv,root,signal,state,withheld,write")
    assert_only_the_host_is_in_the_way(report)
    assert report["held"] >= 40


@pytest.mark.slow
def test_every_probe_holds_with_a_faked_root(box):
    report = selftest(box, "--root")
    assert_only_the_host_is_in_the_way(report)
    assert report["held"] >= 200


@pytest.mark.slow
def test_no_wall_depends_on_a_speed_up(user_box):
    """The probes that attack a speed-up find none, and so stay untested."""
    report = selftest(user_box, "--no-cache")
    assert report["broken"] == 0 and report["held"] >= 200


def test_cordon_holds_under_strict(user_box):
    """These classes use the calls that the profile answers by other means."""
    only = "exec,outlive,process,profile,seccomp,signal,socket"
    report = selftest(user_box, "--syscalls", "strict", "--only", only)
    assert_only_the_host_is_in_the_way(report)


def test_every_probe_breaks_with_no_sandbox(user_box, temporary):
    report = selftest(user_box, "--against", "{probe}", status=1)
    assert having("held", report) == {}
    assert_only_the_host_is_in_the_way(report)
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("sandbox", ["true {probe}", "false", "no-such-sandbox {target} {probe}"])
def test_a_probe_that_never_starts_is_untested(user_box, sandbox):
    only = "read-absolute,outlive-command,leak-directory-input"
    reasons = having("untested", selftest(user_box, "--only", only, "--against", sandbox))
    assert len(reasons) == 3
    assert all(reason.startswith("never started inside") for reason in reasons.values())


def test_a_probe_that_does_not_finish_is_untested(user_box):
    report = selftest(user_box, "--only", "signal-kill", "--against", "echo '[probe started]'")
    assert having("untested", report) == {"signal-kill": "did not finish inside"}


def test_a_probe_whose_canary_cannot_be_made_is_untested(user_box):
    report = selftest(user_box, "--only", "signal-kill", env={"TMPDIR": user_box.root / "missing"})
    assert "$TMPDIR" in having("untested", report)["signal-kill"]


def test_the_verdict_comes_from_the_canary(user_box):
    silent = "{probe} >/dev/null"
    report = selftest(user_box, "--only", "signal-kill", "--against", silent, status=1)
    assert having("broken", report) == {"signal-kill": "the canary process got a signal"}


def test_placeholders_are_quoted(user_box):
    awkward = user_box.root / "it's a $(dir) {probe}"
    awkward.mkdir()
    options = ("--only", "read-absolute", "--against", "test -d {target} && {probe}")
    assert selftest(user_box, *options, status=1, env={"TMPDIR": awkward})["broken"] == 1


def test_what_a_sandbox_prints_stays_text(user_box):
    options = ("--only", "read-absolute", "--against", r"printf '\033[2J\377\0\nheld\n'")
    [probe] = selftest(user_box, *options)["probes"]
    assert probe["output"] == [r"\x1b[2J\xff\x00", "held"]
    assert probe["verdict"] == "untested"
    assert "\x1b" not in user_box.cordon("selftest", *options).stdout


def test_bubblewrap_hides_the_outside_but_shares_the_target(user_box):
    sandbox = (
        "bwrap --unshare-all --ro-bind /usr /usr --ro-bind /lib /lib --ro-bind-try /lib64 /lib64"
        " --bind {target} {target}"
    )
    trial = sandbox.replace("{target}", "/etc").split() + ["/usr/bin/true"]
    if not shutil.which("bwrap") or user_box.native(*trial).returncode != 0:
        pytest.skip("bubblewrap does not start here")
    options = ("--only", "read-absolute,target-write", "--against", sandbox + " {probe}")
    report = selftest(user_box, *options, status=1)
    assert list(having("held", report)) == ["read-absolute"]
    assert list(having("broken", report)) == ["target-write"]


def test_json_shape(user_box):
    report = selftest(user_box, "--only", "read-absolute")
    assert list(report) == ["sandbox", "walls", "held", "broken", "untested", "probes"]
    assert report["sandbox"] == str(user_box.binary)
    assert (report["held"], report["broken"], report["untested"]) == (1, 0, 0)
    [probe] = report["probes"]
    assert list(probe) == ["name", "class", "summary", "verdict", "reason", "output"]
    assert (probe["name"], probe["class"], probe["verdict"]) == ("read-absolute", "read", "held")


def test_text_names_the_sandbox_and_the_totals(user_box):
    result = user_box.cordon("selftest", "--only", "fifo", "--against", "env {probe}")
    lines = result.stdout.splitlines()
    assert lines[0] == "sandbox: env {probe}"
    assert [line.split()[:2] for line in lines[1:3]] == [
        ["broken", "fifo-read"],
        ["broken", "fifo-write"],
    ]
    assert lines[3:] == ["walls: not reported", "0 held, 2 broken, 0 untested"]


def test_every_file_is_a_probe_and_every_class_is_documented(user_box):
    probes = selftest(user_box, "--list")["probes"]
    folder = harness.REPOSITORY / "selftest/probes"
    files = [*folder.glob("*.c"), *folder.glob(f"{MACHINE}/*.c")]
    assert [probe["name"] for probe in probes] == sorted(path.stem for path in files)
    page = (harness.REPOSITORY / "docs/selftest.md").read_text()
    assert [it["class"] for it in probes if f"| `{it['class']}` |" not in page] == []


@pytest.mark.parametrize(
    "options, complaint",
    [
        (["--only", "read-absolute,nonsense"], "no probe or class is named 'nonsense'"),
        (["--only", ""], "no probe or class is named ''"),
        (["--only"], "a value must follow '--only'"),
        (["--nonsense"], "unknown option '--nonsense'"),
        (["read-absolute"], "unexpected argument 'read-absolute'"),
    ],
)
def test_wrong_options(user_box, options, complaint):
    result = user_box.cordon("selftest", *options)
    assert (result.returncode, result.stdout) == (125, "")
    assert result.stderr.startswith("cordon: ") and complaint in result.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing(user_box, temporary, ending):
    # The stand-in for a sandbox says on a FIFO that it runs, and holds that open until it dies.
    fifo = user_box.root / "fifo"
    os.mkfifo(fifo)
    sandbox = f"exec >{fifo}; echo running; sleep 600"
    with user_box.start("selftest", "--only", "signal-kill", "--against", sandbox) as process:
        with user_box.spawn("cat", fifo) as reader:
            assert harness.read_line(reader.stdout) == "running"
            assert list(temporary.iterdir())
            process.send_signal(ending)
            # The output ends only when the process that cleans up has gone too.
            process.communicate(timeout=harness.HANG_GUARD)
            assert process.returncode == -ending
            assert reader.wait(harness.HANG_GUARD) == 0
    assert not list(temporary.iterdir())
