"""What a guest starts with, and what it cannot reach. Every target here is the test's own."""

import socket
from pathlib import Path

import pytest

import harness
from processes import descendants

ATTEMPT = """
import errno, os, resource, socket, sys
for statement in sys.argv[1:]:
    try:
        exec(statement)
        print("allowed")
    except OSError as error:
        print(errno.errorcode[error.errno])
"""


def attempts(box, *statements):
    """For each Python statement run inside, "allowed" or the name of its errno."""
    return box.output("python3", "-c", ATTEMPT, *statements).split()


def test_only_the_standard_descriptors_are_inherited(box):
    with open(box.write(box.root / "outside")) as leaked:
        script = "for fd in {0..300}; do if [ -e /dev/fd/$fd ]; then echo $fd; fi; done"
        assert box.sh(script, pass_fds=[leaked.fileno()]).split() == ["0", "1", "2"]


def test_no_privileges(box):
    """As the host's /proc shows it, since root's sandbox shows faked capabilities inside."""
    with box.start("run", "--", "sh", "-c", harness.WAIT) as run:
        harness.read_line(run.stdout)
        text = Path(f"/proc/{descendants(run.pid)[-1]}/status").read_text()
        run.communicate("\n", harness.HANG_GUARD)
    status = dict(line.split(":", 1) for line in text.splitlines())
    assert status["Name"].strip() == "sh"
    for capabilities in ("CapInh", "CapPrm", "CapEff", "CapAmb"):
        assert int(status[capabilities], 16) == 0
    assert (int(status["NoNewPrivs"]), int(status["Seccomp"])) == (1, 2)
    assert status["Uid"].split() == [str(box.identity.uid)] * 4


def test_no_other_identity_for_an_ordinary_user(user_box):
    assert attempts(user_box, "os.setuid(4242)", "os.setgid(4242)", "os.setgroups([4242])") == \
        ["EPERM"] * 3


def test_no_core_dumps(box):
    assert box.sh("ulimit -c; ulimit -Hc") == "0\n0\n"


def test_a_host_listener_is_out_of_reach(box):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"socket.create_connection({listener.getsockname()})"
        assert box.native("python3", "-c", ATTEMPT, connect).stdout == "allowed\n"
        listener.accept()[0].close()
        assert attempts(box, connect) == ["ECONNREFUSED"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_datagram_pair_cannot_name_a_host_socket(box):
    path = str(box.project / "socket")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(path)
        listener.setblocking(False)
        pair = "near, far = socket.socketpair(type=socket.SOCK_DGRAM); "
        sends = (f"near.sendto(b'x', {path!r})", f"near.sendmsg([b'x'], [], 0, {path!r})",
                 f"near.connect({path!r}); near.send(b'x')")
        box.native("python3", "-c", ATTEMPT, *(pair + send for send in sends))
        assert [listener.recv(1) for _ in sends] == [b"x"] * len(sends)
        assert len(attempts(box, *(pair + send for send in sends))) == len(sends)
        with pytest.raises(BlockingIOError):
            listener.recv(1)


def test_a_host_process_cannot_be_named(box):
    with box.spawn("cat") as outsider:
        pid = outsider.pid
        calls = (
            f"os.kill({pid}, 15)", f"os.killpg({pid}, 15)", f"os.pidfd_open({pid})",
            f"os.getpgid({pid})", f"os.getsid({pid})", f"os.sched_setaffinity({pid}, [0])",
            f"os.setpriority(os.PRIO_PROCESS, {pid}, 19)",
            f"resource.prlimit({pid}, resource.RLIMIT_NOFILE, (9, 9))",
        )
        assert attempts(box, *calls) == ["ESRCH"] * len(calls)
        assert outsider.communicate("alive", harness.HANG_GUARD)[0] == "alive"


def test_an_inherited_file_cannot_be_widened(box):
    path = box.write(box.root / "input", "original")
    box.expect_project_as_it_is()
    before = harness.snapshot(path)
    changes = ("open('/dev/stdin', 'w')", "os.fchmod(0, 0o777)", "os.utime(0, (1, 1))",
               "os.truncate('/proc/self/fd/0', 0)", "os.setxattr(0, 'user.x', b'x')")
    with open(path) as stdin:
        output = box.output("python3", "-c", ATTEMPT, "print(input())", *changes, stdin=stdin)
    assert output.split()[0] == "original" and len(output.split()) == 2 + len(changes)
    assert harness.snapshot(path) == before


def test_an_unknown_call_is_not_implemented(box):
    script = """if 1:
        import ctypes, errno
        libc = ctypes.CDLL(None, use_errno=True)
        for number in (400, 511, 100000, 0x40000000 + 39):
            print(libc.syscall(number), errno.errorcode[ctypes.get_errno()])
    """
    assert box.output("python3", "-c", script) == "-1 ENOSYS\n" * 4


WAIT_WITH_A_PIPE = """
import fcntl, os, socket, termios, threading, time
near, far = socket.socketpair()
reader, writer = os.pipe()
thread = threading.Thread(target=lambda: print({}))
thread.start()
while open(f"/proc/self/task/{{thread.native_id}}/stat").read().split()[2] != "S":
    time.sleep(0.01)
for _ in range(20):
    time.sleep(0.005)
    fcntl.ioctl(reader, termios.FIONREAD, bytes(4))  # takes the pipe's lock
far.send(b"x")
thread.join()
"""


@pytest.mark.parametrize("call", ["os.splice(near.fileno(), writer, 1)",
                                  "os.sendfile(writer, near.fileno(), None, 1)"])
def test_no_call_keeps_a_pipe_locked_while_it_waits(box, call):
    assert box.output("python3", "-c", WAIT_WITH_A_PIPE.format(call)) == "1\n"


def test_a_socket_takes_no_offset(box):
    ends = "near, far = socket.socketpair(); reader, writer = os.pipe(); "
    calls = ("os.splice(near.fileno(), writer, 1, offset_src=0)",
             "os.sendfile(writer, near.fileno(), 0, 1)")
    assert attempts(box, *(ends + call for call in calls)) == ["EINVAL", "ESPIPE"]


def test_a_terminal_counts_until_its_slave_is_closed(box):
    hold = "held = []\nfor _ in range(300): pty = os.openpty(); os.close(pty[0]); held += pty[1:]"
    release = "for fd in held: os.close(fd)\nos.openpty()"
    assert attempts(box, hold, release) == ["ENOSPC", "allowed"]


def test_init_shows_no_address(box):
    fields = box.sh("cat /proc/$PPID/stat").split()
    assert (fields[1], set(fields[25:])) == ("(cordon-init)", {"0"})


def test_ipcs_lists_the_sandboxs_own_objects(box):
    script = "ipcmk -M 4096 -S 2 -Q | awk '{print $NF}'; echo; ipcs | awk '/^0x/ {print $2}'"
    made, listed = box.sh(script).split("\n\n")
    assert sorted(made.split()) == sorted(listed.split()) and len(made.split()) == 3
