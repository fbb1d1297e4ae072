"""Limits on the whole tree. Every hog here would also end by itself."""

import contextlib
import os
import re
import resource
from pathlib import Path

import pytest

import harness
from evidence import read_report, reported
from harness import WAIT, one_line, read_line
from live import detached
from processes import proc_paths

STORM = """
import errno, os, sys, threading
hold, _ = os.pipe()
def start(kind):
    if kind == "threads":
        threading.Thread(target=os.read, args=(hold, 1), daemon=True).start()
    elif os.fork() == 0:
        os._exit(len(os.read(hold, 1)) if kind == "processes" else 0)
count = 1
try:
    while count < 200:
        start(sys.argv[1])
        count += 1
except (BlockingIOError, RuntimeError):
    print(count)
"""

RACING_STORM = """
import os, time
for _ in range(7):
    try:
        os.fork()
    except BlockingIOError:
        pass
os.write(1, b"x")
os.close(1)
time.sleep(600)
"""

HOG = """
import ctypes, mmap, os, socket, time
MB, kept = 1 << 20, []
def in_child(work):
    if os.fork() == 0:
        work()
        os._exit(0)
    os.wait()
def private():
    kept.append(b"x" * 8 * MB)
def children():
    told, tell = os.pipe()
    if os.fork() == 0:
        private(), os.write(tell, b"x"), time.sleep(600)
    os.read(told, 1)
def memfd():
    kept.append(os.memfd_create("hog"))
    os.write(kept[-1], b"x" * 8 * MB)
def memfd_in_transit():
    memfd()
    kept.append(socket.socketpair())
    socket.send_fds(kept[-1][0], [b"x"], [kept[-2]])
    os.close(kept[-2])
def dev_shm():
    kept.append(0)
    with open(f"/dev/shm/{len(kept)}", "wb") as file:
        file.write(b"x" * 8 * MB)
def system_v():
    libc = ctypes.CDLL(None)
    libc.shmat.restype = ctypes.c_void_p
    in_child(lambda: ctypes.memset(libc.shmat(libc.shmget(0, 8 * MB, 0o600), 0, 0), 1, 8 * MB))
def shared():
    kept.append(mmap.mmap(-1, 8 * MB))
    kept[-1].write(b"x" * 8 * MB)
def trimmed(fd=-1):
    kept.append(mmap.mmap(fd, 8 * MB))
    kept[-1].write(b"x" * 8 * MB)
    start = ctypes.addressof(ctypes.c_char.from_buffer(kept[-1]))
    ctypes.CDLL(None).munmap(ctypes.c_void_p(start + mmap.PAGESIZE), 8 * MB - mmap.PAGESIZE)
def trimmed_zero():
    trimmed(os.open("/dev/zero", os.O_RDWR))
open("work", "w").close()
for step in range(128):
    %s()
time.sleep(600)
"""


@pytest.mark.parametrize("kind", ["processes", "threads", "zombies"])
def test_processes_stop_exactly_at_the_limit(box, kind):
    result, report = reported(box, "python3", "-S", "-c", STORM, kind,
                              options=["-q", "--pids", "20"])
    assert result.stdout == "20\n" and "--pids" in one_line(result, 0)
    assert (report["cause"], report["limits_hit"]) == ("exited", ["pids"])


def test_forks_that_race_are_counted_too(user_box):
    script = 'head -c 999 < <(exec python3 -S -c "$0") | wc -c'
    assert int(user_box.output("bash", "-c", script, RACING_STORM, options=["--pids", "30"])) <= 29


@pytest.mark.parametrize("kind", ["private", "children", "memfd", "memfd_in_transit", "dev_shm",
                                  "system_v", "shared", "trimmed", "trimmed_zero"])
