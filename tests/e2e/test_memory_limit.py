"""What --memory counts besides a guest's own pages, and what it kills."""

import mmap
import os
import re
import resource
import signal
import time
from pathlib import Path

import pytest

from evidence import read_audit, reported
from harness import HANG_GUARD, ROOT, WAIT, Box, one_line, read_line
from live import detached
from processes import named

# Each kind of buffer is filled, again and again, until they hold 40 MiB.
BUFFERS = """
import contextlib, fcntl, os, resource, socket, time
resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
kept = []
def fill(fd, size):
    os.set_blocking(fd, False)
    count = 0
    with contextlib.suppress(BlockingIOError):
        while True:
            count += max(os.write(fd, bytes(size)), 700)
    return count
def pair(size=32768, kind=socket.SOCK_STREAM):
    kept.extend(end.detach() for end in socket.socketpair(type=kind))
    return fill(kept[-1], size)
def datagram_pair():
    return pair(kind=socket.SOCK_DGRAM)
def pipe(size=0):
    kept.extend(os.pipe())
    with contextlib.suppress(PermissionError):
        size and fcntl.fcntl(kept[-1], fcntl.F_SETPIPE_SZ, size)
    return fill(kept[-1], 4096)
def large_pipe():
    return pipe(1 << 20)
def keep_one(count, index):
    os.close(kept.pop(index))
    return count
def pipe_without_reader():
    return keep_one(pipe(), -2)
def reopened_pipe():
    count = pipe()
    kept[-2:], old = [os.open(f"/proc/self/fd/{kept[-2]}", os.O_RDONLY)], kept[-2:]
    list(map(os.close, old))
    return count
def closed_sender():
    return keep_one(pair(), -1)
def tiny_messages_of_closed_sender():
    return keep_one(pair(1), -1)
def empty_messages_of_closed_sender():
    return keep_one(pair(0, socket.SOCK_SEQPACKET), -1)
def in_transit(count):
    carrier, receiver = socket.socketpair()
    socket.send_fds(carrier, [b"x"], kept)
    list(map(os.close, kept))
    kept[:] = [receiver.detach()]
    return count
def nested_pair():
    return in_transit(pair())
def nested_pipe():
    return in_transit(pipe())
server = socket.create_server(("127.0.0.1", 0), backlog=4096)
def unaccepted():
    with socket.create_connection(server.getsockname()) as client:
        return fill(client.fileno(), 32768)
def udp():
    with socket.socket(type=socket.SOCK_DGRAM) as receiver, \\
            socket.socket(type=socket.SOCK_DGRAM) as sender:
        receiver.bind(("127.0.0.1", 0))
        for _ in range(3):
            sender.sendto(bytes(60000), receiver.getsockname())
        kept.append(receiver.detach())
    return 180000
held = 0
while held < 40 << 20:
    held += %s()
time.sleep(600)
"""


@pytest.mark.parametrize("kind", [
    "pair", "datagram_pair", "pipe", "large_pipe", "pipe_without_reader", "reopened_pipe",
    "closed_sender", "tiny_messages_of_closed_sender", "empty_messages_of_closed_sender",
    "nested_pair", "nested_pipe", "unaccepted", "udp"])
def test_buffers_count(user_box, kind):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 4096:
        pytest.skip("the limit on descriptors is too low")
    result, report = reported(user_box, "python3", "-S", "-c", BUFFERS % kind,
                              options=["--rm", "--memory", "24M"])
    assert "--memory" in one_line(result, 137) and report["cause"] == "memory_limit"


def test_idle_and_drained_buffers_do_not_add_up(box):
    script = """if 1:
        import os, socket, time
        server = socket.create_server(("127.0.0.1", 0), backlog=200)
        idle = [(os.pipe(), socket.socketpair()) for _ in range(100)]
        for _ in range(100):
            with socket.create_connection(server.getsockname()) as client:
                client.sendall(bytes(20))
        for _ in range(1000):
            left, right = socket.socketpair()
            left.sendall(bytes(100000))
        time.sleep(0.3)
    """
    assert box.output("python3", "-S", "-c", script, options=["--rm", "--memory", "24M"]) == ""


@pytest.mark.parametrize("step", [
    "os.mkdir(str(n)); os.setxattr(str(n), 'user.x', bytes(60000))",
    "libc.msgsnd(libc.msgget(0, 0o600), b'1' * 8200, 8192, 0)",
], ids=["supervisor", "emulator"])
def test_what_cordon_holds_for_a_guest_counts(user_box, step):
    script = f"import ctypes, os, time\nlibc = ctypes.CDLL(None)\nfor n in range(4000): {step}\n" \
             "time.sleep(600)"
    result = user_box.run("python3", "-S", "-c", script, options=["--rm", "--memory", "24M"])
    assert "--memory" in one_line(result, 137)


def test_cordons_caches_make_room(user_box):
    script = "import os\nfor n in range(40000): os.path.exists('/usr/' + str(n).zfill(240))"
    assert user_box.output("python3", "-S", "-c", script, options=["--rm", "--memory", "24M"]) == ""


