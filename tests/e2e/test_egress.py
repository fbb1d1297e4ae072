"""The way out, against servers on the loopback. Names come from --add-host, so none is resolved."""

import array
import contextlib
import hashlib
import json
import os
import select
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest

import harness
from lab import Server, allow, connect, echo, greet, lines, read_all, untouched_listener

LOOPBACK = ("127.0.0.1", 0)


def by_name(port):
    return ["--add-host", "good.test:127.0.0.1", *allow(f"good.test:{port}")]


def python(box, script, *arguments, **keywords):
    result = box.run("python3", "-S", "-c", script, *arguments, **keywords)
    assert result.returncode == 0, result.stderr
    return result


def egress_of(launcher):
    children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
    named = [pid for pid in children if Path(f"/proc/{pid}/comm").read_text() == "cordon-egress\n"]
    return int(named[0]) if named else None


@contextlib.contextmanager
def waiting_sandbox(box, options, script="echo ready; read", **keywords):
    with box.start("run", *options, "--", "bash", "-c", script, **keywords) as launcher:
        assert harness.read_line(launcher.stdout) == "ready"
        yield launcher


@pytest.mark.parametrize("option, value", [
    ("--allow-net", "https://good.test"), ("--deny-net", "10.0.0.1/8"), ("--allow-net", "@nmp"),
    ("--add-host", "good.test"), ("--publish", "80"), ("--allow-socket", "/etc/passwd"),
])
def test_a_malformed_value_stops_the_start(user_box, option, value):
    result = user_box.run("echo", "started", options=[option, value])
    assert (result.returncode, result.stdout) == (125, "")
    assert f"{option} '{value}'" in result.stderr


def test_a_malformed_proxy_stops_the_start_and_is_not_quoted(user_box):
    proxy = {"HTTPS_PROXY": "socks5://user:hunter2@127.0.0.1:1"}
    result = user_box.run("echo", "started", options=allow("localhost:1"), env=proxy)
    assert (result.returncode, result.stdout) == (125, "")
    assert "HTTPS_PROXY" in result.stderr and "hunter2" not in result.stderr
    assert user_box.output("echo", "started", env=proxy) == "started\n"


def test_a_plain_run_neither_starts_nor_links_it(user_box):
    with waiting_sandbox(user_box, []) as launcher:
        assert egress_of(launcher) is None
    linked = subprocess.check_output(["readelf", "-d", user_box.binary], text=True)
    assert not [name for name in ("ssl", "crypto", "cares", "event", "http") if name in linked]


def test_it_is_confined_and_dies_with_the_launcher(box):
    with waiting_sandbox(box, allow("localhost:1"), env={"TOKEN": "secret"}) as launcher:
        process = Path(f"/proc/{egress_of(launcher)}")
        status = dict(line.split(":", 1) for line in (process / "status").open())
        assert [int(status[name], 16) for name in ("CapPrm", "NoNewPrivs", "Seccomp")] == [0, 1, 2]
        if os.geteuid() == 0:  # nobody else may look
            assert (process / "environ").read_bytes() == b""
            assert os.readlink(process / "cwd") == "/"
            held = {os.readlink(link).split(":")[0] for link in (process / "fd").iterdir()}
            assert held <= {"/dev/null", "socket", "pipe", "anon_inode"}
        with open(os.pidfd_open(int(process.name))) as watch:
            signal.pidfd_send_signal(watch.fileno(), signal.SIGSTOP)
            launcher.kill()
            assert select.select([watch], [], [], harness.HANG_GUARD)[0]


def test_without_it_everything_is_refused(user_box):
    with untouched_listener(LOOPBACK) as port:
        script = f"echo ready; read; echo >/dev/tcp/127.0.0.1/{port}"
        with waiting_sandbox(user_box, allow(f"localhost:{port}"), script) as launcher:
            os.kill(egress_of(launcher), signal.SIGKILL)
            assert "cordon-egress has ended" in harness.read_line(launcher.stderr)
            assert "Connection refused" in launcher.communicate("\n", harness.HANG_GUARD)[1]


def test_only_the_allowed_port_of_the_host_is_reached(box):
    with Server(greet) as server, untouched_listener(LOOPBACK) as other:
        assert connect(box, allow(f"localhost:{server.port}"), f"localhost:{server.port}",
                       f"localhost:{other}") == (["hello", "ECONNREFUSED"], [])


def test_a_closed_port_is_mentioned_only_if_the_command_fails(user_box):
    with untouched_listener(LOOPBACK) as port:
        script = f"echo >/dev/tcp/localhost/{port}"
        assert lines(user_box.run("bash", "-c", script)) == [
            f"bash found nobody listening at localhost:{port} in the sandbox; if it meant the "
            f"host's, allow that with --allow-net localhost:{port}"]
        assert lines(user_box.run("bash", "-c", script + "; true")) == []
        assert lines(user_box.run("bash", "-c", script, options=["-q"])) == []