def test_every_kind_of_memory_counts(user_box, kind):
    result, report = reported(user_box, "python3", "-c", HOG % kind, options=["--memory", "96M"])
    assert (result.returncode, report["cause"]) == (137, "memory_limit")
    assert result.stderr.count("--memory") == 1 and report["peak_memory_bytes"] > 96 << 20
    assert report["changes"]["added"] == 1 and Path(report["sandbox"]["path"]).exists()


def test_reserved_shared_and_freed_memory_does_not_add_up(box):
    script = """if 1:
        import mmap, os, time
        reserved = mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE), b"x" * (40 << 20)
        for _ in range(20):
            with open(os.memfd_create("brief"), "wb") as file:
                file.write(bytes(8 << 20))
        for _ in range(8):
            if os.fork() == 0:
                time.sleep(0.2), os._exit(0)
        for _ in range(8):
            os.wait()
    """
    result, report = reported(box, "python3", "-c", script, options=["--memory", "128M"])
    assert (result.returncode, result.stderr) == (0, "")
    assert 40 << 20 < report["peak_memory_bytes"] < 128 << 20


def test_cpu_time_adds_up_over_processes_that_have_ended(box):
    script = "for n in {1..20000}; do (for i in {1..3000}; do :; done); done"
    result, report = reported(box, "bash", "-c", script, options=["--cpu-time", "300ms"])
    assert "--cpu-time" in one_line(result, 137) and report["cause"] == "cpu_time_limit"
    assert report["cpu_seconds"] >= 0.3


def test_cpu_time_includes_copying_and_hashing_programs(user_box):
    script = "cp /bin/true x; truncate -s 256M x; for n in {1..40}; do ./x; done"
    options = ["--cpu-time", "500ms", "--deny-exec", "/bin/false"]
    result, report = reported(user_box, "bash", "-c", script, options=options)
    assert (result.returncode, report["cause"]) == (137, "cpu_time_limit")


def test_cores_cannot_be_taken_back(box):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("there is only one core to begin with")
    assert box.sh("nproc; taskset -c 0-1023 nproc", options=["--cpus", "1"]) == "1\n1\n"


@pytest.mark.parametrize("script", [
    "head -c 64M /dev/zero >big",
    "exec 3>big; rm big; head -c 64M /dev/zero >&3",
    "for n in {1..64}; do head -c 1M /dev/zero >/tmp/$n; done",
], ids=["one file", "unlinked", "many files"])
def test_writing_past_the_disk_limit_kills(user_box, script):
    result, report = reported(user_box, "bash", "-c", f"touch work; {script}; sleep 600",
                              options=["--disk", "16M"])
    assert (result.returncode, report["cause"]) == (137, "disk_limit")
    assert result.stderr.count("--disk") == 1 and report["sandbox"]


def test_the_journal_counts_as_disk(user_box):
    script = """if 1:
        import os, time
        for number in range(200):
            os.mkdir(str(number))
            os.setxattr(str(number), "user.x", bytes(60000))
        time.sleep(600)
    """
    result = user_box.run("python3", "-c", script, options=["--disk", "4M"])
    assert result.returncode == 137 and "--disk" in result.stderr


def test_what_can_be_counted_first_gets_enospc(box):
    box.write("large", bytes(range(256)) * (20 << 12))
    result = box.run("bash", "-c", """
        fallocate -l 10M a && ! fallocate -l 10M b && ! echo >>large && stat -c %s b large
        rm a && fallocate -l 10M b && df --output=size -BM . | tail -1
        for n in {1..8}; do exec 3>c; rm c; head -c 4M /dev/zero >&3; exec 3>&-; done
    """, options=["--disk", "16M", "--rm"])
    assert (result.returncode, result.stdout.split()) == (0, ["0", str(20 << 20), "16M"])
    assert result.stderr.count("No space left") == 2 and result.stderr.count("--disk") == 1


def test_a_new_sandbox_has_used_some_of_its_disk(user_box):
    assert int(user_box.sh("df --output=used . | tail -1")) > 0


