"""What must work on every host, and what cordon says on one where it cannot run.

tests/vm/hosts runs these in its emulated machines. Those that change a setting of the kernel are
skipped anywhere else.
"""

import contextlib
import json
import os
import resource
import shutil
from pathlib import Path

import pytest

import harness
import mcp_client
import test_compat
from evidence import read_audit, reported
from harness import one_line
from lab import Server, greet
from live import detached, inside
from reviewing import apply, diff, guest, host, make_repository, succeeded
from test_limits import delegated  # noqa: F401
from test_selftest import HOST_DEPENDENT, assert_only_the_host_is_in_the_way, having, selftest

in_machine = pytest.mark.skipif("TEST_MACHINE" not in os.environ,
                                reason="only an emulated machine's kernel may be changed")


def examine(box, **keywords):
    result = box.cordon("doctor", "--json", **keywords)
    findings = json.loads(result.stdout)
    assert result.returncode == (0 if findings["usable"] else 1)
    return {check["name"]: check for check in findings["checks"]}


def graded(grade, checks):
    return {name for name, check in checks.items() if check["status"] == grade}


def test_doctor_names_what_the_host_lacks(user_box):
    checks = examine(user_box)
    assert graded("failed", checks) == set(), checks
    if lacks := os.environ.get("HOST_LACKS"):
        assert graded("limited", checks) == set(lacks.split(",")), checks


def test_the_main_job(user_box):
    shutil.copytree(harness.REPOSITORY / "examples/hello", user_box.project, dirs_exist_ok=True)
    make_repository(user_box)
    user_box.write(".env", "TOKEN=secret\n")
    assert guest(user_box, """
        sed -i s/Hello/Hi/ hello.c Makefile; make -s test; git commit -qam second
        cat .env || true""") == "hello: 1 passed, 0 failed\n"
    assert "Hi, %s" in diff(user_box)
    host(user_box, "echo mine >notes; git add notes; git commit -qm mine")
    apply(user_box, "--merge")
    assert "Hi" in host(user_box, "git fsck --no-dangling; git show HEAD:hello.c HEAD:notes")
    succeeded(user_box.native(user_box.binary, "undo"))
    assert "Hello" in (user_box.project / "hello.c").read_text()


def test_a_search_follows_the_hosts_edits(user_box):
    """So many files make the sandbox busy, and are opened ahead."""
    for number in range(300):
        user_box.write(f"tree/{number}", "old\n")
    with detached(user_box, "--name", "work"):
        assert inside(user_box, "grep -rl old tree | wc -l") == "300\n"
        host(user_box, "echo new >tree/next; mv tree/next tree/7; rm tree/8")
        assert inside(user_box, "grep -rl old tree | wc -l; cat tree/7") == "298\nnew\n"


def test_a_frozen_sandbox_is_branched_and_packed(user_box):
    user_box.env["CORDON_TEST_FREEZE"] = "1"
    guest(user_box, "echo one >file")
    assert user_box.sh("echo two >>file; cat file", options=["--from", "work"]) == "one\ntwo\n"
    succeeded(user_box.cordon("pack", "work", "-o", "../pack"))
    succeeded(user_box.cordon("unpack", "../pack", "copy"))
    assert guest(user_box, "cat file", name="copy") == "one\n"


def test_a_faked_root_under_the_strict_profile(user_box):
    script = "touch /etc/new; chown 1 /etc/new; setpriv --reuid 1 stat -c %u /etc/new; id -u"
    assert user_box.sh(script, options=["--rm", "--root", "--syscalls", "strict"]) == "1\n0\n"


def test_a_limit_ends_a_logged_run(user_box):
    log = user_box.root / "audit"
    script = "cp /bin/tail .; ./tail /dev/zero"
    result, report = reported(user_box, "sh", "-c", script,
                              options=["--rm", "--memory", "32M", "--audit", log])
    assert report["cause"] == "memory_limit", result.stderr
    assert read_audit(log, "exec")[-1]["dropped"]


def test_only_an_allowed_port_is_reached(user_box):
    with Server(greet) as server:
        script = f"head -1 </dev/tcp/localhost/{server.port}"
        assert user_box.run("bash", "-c", script).returncode == 1
        allowed = ["--allow-net", f"localhost:{server.port}", "--publish", "0:80"]
        assert user_box.sh(script, options=allowed) == "hello\n"
    assert len(server.results) == 1