def test_each_refused_destination_is_told_once(user_box):
    report = user_box.root / "report.json"
    with untouched_listener(LOOPBACK) as port:
        options = ["--add-host", "good.test:127.0.0.1", "--report", report]
        assert connect(user_box, options, *[f"good.test:{port}"] * 3) == (["ENETUNREACH"] * 3, [
            f"denied: python tried to connect to 'good.test:{port}'; allow it with "
            f"--allow-net good.test:{port}"])
    (denial,) = json.loads(report.read_text())["denials"]
    assert denial.pop("program").startswith("python3")
    assert denial == {"action": "connect", "object": f"good.test:{port}",
                      "remedy": f"--allow-net good.test:{port}"}


def test_deny_beats_allow(user_box):
    with untouched_listener(LOOPBACK) as port:
        options = [*by_name(port), "--deny-net", "*.test"]
        assert connect(user_box, options, f"good.test:{port}") == (["ENETUNREACH"], [
            f"denied: python tried to connect to 'good.test:{port}', which --deny-net *.test "
            "forbids"])


def test_a_non_blocking_connect_learns_its_fate(user_box):
    script = """if True:
        import errno, select, socket, sys
        for port in sys.argv[1:]:
            client = socket.socket()
            client.setblocking(False)
            fate = client.connect_ex(("good.test", int(port)))
            if fate == errno.EINPROGRESS and port != sys.argv[-1]:  # a refusal is immediate
                select.select([], [client], [])
                fate = client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            print(errno.errorcode.get(fate))
    """
    with Server(greet) as server, socket.socket() as closed, untouched_listener(LOOPBACK) as other:
        closed.bind(LOOPBACK)
        ports = server.port, closed.getsockname()[1], other
        options = [*by_name(ports[0]), *allow(f"good.test:{ports[1]}")]
        assert python(user_box, script, *ports, options=options).stdout.splitlines() == [
            "None", "ECONNREFUSED", "ENETUNREACH"]


def test_bulk_data_and_half_close_pass_both_ways(box):
    script = """if True:
        import os, socket, sys, threading
        data = bytes(1) + os.urandom(8 << 20)
        client = socket.create_connection(("good.test", sys.argv[1]))
        threading.Thread(target=lambda: (client.sendall(data), client.shutdown(1))).start()
        print(client.makefile("rb").read() == data)
    """
    with Server(echo) as server:
        assert python(box, script, server.port, options=by_name(server.port)).stdout == "True\n"


def test_what_was_sent_before_the_exit_arrives(user_box):
    data = os.urandom(3 << 20)
    user_box.write("data", data)
    with Server(lambda client: hashlib.sha256(read_all(client)).digest()) as server:
        user_box.sh(f"cat data >/dev/tcp/127.0.0.1/{server.port}",
                    options=allow(f"localhost:{server.port}"))
    assert server.results == [hashlib.sha256(data).digest()]


def test_stalled_peers_push_back_and_hold_up_nobody(user_box):
    """There are more of them than the relay has pipes."""
    script = """if True:
        import select, socket, sys
        stalled = [socket.create_connection(("good.test", sys.argv[1])) for _ in range(20)]
        sent = dict.fromkeys(stalled, 0)
        while writable := select.select([], stalled, [], 0.2)[1]:
            for client in writable:
                sent[client] += client.send(bytes(1 << 18), socket.MSG_DONTWAIT)
                assert sent[client] < 64 << 20
        lively = socket.create_connection(("good.test", sys.argv[2]))
        lively.sendall(b"ping")
        assert lively.recv(4) == b"ping"
        print(sum(sent.values()), flush=True)
    """
    released = threading.Event()
    with Server(lambda client: released.wait(harness.HANG_GUARD) and len(read_all(client))) \
            as slow, Server(echo) as fast:
        options = [*by_name(slow.port), *allow(f"good.test:{fast.port}")]
        with user_box.start("run", *options, "--", "python3", "-S", "-c", script, slow.port,
                            fast.port) as launcher:
            try:
                sent = int(harness.read_line(launcher.stdout))
            finally:
                released.set()
            assert launcher.wait(harness.HANG_GUARD) == 0
    assert sum(slow.results) == sent


SEND_IN_PIECES = """if True:
    import contextlib, socket, ssl, sys
    port, kind, name = sys.argv[1:]
    if kind == "tls":
        out = ssl.MemoryBIO()
        with contextlib.suppress(ssl.SSLWantReadError):
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(
                ssl.MemoryBIO(), out, server_hostname=name).do_handshake()
        body = out.read()[5:]
        parts = [body[i:i + 50] for i in range(0, len(body), 50)]
        pieces = [half for it in parts for half in (b"\\x16\\3", bytes([1, 0, len(it)]) + it)]
    else:
        pieces = [b"GET / HTTP/1.1\\r\\nHo", f"st: {name}:{port}\\r\\n".encode(), b"\\r\\n"]
    client = socket.create_connection(("good.test", port))
    assert client.recv(6) == b"hello\\n"
    for piece in pieces:
        client.sendall(piece)
    print(sum(map(len, pieces)))
"""