def test_shared_memory_that_the_host_frees_hides_nothing(user_box):
    script = """if 1:
        import ctypes, mmap, time
        print("ready", flush=True), input()
        kept = [mmap.mmap(-1, 8 << 20) for _ in range(8)]
        for region in kept:
            for _ in range(8):
                region.write(b"x" * (1 << 20))
            start = ctypes.addressof(ctypes.c_char.from_buffer(region))
            page = mmap.PAGESIZE
            ctypes.CDLL(None).munmap(ctypes.c_void_p(start + page), (8 << 20) - page)
        time.sleep(600)
    """
    hosts = mmap.mmap(-1, 128 << 20, mmap.MAP_SHARED | mmap.MAP_POPULATE)
    with user_box.start("run", "--rm", "--memory", "40M", "python3", "-c", script) as process:
        assert read_line(process.stdout) == "ready"
        hosts.close()
        assert "--memory" in process.communicate("\n", HANG_GUARD)[1]


def test_shared_regions_work_as_on_linux_and_count_only_when_touched(box):
    script = """if 1:
        import mmap, os
        zero, before = os.open("/dev/zero", os.O_RDWR), os.listdir("/proc/self/fd")
        for fd in (-1, zero):
            with mmap.mmap(fd, (1 << 30) + 1) as region:
                if os.fork() == 0:
                    region[-1] = 7
                    os._exit(0)
                print(os.wait()[1], region[0], region[-1])
        print(os.listdir("/proc/self/fd") == before)
        for _ in range(200):
            mmap.mmap(-1, 1 << 20).write(bytes(1 << 20))
    """
    assert box.output("python3", "-c", script, options=["--memory", "64M"]) == \
        "0 0 7\n0 0 7\nTrue\n"


HOG = "import time; kept = [b'x' * (4 << 20) for _ in range(48)]; time.sleep(600)"


def test_on_memory_process_kills_only_the_largest(box):
    script = """sleep 600 & for n in 1 2; do python3 -c "$0"; echo $?; done 2>&-
                kill $! && echo alive"""
    audit = box.root / "audit"
    result, report = reported(box, "sh", "-c", script, HOG, options=[
        "--memory", "48M", "--on-memory", "process", "--audit", audit])
    assert (result.returncode, result.stdout) == (0, "137\n137\nalive\n")
    assert len(re.findall(r"killed python3\S* \(process \d+\) for memory", result.stderr)) == 2
    assert (report["cause"], report["limits_hit"]) == ("exited", ["memory"])
    assert [line["effect"] for line in read_audit(audit, "limit")] == ["killed_process"] * 2


def test_a_detached_sandbox_outlives_a_hog(user_box):
    with detached(user_box, "--memory", "48M", "--on-memory", "process") as name:
        assert "--memory" in one_line(user_box.cordon("exec", name, "python3", "-c", HOG), 137)
        assert user_box.cordon("exec", name, "echo", "alive").stdout == "alive\n"


def test_an_unknown_choice_is_refused(user_box):
    assert "sandbox or process" in one_line(user_box.run("true", options=["--on-memory=all"]), 125)


@pytest.mark.parametrize("number", [signal.SIGKILL, pytest.param(signal.SIGSTOP,
                                                                 marks=pytest.mark.slow)])
def test_a_limit_that_cannot_be_measured_ends_the_sandbox(user_box, number):
    with user_box.start("run", "--rm", "--memory", "1G", "sh", "-c", WAIT) as process:
        assert read_line(process.stdout) == "ready"
        os.kill(named("cordon-meter", process.pid), number)
        assert process.wait(HANG_GUARD) == 125 and "cordon-meter" in process.stderr.read()


def test_only_a_run_that_measures_has_a_meter(user_box):
    with user_box.start("run", "--rm", "sh", "-c", WAIT) as process:
        assert read_line(process.stdout) == "ready"
        assert named("cordon-meter", process.pid) is None


def test_guests_are_the_kernels_first_choice(box):
    script = "echo 0 >/proc/self/oom_score_adj; cat /proc/$$/oom_score_adj; echo $$; read -r line"
    ours = Path("/proc/self/oom_score_adj").read_text()
    with box.start("run", "--rm", "sh", "-c", script) as process:
        assert read_line(process.stdout) == "1000"
        assert Path(f"/proc/{read_line(process.stdout)}/oom_score_adj").read_text() == "1000\n"
        supervisors = Path(f"/proc/{named('cordon-supervisor', process.pid)}/oom_score_adj")
        deadline = time.monotonic() + HANG_GUARD
        while supervisors.read_text() != ours:
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_so_are_those_of_another_user(installed):
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    box = Box(ROOT, installed)
    try:
        box.root.chmod(0o777)
        assert box.output("cat", "/proc/self/oom_score_adj",
                          options=["--rm", "--no-target", "--user", "nobody"]) == "1000\n"
    finally:
        box.remove()