def test_a_sandbox_past_its_limit_can_be_cleaned_up(user_box):
    user_box.sh("head -c 8M /dev/zero >big", options=["--name", "full"])
    assert user_box.sh("! fallocate -l 512K more; rm big; fallocate -l 512K more; ls",
                       options=["--name", "full", "--disk", "1M"]) == "more\n"


def test_inodes_are_exact(box):
    result = box.run("bash", "-c", "mkdir d{1..5}; touch f{1..9}; ls | wc -l; rm f1; ln -s a l",
                     options=["--inodes", "10", "--rm"])
    assert (result.returncode, result.stdout) == (0, "10\n")
    assert result.stderr.count("No space left") == 4 and result.stderr.count("--inodes") == 1


@pytest.mark.parametrize("script", ["yes", "head -c 1001 /dev/zero"])
def test_output_is_cut_at_the_limit(box, script):
    result, report = reported(box, "sh", "-c", script, options=["--max-output", "1000"])
    assert len(result.stdout) == 1000 and "--max-output" in one_line(result, 137)
    assert report["cause"] == "output_limit"


def test_output_within_the_limit_is_whole(box):
    result = box.run("sh", "-c", "seq 100000; echo 12345 >&2", options=["--max-output", "588901"])
    assert (result.returncode, len(result.stdout), result.stderr) == (0, 588895, "12345\n")


def tasks_of(uid):
    count = 0
    for status in proc_paths("[0-9]*/task/*/status"):
        with contextlib.suppress(OSError):
            count += f"\nUid:\t{uid}\t" in status.read_text(errors="replace")
    return count


# The guest takes every thread that the user may have, and then needs cordon to start some.
CROWD = """
import os, resource, sys, threading, time
if sys.argv[1] == "greedy":
    resource.setrlimit(resource.RLIMIT_NPROC, [resource.getrlimit(resource.RLIMIT_NPROC)[1]] * 2)
threading.stack_size(1 << 16)
try:
    for _ in range(400):
        threading.Thread(target=time.sleep, args=[600], daemon=True).start()
except RuntimeError:
    with open("/tmp/file", "wb", 0) as file:
        print(file.write(b"x"), sys.argv[1] == "greedy" or "sl" in open("/proc/net/tcp").read(),
              flush=True)
        file.write(bytes(8 << 20))
        time.sleep(600)
"""


@pytest.mark.parametrize("manner", ["modest", "greedy"])
def test_a_user_who_is_out_of_threads_can_write_and_is_still_limited(installed, manner):
    if os.geteuid() != 0:
        pytest.skip("only root can take a user id whose threads are all the test's own")
    uid = next(uid for uid in range(61000 + os.getpid() % 2000, 65000) if not tasks_of(uid))
    box = harness.Box(harness.Identity("alone", uid, uid), installed)
    try:
        result = box.run("python3", "-S", "-c", CROWD, manner, options=["--rm", "--disk", "4M"],
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NPROC, (60, 60)))
    finally:
        box.remove()
    assert result.stdout == "1 True\n" and "--disk" in one_line(result, 137)


def many_commands(box, stack, name, count):
    clients = [stack.enter_context(box.spawn(box.binary, "exec", name, "sh", "-c", WAIT,
                                             stderr=None)) for _ in range(count)]
    assert [read_line(client.stdout) for client in clients] == ["ready"] * count


@pytest.mark.slow
def test_hundreds_of_commands_run_at_once(user_box):
    with detached(user_box) as name, contextlib.ExitStack() as stack:
        many_commands(user_box, stack, name, 300)


def test_the_cap_on_commands_is_named_and_lets_stop_through(user_box):
    name = user_box.output(options=["--detach"], preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_NOFILE, (112, 112))).strip()
    with contextlib.ExitStack() as stack:
        stack.callback(user_box.cordon, "stop", name)
        many_commands(user_box, stack, name, 8)
        assert "running 8 commands" in one_line(user_box.cordon("exec", name, "true"), 125)
        assert user_box.cordon("stop", name).returncode == 0