@pytest.mark.parametrize("kind", ["tls", "http"])
@pytest.mark.parametrize("name", ["GOOD.test", "also.test", "evil.test"])
def test_the_host_named_inside_is_judged(user_box, kind, name):
    with Server(greet) as server:
        port = server.port
        options = [*by_name(port), *allow(f"also.test:{port}")]
        result = python(user_box, SEND_IN_PIECES, port, kind, name, options=options)
    if name != "evil.test":
        assert (len(server.results[0]), lines(result)) == (int(result.stdout), [])
        return
    assert server.results == [b""]
    assert lines(result) == [
        f"denied: python tried to connect to 'evil.test:{port}', by naming it inside a connection "
        f"to good.test; allow it with --allow-net evil.test:{port}"]


def test_an_unreadable_request_needs_the_address_allowed(user_box):
    preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
    user_box.write("preface", preface)
    with Server(read_all) as server:
        script = f"cat preface >/dev/tcp/good.test/{server.port}"
        refused = user_box.run("bash", "-c", script, options=by_name(server.port))
        user_box.sh(script, options=[*by_name(server.port), *allow(f"127.0.0.1:{server.port}")])
    assert "whose host cordon cannot read" in refused.stderr
    assert sorted(server.results) == [b"", preface.encode()]


def test_a_published_port_reaches_the_guest(box):
    script = """if True:
        import socket
        print("ready", flush=True)
        input()
        listener = socket.create_server(("0.0.0.0", 3000))
        print("listening", flush=True)
        client = listener.accept()[0]
        client.sendall(client.makefile("rb").read().upper())
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(LOOPBACK)
        address = holder.getsockname()
        with box.start("run", "--publish", f"{address[1]}:3000", "--", "python3", "-S", "-c",
                       script) as launcher:
            assert harness.read_line(launcher.stdout) == "ready"
            with pytest.raises(ConnectionResetError), socket.create_connection(address) as early:
                early.recv(1)
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(("127.0.0.2", address[1]))
            print(file=launcher.stdin, flush=True)
            assert harness.read_line(launcher.stdout) == "listening"
            with socket.create_connection(address, harness.HANG_GUARD) as client:
                client.sendall(b"shout")
                client.shutdown(socket.SHUT_WR)
                assert read_all(client) == b"SHOUT"


def test_a_busy_port_stops_the_start(user_box):
    with untouched_listener(LOOPBACK) as port:
        result = user_box.run("echo", "started", options=["--publish", f"{port}:80"])
    assert (result.returncode, result.stdout) == (125, "")
    assert f"--publish {port}:80: Address already in use" in result.stderr


TRADE_DESCRIPTORS = """if True:
    import errno, socket, sys
    client = socket.socket(socket.AF_UNIX)
    if error := client.connect_ex(sys.argv[1]):
        sys.exit(print(errno.errorcode[error]))
    socket.send_fds(client, [b"in"], [0])
    print(socket.recv_fds(client, 10, 10)[:2])
"""


def trade_descriptors(client):
    received = socket.recv_fds(client, 10, 10)[:2]
    with open(os.devnull) as file:
        client.sendmsg([b"out"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS,
                                   array.array("i", [file.fileno()]))])
    return received


def test_an_allowed_socket_carries_bytes_and_no_descriptors(box):
    (box.root / "link").symlink_to("socket")
    with Server(trade_descriptors, box.root / "socket") as server:
        result = python(box, TRADE_DESCRIPTORS, box.root / "link",
                        options=["--allow-socket", box.root / "link"])
    assert (result.stdout, server.results) == ("(b'out', [])\n", [(b"in", [])])


def test_another_socket_is_refused_with_its_option(user_box):
    path = user_box.project / "socket"
    with Server(echo, path) as server, Server(echo, user_box.root / "allowed"):
        result = python(user_box, TRADE_DESCRIPTORS, "socket",
                        options=["--allow-socket", user_box.root / "allowed"])
    assert (result.stdout, server.clients) == ("EACCES\n", [])
    assert lines(result) == [
        f"denied: python tried to connect to '{path}'; allow it with --allow-socket {path}"]


def test_the_name_files_are_the_sandboxs_own(box):
    script = """
        grep nameserver /etc/resolv.conf; stat -c '%a %u %F' /etc/hosts; cp /etc/hosts /tmp
        getent hosts "$(uname -n)" >/dev/null; ls /etc | grep -cx resolv.conf
    """
    assert box.sh(script) == "nameserver 127.0.0.53\n644 0 regular file\n1\n"
    if box.identity.uid == 0:
        box.sh("echo 127.0.0.9 mine.test >>/etc/hosts", options=["--name", "kept"])
        assert box.sh("tail -1 /etc/hosts; grep -c ip6-loopback /etc/hosts",
                      options=["--name", "kept"]) == "127.0.0.9 mine.test\n1\n"
