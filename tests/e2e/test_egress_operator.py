"""What the operator decides while a sandbox runs, and the record of its connections."""

import contextlib
import os
import select
import signal
import socket
import subprocess
import termios

import pytest

import harness
from lab import CONNECT, Server, allow, echo, greet, read_all, untouched_listener
from test_broker import events
from test_terminal import Terminal

PINNED = ["--rm", "--add-host", "a.test:127.0.0.1"]


@pytest.fixture
def terminal(user_box):
    user_box.write("connect.py", CONNECT)
    with contextlib.closing(Terminal(user_box)) as made:
        yield made


def test_each_destination_is_asked_about_once(terminal):
    with Server(greet) as server, untouched_listener(("127.0.0.1", 0)) as closed:
        wanted, unwanted = f"a.test:{server.port}", f"a.test:{closed}"
        script = (f"python3 -S connect.py {wanted} {wanted} {unwanted} {unwanted} unknown.test:81 "
                  f"a.test:1 localhost:{closed} >/tmp/out; echo results $(</tmp/out); read -r; "
                  "echo got $REPLY")
        with terminal.run(script, [*PINNED, "--ask", "--deny-net", "a.test:1"]) as process:
            for destination, answer in ((wanted, "y"), (unwanted, "yy"), ("unknown.test:81", "")):
                terminal.expect(f"wants to connect; allow {destination}? [y/N] ")
                terminal.type(answer + "\r")
            shown = terminal.expect("results hello hello" + " ENETUNREACH" * 4 + " ECONNREFUSED")
            terminal.type("keys\r")
            terminal.expect("got keys")
            assert terminal.finish(process) == 0 and "[y/N]" not in shown


def test_a_guest_cannot_answer_or_write_over_the_question(terminal):
    with socket.create_server(("127.0.0.1", 0)) as cue, \
            untouched_listener(("127.0.0.1", 0)) as closed:
        port = cue.getsockname()[1]
        script = (f"exec 3<>/dev/tcp/127.0.0.1/{port}; python3 -S connect.py a.test:{closed} & "
                  "read -r <&3; echo y; echo y >/dev/tty; echo meanwhile; echo >&3; wait")
        with terminal.run(script, [*PINNED, "--ask", *allow(f"localhost:{port}")]) as process:
            terminal.expect("[y/N] ")
            with cue.accept()[0] as guest:
                guest.sendall(b"\n")
                assert guest.recv(1) == b"\n"
            terminal.type("no\r")
            assert terminal.expect("no\r\n") == ""
            terminal.expect("meanwhile")
            terminal.expect("ENETUNREACH")
            assert terminal.finish(process) == 0


def test_keys_that_were_meant_for_the_guest_answer_nothing(terminal):
    """The guest imitates the question, and has the real one put at the operator's first key."""
    with untouched_listener(("127.0.0.1", 0)) as closed:
        script = f"read -rsn1 -p 'allow good.test? '; python3 -S connect.py a.test:{closed}"
        with terminal.run(script, [*PINNED, "--ask"]) as process:
            terminal.expect("allow good.test? ")
            terminal.type("y")
            terminal.expect(f"allow a.test:{closed}? ")
            # While cordon is stopped, the pause cannot end before the keys are there.
            process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED)
            if terminal.modes()[3] & termios.ICANON:
                pytest.skip("the machine is so slow that the pause was over")
            terminal.type("y\r")
            assert select.select([terminal.slave], [], [], harness.HANG_GUARD)[0]
            process.send_signal(signal.SIGCONT)
            terminal.expect("[y/N] ")
            terminal.type("\r")
            terminal.expect("ENETUNREACH")
            assert terminal.finish(process) == 0


def test_the_command_may_end_while_a_question_is_open(terminal):
    with socket.create_server(("127.0.0.1", 0)) as cue:
        port = cue.getsockname()[1]
        script = (f"exec 3<>/dev/tcp/127.0.0.1/{port}; python3 -S connect.py unknown.test:81 & "
                  "read -r <&3; echo last words")
        with terminal.run(script, ["--rm", "--ask", *allow(f"localhost:{port}")]) as process:
            terminal.expect("[y/N] ")
            cue.accept()[0].close()
            terminal.expect("last words")
            assert terminal.finish(process) == 0


def test_asking_needs_a_terminal(user_box):
    result = user_box.run("true", options=["--ask"])
    assert "--ask needs a terminal" in harness.one_line(result, 125)


SEND = """
import socket, sys
_, port, path = sys.argv
for family, address in (socket.AF_INET, ("a.test", int(port))), (socket.AF_UNIX, path):
    with socket.socket(family) as client:
        client.connect(address)
        client.recv(6)
        client.sendall(bytes(100000))
with socket.create_server(("127.0.0.1", 3000)) as listener:
    print("ready", flush=True)
    listener.accept()[0].sendall(b"abc")
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_connections_are_audited_with_their_bytes(user_box):
    log, path = user_box.root / "audit", user_box.root / "socket"
    published = free_port()
    with Server(greet) as server, Server(greet, path):
        options = [*PINNED, *allow(f"a.test:{server.port}"), "--allow-socket", path, "--audit", log,
                   "--publish", f"{published}:3000"]
        with user_box.start("run", *options, "python3", "-Sc", SEND, server.port, path,
                            stderr=subprocess.STDOUT) as process:
            assert harness.read_line(process.stdout) == "ready"
            with socket.create_connection(("127.0.0.1", published)) as client:
                assert read_all(client) == b"abc"
                source = "%s:%d" % client.getsockname()
            assert process.wait(harness.HANG_GUARD) == 0
    sizes = {it["connection"]: (it["sent"], it["received"]) for it in events(log, "disconnect")}
    assert [(it["kind"], it["destination"], it["address"], sizes[it["connection"]])
            for it in events(log, "connect")] == [
        ("outbound", f"a.test:{server.port}", f"127.0.0.1:{server.port}", (100000, 6)),
        ("socket", str(path), None, (100000, 6)), ("published", "localhost:3000", source, (3, 0))]


# Keeps a connection to a socket of the host, tries each destination that it reads, and then uses
# that connection and its published port.
WIDENED = """
import socket, subprocess, sys
with socket.socket(socket.AF_UNIX) as kept, socket.create_server(("127.0.0.1", 3000)) as listener:
    kept.connect(sys.argv[1])
    while destination := input():
        subprocess.run([sys.executable, "-S", "connect.py", destination])
    kept.sendall(b"still open")
    listener.accept()[0].sendall(kept.recv(10))
"""


def tries(process, destination):
    print(destination, file=process.stdin, flush=True)
    return harness.read_line(process.stdout)


def test_a_sandbox_with_no_internet_is_widened_and_keeps_its_connections(user_box):
    path, published = user_box.root / "socket", free_port()
    user_box.write("connect.py", CONNECT)
    options = [*PINNED[1:], "--name", "wide", "--allow-socket", path,
               "--publish", f"{published}:3000"]
    with Server(greet) as first, Server(greet) as second, Server(echo, path), \
            user_box.start("run", *options, "python3", "-Sc", WIDENED, path) as process:
        for destination in f"a.test:{first.port}", f"a.test:{second.port}":
            assert tries(process, destination) == "ENETUNREACH"
            user_box.cordon("allow", "wide", *allow(destination)).check_returncode()
            assert tries(process, destination) == "hello"
        print(file=process.stdin, flush=True)
        with socket.create_connection(("127.0.0.1", published)) as client:
            assert read_all(client) == b"still open"
        assert process.wait(harness.HANG_GUARD) == 0
        assert len(process.stderr.readlines()) == 2
