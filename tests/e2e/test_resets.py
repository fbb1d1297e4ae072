"""A connection that a server outside resets is not taken for one that has ended."""

import fcntl
import socket
import struct
import termios
import time

import pytest

from lab import Server, read_head
from origin import TOKEN, Handler

pytest_plugins = ["lab", "origin"]

HALF = b"HTTP/1.0 200 OK\r\n\r\nfirst half\n"

READ = """
import socket, sys
with socket.create_connection(("127.0.0.1", sys.argv[1])) as connection:
    connection.sendall(b"x" * int(sys.argv[2]))
    try:
        while data := connection.recv(99):
            print(data.decode(), end=" ")
        print("ended")
    except ConnectionResetError:
        print("reset")
"""


def reset_at_close(connection):
    """A reset drops what has not been sent yet."""
    while fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4)) != bytes(4):
        time.sleep(0.001)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def allowed(server):
    return ["--rm", "--allow-net", f"127.0.0.1:{server.port}"]


@pytest.mark.parametrize("resets", [False, True])
def test_curl_notices_half_a_body(box, resets):
    def handle(connection):
        read_head(connection)
        connection.sendall(HALF)
        if resets:
            reset_at_close(connection)

    with Server(handle) as server:
        result = box.run("curl", "-s", f"http://127.0.0.1:{server.port}/", options=allowed(server))
    assert (result.returncode, result.stdout) == (56 if resets else 0, "first half\n")


@pytest.mark.parametrize("sent", [1, 3_000_000])
@pytest.mark.parametrize("end", ["ended", "reset"])
def test_the_data_comes_before_the_end(user_box, sent, end):
    def handle(connection):
        assert len(connection.makefile("rb").read(sent)) == sent
        connection.sendall(b"hello")
        if end == "reset":
            reset_at_close(connection)

    with Server(handle) as server:
        said = user_box.output("python3", "-c", READ, server.port, sent, options=allowed(server))
    assert said == f"hello {end}\n"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_broker_passes_a_reset_on(user_box, origin, monkeypatch, scheme):
    def reply_reset(handler):
        handler.close_connection = True
        handler.wfile.write(HALF)
        reset_at_close(handler.connection)

    monkeypatch.setattr(Handler, "reply_reset", reply_reset, raising=False)
    user_box.env["TOKEN"] = TOKEN
    result = user_box.run("curl", "-s", f"{scheme}://{origin.host}/reset",
                          options=origin.options("GET /*"))
    assert (result.returncode, result.stdout) == (56, "first half\n")
