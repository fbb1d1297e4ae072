"""`cordon mcp`, by its wire format. tests/mcp has the official client."""

import contextlib
import json
import threading

import harness
import lab
from live import SERVER


class Client:
    def __init__(self, process):
        self.process = process

    def send(self, line):
        print(line, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def ask(self, method, **parameters):
        return self.send(json.dumps(
            {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}))

    def call(self, name, fails=False, **arguments):
        """The parts of the result's text."""
        result = self.ask("tools/call", name=name, arguments=arguments)["result"]
        assert result["isError"] == fails, result
        return [part["text"] for part in result["content"]]


@contextlib.contextmanager
def connected(box, *options):
    with box.start("mcp", "--timeout", "30m", *options) as process:
        client = Client(process)
        greeting = client.ask("initialize", protocolVersion="2025-06-18")["result"]
        assert greeting["protocolVersion"] == "2025-06-18"
        print('{"jsonrpc":"2.0","method":"notifications/initialized"}', file=process.stdin)
        yield client
        client.errors = process.communicate("", harness.HANG_GUARD)[1]
        assert process.returncode == 0


def test_an_agents_day(box):
    box.write(".env", "secret")
    with connected(box) as client:
        assert [tool["name"] for tool in client.ask("tools/list")["result"]["tools"]] == [
            "run_command", "read_file", "write_file", "diff", "denials"]
        client.call("write_file", path="new dir/page", content="é \\ $HOME\n")
        client.call("run_command", command=SERVER)
        assert client.call("run_command", command="curl -s localhost:8000/new%20dir/page") == [
            "é \\ $HOME\n[exit status 0]"]
        assert client.call("read_file", path="new dir/page") == ["é \\ $HOME\n"]
        assert "+é" in client.call("diff")[0]
        assert "secret" not in client.call("read_file", fails=True, path=".env")[0]
        assert json.loads(client.call("denials")[0])[0]["object"] == f"{box.project}/.env"
        client.call("run_command", command="mv .env moved")
        assert "secret" not in client.call("diff")[0]
    assert "review with 'cordon diff" in client.errors


def test_results_are_bounded_and_time_out(user_box):
    user_box.write("long", "a" + "é" * 20000)
    with connected(user_box, "--rm") as client:
        (text,) = client.call("run_command", command=r"printf '\033\377\0'; seq 1000000")
        assert text.startswith(r"\x1b\xff\x001") and "bytes left out" in text and len(text) < 70000
        assert "[exit status 124]" in client.call("run_command", fails=True, command="sleep 600",
                                                  timeout_seconds=1)[0]
        first, note = client.call("read_file", path="long")
        assert note == "[the file goes on at offset 32767]"
        assert first + client.call("read_file", path="long", offset=32767)[0] == "a" + "é" * 20000
        assert "not text" in client.call("read_file", path="/dev/zero")[1]
        assert "directory" in client.call("read_file", fails=True, path=".")[0]
    assert harness.sandboxes(user_box) == []


def test_a_cancelled_call_ends_its_command_and_gets_no_reply(user_box):
    def post(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=client.process.stdin, flush=True)

    def start(id, command):
        post(id=id, method="tools/call", params={
            "name": "run_command", "arguments": {"command": command, "timeout_seconds": 3600}})

    running = threading.Event()
    with lab.Server(lambda _: running.set()) as server:
        with connected(user_box, "--allow-net", f"localhost:{server.port}") as client:
            start("slow", f"flock /tmp/lock sh -c 'curl localhost:{server.port}; sleep 3600'; :")
            start("queued", "touch never")
            assert running.wait(harness.HANG_GUARD)
            for id in ("unknown", "queued", "slow"):
                post(method="notifications/cancelled", params={"requestId": id})
            assert client.call("run_command", command="flock /tmp/lock ls") == ["[exit status 0]"]


def test_bad_messages_get_errors(user_box):
    with connected(user_box) as client:
        assert client.send("{")["error"]["code"] == -32700
        assert client.send("[]")["error"]["code"] == -32600
        assert client.ask("apply")["error"]["code"] == -32601
        assert client.ask("tools/call", name="apply")["error"]["code"] == -32602
        for arguments in ({}, {"command": 1}, {"command": "a\0"}, {"command": ":", "allow": "x"}):
            client.call("run_command", fails=True, **arguments)
        assert client.ask("ping")["result"] == {}


def test_a_bad_policy_stops_it(user_box):
    assert "/nowhere" in harness.one_line(user_box.cordon("mcp", "--allow-read", "/nowhere"), 125)