def test_the_file_tools_of_mcp(user_box):
    with mcp_client.connected(user_box, "--rm") as client:
        client.call("write_file", path="file", content="text")
        assert client.sh("cat file") == "text"


def test_proc_and_a_crash(user_box):
    script = "ps -o comm= -p $$; nproc >/dev/null; grep -c MemTotal /proc/meminfo; kill -SEGV $$"
    result = user_box.run("sh", "-c", script, options=["--core-dir", "../cores"])
    assert (result.returncode, result.stdout) == (139, "sh\n1\n"), result.stderr
    assert list(user_box.root.glob("cores/core.sh.*"))


def test_low_ulimits_are_enough(user_box):
    def lower():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        resource.setrlimit(resource.RLIMIT_NPROC, (64, 64))
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))

    assert user_box.sh("ls -R /usr/share/dpkg >list; ulimit -n", preexec_fn=lower) == "256\n"


def test_the_walls_hold(user_box):
    chosen = os.environ.get("HOST_PROBES")
    report = selftest(user_box, *(["--only", chosen] if chosen else []),
                      timeout=4 * harness.HANG_GUARD)
    print(f"{report['held']} held; untested: {having('untested', report)}")
    # The self-test gives a probe only seconds, which a busy emulator can use up by itself.
    if late := [name for name, reason in having("untested", report).items()
                if name not in HOST_DEPENDENT or not reason.startswith("fails with no sandbox")]:
        assert_only_the_host_is_in_the_way(selftest(user_box, "--only", ",".join(late)))


def chosen_suites():
    everything = {case.values[0] for case in test_compat.list_cases()}
    return os.environ.get("HOST_SUITES", ",".join(sorted(everything))).split(",")


@pytest.mark.parametrize("suite", chosen_suites())
def test_guests_see_linux(installed, suite):
    """Only what fails inside is run natively too, where this kernel may fail it as well."""
    def failures(sandboxed):
        results = test_compat.run_suite(installed, harness.USER, suite, "new", sandboxed)
        assert results[None].startswith("exit") and len(results) > 1, results[None]
        return {name: results.get(name) for name in names if results.get(name) != (0, "")}

    names = {case.values[1] for case in test_compat.list_cases() if case.values[0] == suite}
    if failed := failures(sandboxed=True):
        excused = failures(sandboxed=False)
        print("not passed natively either:", excused)
        assert {name: failed[name] for name in failed if name not in excused} == {}


def test_doctor_finds_a_delegated_cgroup(user_box, delegated):  # noqa: F811
    with open(delegated / "cgroup.procs", "w") as members:
        checks = examine(user_box, preexec_fn=lambda: os.write(members.fileno(), b"0"))
    assert "cgroup" in graded("ok", checks)
    assert not [path for path in delegated.iterdir() if path.is_dir()]


def assert_refused(box, check, remedy):
    checks = examine(box)
    assert graded("failed", checks) == {check, "sandbox"}, checks
    assert remedy in checks[check]["remedy"]
    result = box.run("echo", "started")
    assert remedy in one_line(result, 125) and result.stdout == ""


@contextlib.contextmanager
def sysctl(name, value):
    path = Path("/proc/sys", name.replace(".", "/"))
    before = path.read_text()
    path.write_text(value)
    yield
    path.write_text(before)


@in_machine
def test_remedy_for_an_old_kernel(user_box):
    assert_refused(user_box, "killable_wait", "Linux 5.19 or later")


@in_machine
def test_remedy_for_memfd_noexec(user_box):
    with sysctl("vm.memfd_noexec", "2"):
        assert_refused(user_box, "executable_memfd", "'sysctl vm.memfd_noexec=1'")
    with sysctl("vm.memfd_noexec", "1"):
        user_box.output("true")


@in_machine
def test_remedy_for_yama_2(box):
    with sysctl("kernel.yama.ptrace_scope", "2"):
        assert_refused(box, "ptrace", "'sysctl kernel.yama.ptrace_scope=1'")
    with sysctl("kernel.yama.ptrace_scope", "1"):
        box.output("true")


@in_machine
def test_remedy_for_yama_3(user_box):
    """It cannot be taken back, so it comes last."""
    Path("/proc/sys/kernel/yama/ptrace_scope").write_text("3")
    assert_refused(user_box, "ptrace", "reboot")