def test_a_neighbour_carries_on(user_box):
    with user_box.start("run", "--rm", "--", "sh", "-c", WAIT + "; touch a; ls") as neighbour:
        assert read_line(neighbour.stdout) == "ready"
        assert user_box.run("python3", "-c", HOG % "private",
                            options=["--rm", "--memory", "64M"]).returncode == 137
        assert neighbour.communicate("\n", harness.HANG_GUARD) == ("a\n", "")


@pytest.mark.parametrize("option, value, said", [
    ("--memory", "4X", "not a size"), ("--memory", "0", "not a size"), ("--disk", "9999P", "large"),
    ("--pids", "1e3", "not a count"), ("--pids", "99999", "at most"), ("--cpus", "0.5", "whole"),
])
def test_bad_limits(user_box, option, value, said):
    assert said in one_line(user_box.run("true", options=[option, value]), 125)


def test_a_named_cgroup_must_be_usable(user_box):
    result = user_box.run("true", options=["--pids", "9"], env={"CORDON_CGROUP": user_box.home})
    assert "cannot use CORDON_CGROUP" in one_line(result, 125)


@pytest.fixture
def delegated(user_box):
    """As systemd leaves a scope with Delegate=yes."""
    if "TEST_CGROUP" not in os.environ:
        pytest.skip("only the virtual machine has cgroups of the tests' own")
    place = Path(os.environ["TEST_CGROUP"], user_box.root.name)
    place.mkdir()
    for path in (place, place / "cgroup.procs", place / "cgroup.subtree_control"):
        os.chown(path, user_box.identity.uid, user_box.identity.gid)
    os.setxattr(place, "user.delegate", b"1")
    yield place
    place.rmdir()


def test_a_delegated_cgroup_holds_what_no_account_shows(user_box, delegated):
    script = """if 1:
        import socket, time
        pairs = [socket.socketpair() for _ in range(480)]
        for end in sum(pairs, ()):
            end.send(bytes(1 << 20), socket.MSG_DONTWAIT)
    """
    options = ["--memory", "48M", "--pids", "20"]
    with open(delegated / "cgroup.procs", "w") as members:
        def join():
            os.write(members.fileno(), b"0")
        result, report = reported(user_box, "python3", "-c", script, options=options,
                                  preexec_fn=join)
        assert (report["cause"], report["walls"]["cgroup"]) == ("memory_limit", True)
        assert re.search("memory past the limit of 48M", result.stderr)
        assert user_box.output("python3", "-c", STORM, "processes", options=options,
                               preexec_fn=join) == "20\n"
    assert not [path for path in delegated.iterdir() if path.is_dir()]
    assert not reported(user_box, "true", options=options)[1]["walls"]["cgroup"]


def test_a_detached_sandbox_uses_a_delegated_cgroup_too(user_box, delegated):
    report = user_box.root / "report.json"
    with open(delegated / "cgroup.procs", "w") as members:
        name = user_box.output(options=["--detach", "--memory", "48M", "--report", report],
                               preexec_fn=lambda: os.write(members.fileno(), b"0")).strip()
    assert user_box.cordon("stop", name).returncode == 0
    assert read_report(report)["walls"]["cgroup"]
    assert not [path for path in delegated.iterdir() if path.is_dir()]


def test_the_mcp_server_uses_a_delegated_cgroup_too(user_box, delegated):
    report = user_box.root / "report.json"
    with open(delegated / "cgroup.procs", "w") as members:
        result = user_box.cordon("mcp", "--memory", "48M", "--report", report,
                                 preexec_fn=lambda: os.write(members.fileno(), b"0"))
    assert result.returncode == 0, result.stderr
    assert read_report(report)["walls"]["cgroup"]
    assert not [path for path in delegated.iterdir() if path.is_dir()]
