"""Servers for the egress tests, and a network of their own to put them in.

Inside the `lab` fixture the tests, cordon and the servers share a network namespace that has no
way out, and /etc/resolv.conf names the lab's own name server.
"""

import contextlib
import ctypes
import ipaddress
import os
import re
import selectors
import socket
import struct
import subprocess
import threading

import pytest

import harness

GOOD, EVIL, GOOD6 = "192.0.2.10", "192.0.2.20", "2001:db8::10"
NAME_SERVER, PROXY = "192.0.2.53", "192.0.2.80"
CLONE_FS, CLONE_NEWNS, CLONE_NEWNET = 0x200, 0x20000, 0x40000000
TYPE_A, TYPE_AAAA = 1, 28


class Server:
    """Calls `handle(connection)` in a thread for each client, and keeps what that returns."""

    def __init__(self, handle, address=("127.0.0.1", 0)):
        if isinstance(address, tuple):
            family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
            self.listener = socket.create_server(address, family=family, backlog=1024)
            self.port = self.listener.getsockname()[1]
        else:
            self.listener = socket.create_server(str(address), family=socket.AF_UNIX)
            address.chmod(0o777)
        self.handle, self.results, self.clients = handle, [], []
        self.thread = threading.Thread(target=self._accept)
        self.stop = os.eventfd(0)

    def _accept(self):
        """Stops only once the queue is empty: a client may be done before it is accepted."""
        with selectors.PollSelector() as selector:
            selector.register(self.listener, selectors.EVENT_READ)
            selector.register(self.stop, selectors.EVENT_READ)
            while any(key.fileobj is self.listener for key, _ in selector.select()):
                client = threading.Thread(target=self._serve, args=self.listener.accept()[:1])
                self.clients.append(client)
                client.start()

    def _serve(self, connection):
        connection.settimeout(harness.HANG_GUARD)
        with connection, contextlib.suppress(OSError):
            self.results.append(self.handle(connection))

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        os.eventfd_write(self.stop, 1)
        self.thread.join()
        os.close(self.stop)
        self.listener.close()
        for client in self.clients:
            client.join()


def read_all(connection):
    data = bytearray()
    with contextlib.suppress(ConnectionResetError):
        while chunk := connection.recv(1 << 20):
            data += chunk
    return bytes(data)


def read_head(connection):
    """An HTTP message's head, and no byte more."""
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += connection.recv(1) or b"\r\n\r\n"
    return head.decode()


def greet(connection):
    """Speaks first, and returns what the client then says."""
    connection.sendall(b"hello\n")
    return read_all(connection)


def echo(connection):
    while chunk := connection.recv(1 << 20):
        connection.sendall(chunk)


@contextlib.contextmanager
def untouched_listener(address):
    """Yields a port, and fails if anybody connects to it."""
    with socket.create_server(address) as listener:
        yield listener.getsockname()[1]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


class NameServer:
    """Answers from `zone`, a dict of names and their addresses, and notes each name asked."""

    def __init__(self):
        self.zone, self.asked = {}, set()
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind((NAME_SERVER, 53))
        self.thread = threading.Thread(target=self._serve)
        self.thread.start()

    def _serve(self):
        while (packet := self.socket.recvfrom(4096))[0]:
            self.socket.sendto(self._answer(packet[0]), packet[1])

    def _answer(self, query):
        labels, end = [], 12
        while query[end]:
            labels.append(query[end + 1:end + 1 + query[end]].decode("latin-1"))
            end += 1 + query[end]
        name, (kind,) = ".".join(labels).lower(), struct.unpack_from("!H", query, end + 1)
        self.asked.add(name)
        addresses = [ipaddress.ip_address(text).packed for text in self.zone.get(name, [])]
        records = [struct.pack("!HHHIH", 0xC00C, kind, 1, 60, len(address)) + address
                   for address in addresses if kind == {4: TYPE_A, 16: TYPE_AAAA}[len(address)]]
        head = struct.pack("!5H", 0x8180 if name in self.zone else 0x8183, 1, len(records), 0, 0)
        return query[:2] + head + query[12:end + 5] + b"".join(records)

    def close(self):
        self.socket.sendto(b"", (NAME_SERVER, 53))
        self.thread.join()
        self.socket.close()


@contextlib.contextmanager
def own_namespaces():
    """Moves this thread, and so whatever it starts, for the length of the block."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as net, open("/proc/thread-self/ns/mnt") as mounts:
        directory = os.getcwd()
        if libc.unshare(CLONE_NEWNS | CLONE_NEWNET) != 0:
            pytest.skip("the test needs namespaces of its own, and so root")
        try:
            subprocess.run(["mount", "--make-rprivate", "/"], check=True)
            yield
        finally:
            assert libc.unshare(CLONE_FS) == 0
            assert libc.setns(net.fileno(), 0) == 0 and libc.setns(mounts.fileno(), 0) == 0
            os.chdir(directory)


@pytest.fixture
def lab(tmp_path):
    """Yields the name server. good.test and evil.test are in its zone."""
    with own_namespaces():
        commands = ["link set lo up", f"address add {GOOD6} dev lo nodad"]
        commands += [f"address add {it} dev lo" for it in (GOOD, EVIL, NAME_SERVER, PROXY)]
        subprocess.run(["ip", "-batch", "-"], input="\n".join(commands) + "\n", text=True,
                       env={"PATH": "/usr/sbin:/sbin:/usr/bin"}, check=True)
        for name, text in (("resolv.conf", f"nameserver {NAME_SERVER}\nsearch corp.test\n"),
                           ("hosts", f"127.0.0.1 localhost\n{GOOD} a Listed.test # evil.test\n")):
            (tmp_path / name).write_text(text)
            (tmp_path / name).chmod(0o644)
            subprocess.run(["mount", "--bind", tmp_path / name, f"/etc/{name}"], check=True)
        with contextlib.closing(NameServer()) as server:
            server.zone.update({"good.test": [GOOD], "evil.test": [EVIL]})
            yield server


CONNECT = """
import errno, socket, sys
for destination in sys.argv[1:]:
    host, port = destination.rsplit(":", 1)
    try:
        with socket.create_connection((host, int(port))) as connection:
            print(connection.makefile().readline().strip() or "closed")
    except socket.gaierror:
        print("unknown")
    except OSError as error:
        print(errno.errorcode[error.errno])
"""


def allow(*rules):
    return [word for rule in rules for word in ("--allow-net", rule)]


def lines(result):
    """cordon's own, without their prefix, and with one name for any Python."""
    # One may come in the middle of a line that the guest writes in pieces.
    return [" ".join("python" if word.startswith("python3") else word for word in line.split())
            for line in re.findall("cordon: (.*)", result.stderr)]


def connect(box, options, *destinations, **keywords):
    """What each destination says first, or why not; and cordon's lines."""
    result = box.run("python3", "-S", "-c", CONNECT, *destinations, options=options, **keywords)
    assert result.returncode == 0, result.stderr
    return result.stdout.split(), lines(result)
