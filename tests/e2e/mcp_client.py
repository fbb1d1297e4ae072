"""A client for `cordon mcp` that shows the wire format. tests/mcp has the official ones."""

import contextlib
import itertools
import json
import os
import select

import jsonschema

import harness

META = "io.modelcontextprotocol/"
STATELESS = {META + "protocolVersion": "2026-07-28", META + "clientCapabilities": {}}


def request(id, method, **parameters):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": parameters}


def tool_call(id, name, /, **arguments):
    return request(id, "tools/call", name=name, arguments=arguments)


def cancellation(id):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}


class Client:
    def __init__(self, process):
        self.process = process
        self.ids = itertools.count(1000)
        self.unread = b""
        self.tools = {}

    def post(self, *messages):
        """Each is the bytes of a line, or a value."""
        for message in messages:
            line = message if isinstance(message, bytes) else json.dumps(message).encode()
            self.process.stdin.buffer.write(line + b"\n")
        self.process.stdin.flush()

    def receive(self):
        """The next message, or None at the end."""
        output = self.process.stdout.fileno()
        while b"\n" not in self.unread:
            assert select.select([output], [], [], harness.HANG_GUARD)[0], "no message came"
            if not (more := os.read(output, 1 << 20)):
                assert self.unread == b""
                return None
            self.unread += more
        line, self.unread = self.unread.split(b"\n", 1)
        return json.loads(line.decode())

    def replies(self, count):
        """The next ones, by their ids."""
        return {reply["id"]: reply for reply in (self.receive() for _ in range(count))}

    def send(self, message):
        self.post(message)
        return self.receive()

    def ask(self, method, **parameters):
        reply = self.send(request(id := next(self.ids), method, **parameters))
        assert reply["id"] == id, reply
        return reply

    def result(self, name, fails, arguments):
        result = self.ask("tools/call", name=name, arguments=arguments)["result"]
        assert result["isError"] == fails, result
        schema = self.tools[name].get("outputSchema")
        if "structuredContent" in result or (schema and not fails):
            jsonschema.Draft7Validator(schema).validate(result["structuredContent"])
        return result

    def call(self, name, fails=False, **arguments):
        """The parts of the result's text."""
        return [part["text"] for part in self.result(name, fails, arguments)["content"]]

    def fields(self, name, **arguments):
        return self.result(name, False, arguments)["structuredContent"]

    def sh(self, command):
        return self.fields("run_command", command=command)["stdout"]


@contextlib.contextmanager
def started(box, *options):
    """A client that has said nothing yet. At the end it hangs up, and the server must succeed."""
    with box.start("mcp", "--timeout", "30m", *options) as process:
        client = Client(process)
        yield client
        process.stdin.close()
        process.stdin = None
        client.errors = process.communicate(timeout=harness.HANG_GUARD)[1]
        assert process.returncode == 0, client.errors


@contextlib.contextmanager
def connected(box, *options, revision="2025-06-18"):
    with started(box, *options) as client:
        greeting = client.ask("initialize", protocolVersion=revision)["result"]
        assert greeting["protocolVersion"] == revision
        client.post({"jsonrpc": "2.0", "method": "notifications/initialized"})
        client.tools = {tool["name"]: tool for tool in client.ask("tools/list")["result"]["tools"]}
        yield client
