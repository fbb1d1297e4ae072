"""An HTTPS server on the loopback for the broker's tests. It notes each request that it gets.

PYTEST_DONT_REWRITE: tests import it before it is loaded as a plugin.
"""

import base64
import contextlib
import dataclasses
import gzip
import hashlib
import http.server
import os
import ssl
import subprocess
import threading
import urllib.parse

import pytest

import harness
from lab import Server
from test_toolchains import need

TOKEN = "ghp_real/Token+0123456789abcdefXYZ"
HIDDEN = "*" * len(TOKEN)
NAMES = ("api.test", "other.test")


@dataclasses.dataclass
class Request:
    verb: str
    target: str
    fields: object
    body: bytes


class QuietHandler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline() or b"0", 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body


class Handler(QuietHandler):
    """The last segment of the path chooses the reply."""

    disable_nagle_algorithm = True

    def serve(self):
        self.body = self.read_body()
        self.server.requests.append(Request(self.command, self.path, self.headers, self.body))
        self.token = (self.headers["Authorization"] or "").split(" ")[-1].encode()
        name = self.path.partition("?")[0].rpartition("/")[2]
        if ".git/" in self.path:
            return self.git()
        if self.path in self.server.files:
            return self.reply(self.server.files[self.path])
        return getattr(self, "reply_" + name, lambda: self.reply(b"ok\n"))()

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.serve
        raise AttributeError(name)

    def begin(self, status, fields):
        self.send_response(status)
        for name, value in fields.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, body, status=200, **fields):
        fields = {name.replace("_", "-"): value for name, value in fields.items()}
        self.begin(status, {"Content-Length": len(body), **fields})
        if self.command != "HEAD":
            self.wfile.write(body)

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def reply_echo(self):
        self.reply(self.token + b" " + base64.b64encode(b"a:" + self.token),
                   X_Echo=self.token.decode())

    def reply_drip(self):
        self.begin(200, {"Transfer-Encoding": "chunked"})
        for byte in [*(bytes([it]) for it in self.token), b""]:
            self.chunk(byte)

    def reply_unframed(self):
        self.begin(200, {"Connection": "close"})
        self.wfile.write(self.token)

    def reply_cut(self):
        self.begin(200, {"Content-Length": 1000, "Connection": "close"})
        self.wfile.write(b"start " + self.token[:-1])

    def reply_gzip(self):
        self.reply(gzip.compress(self.token), Content_Encoding="gzip")

    def reply_away(self):
        self.reply(b"", 302, Location=f"https://other.test:{self.server.port}/v1/landing")

    def reply_login(self):
        self.reply(f"{self.path} /in?next={urllib.parse.quote(self.path, safe='')}".encode())

    def reply_mirror(self):
        self.reply(self.body)

    def reply_events(self):
        self.begin(200, {"Transfer-Encoding": "chunked", "Content-Type": "text/event-stream"})
        self.chunk(b"data: first\n\n")
        self.server.go_on.wait(harness.HANG_GUARD)
        self.chunk(b"data: second\n\n")
        self.chunk(b"")

    def reply_socket(self):
        """Sends the token in two fragments around a ping, and then what the client says."""
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        self.begin(101, {"Connection": "Upgrade", "Upgrade": "websocket",
                         "Sec-WebSocket-Accept": accept})
        for first, data in ((1, self.token[:9]), (0x89, self.token), (0x80, self.token[9:])):
            self.wfile.write(bytes([first, len(data)]) + data)
        self.wfile.write(b"\x81\x02" + self.rfile.read(8)[6:])
        self.close_connection = True

    def git(self):
        if self.token != base64.b64encode(b"x-access-token:" + TOKEN.encode()):
            return self.reply(b"", 401, WWW_Authenticate='Basic realm="git"')
        path, _, query = self.path.partition("?")
        output = subprocess.run(
            ["git", "http-backend"], input=self.body, capture_output=True, check=True,
            env={"PATH": harness.SYSTEM_PATH, "GIT_PROJECT_ROOT": self.server.directory,
                 "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "test", "PATH_INFO": path,
                 "REQUEST_METHOD": self.command, "QUERY_STRING": query,
                 "CONTENT_TYPE": self.headers["Content-Type"] or ""}).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        return self.reply(body, **dict(line.split(": ") for line in head.decode().splitlines()))


class Origin(Server):
    """Speaks TLS or plain HTTP, as the client does."""

    def __init__(self, certificate, directory):
        super().__init__(self.handle_client)
        self.certificate, self.directory = certificate, directory
        self.requests, self.files, self.go_on = [], {}, threading.Event()
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(certificate, certificate.with_name("key.pem"))
        self.host = f"api.test:{self.port}"
        self.url = "https://" + self.host

    def handle_client(self, client):
        is_tls = client.recv(1, 2) == b"\x16"
        with self.context.wrap_socket(client, server_side=True) if is_tls else client as stream:
            Handler(stream, None, self)

    def options(self, *rules, secret=True, trusted=True):
        """`rules` are 'VERB /GLOB' for api.test. With none, all of it is allowed."""
        words = ["--rm", "-e", f"URL={self.url}", "-e", f"PORT={self.port}"]
        for name in (*NAMES, "uncertified.test"):
            words += ["--add-host", f"{name}:127.0.0.1"]
        for rule in rules:
            words += ["--allow-http", rule.replace(" ", " " + self.host, 1)]
        words += [] if rules else ["--allow-net", self.host]
        words += ["--secret", "TOKEN@api.test"] if secret else []
        return words + (["--ca-file", self.certificate] if trusted else [])

    def tokens(self):
        return [request.fields["Authorization"] for request in self.requests]


@pytest.fixture(scope="session")
def certificate():
    need("openssl", "curl")
    directory = harness.public_directory()
    names = ",".join(f"DNS:{name}" for name in (*NAMES, "localhost"))
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=t "
        f"-addext subjectAltName={names},IP:127.0.0.1 -keyout key.pem -out cert.pem".split(),
        cwd=directory, check=True, capture_output=True)
    os.chmod(directory / "cert.pem", 0o644)
    yield directory / "cert.pem"
    harness.remove_tree(directory)


@pytest.fixture
def origin(certificate, tmp_path):
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(Origin(certificate, tmp_path))
        stack.callback(server.go_on.set)
        yield server
