"""The protocol of `cordon mcp`: revisions, bad messages, concurrency and shutdown."""

import json
import re
import signal
from pathlib import Path

import pytest

import harness
from mcp_client import (META, STATELESS, Client, cancellation, connected, request, started,
                        tool_call)

PING = b'{"jsonrpc":"2.0","method":"ping","params":{"x":%s},"id":7}'


def code(reply):
    return reply["error"]["code"]


def text(reply):
    return reply["result"]["content"][0]["text"]


def start_held(client, id, before=":", **meta):
    """Starts a call whose command runs until release(), and waits until it does."""
    client.sh("mkfifo /tmp/ready /tmp/hold")
    call = tool_call(id, "run_command", timeout_seconds=3600,
                     command=f"{before}; echo >/tmp/ready; cat /tmp/hold; :")
    call["params"]["_meta"] = meta
    client.post(call)
    if not meta:
        client.sh("cat /tmp/ready")


def release(id):
    return tool_call(id, "run_command", command="echo released >/tmp/hold")


def test_requests_that_name_their_revision(user_box):
    with started(user_box, "--rm") as client:
        found = client.ask("server/discover", _meta=STATELESS)["result"]
        listed = client.ask("tools/list", _meta=STATELESS)["result"]
        ran = client.ask("tools/call", _meta=STATELESS, name="run_command",
                         arguments={"command": "echo hello"})["result"]
        assert found["supportedVersions"] == [
            "2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"]
        assert ran["structuredContent"]["stdout"] == "hello\n"
        for result in (found, listed, ran):
            assert result["resultType"] == "complete"
            assert result["_meta"][META + "serverInfo"]["name"] == "cordon"
            assert ("ttlMs" in result and "cacheScope" in result) == (result is not ran)

        unknown = client.ask("tools/list", _meta={**STATELESS, META + "protocolVersion": "2099"})
        assert (code(unknown), unknown["error"]["data"]) == (
            -32022, {"supported": found["supportedVersions"], "requested": "2099"})
        assert code(client.ask("server/discover")) == -32602
        for key, value in STATELESS.items():
            assert code(client.ask("tools/list", _meta={key: value})) == -32602
        assert code(client.ask("ping", _meta=STATELESS)) == -32601
        assert "id" not in client.send(b"{")

        for asked, chosen in (("2024-11-05",) * 2, ("2026-07-28", "2025-11-25"), (1, "2025-11-25")):
            greeting = client.ask("initialize", protocolVersion=asked)["result"]
            assert greeting["protocolVersion"] == chosen
        assert list(client.ask("tools/list")["result"]) == ["tools"]
        assert "resultType" in client.ask("tools/list", _meta=STATELESS)["result"]


def test_a_subscription_stays_open_until_it_is_cancelled_or_the_server_ends(user_box):
    def listen(id):
        return client.send(request(id, "subscriptions/listen", _meta=STATELESS,
                                   notifications={"toolsListChanged": True}))

    with started(user_box, "--rm") as client:
        for id in range(16):
            assert listen(id)["params"] == {"_meta": {META + "subscriptionId": id},
                                            "notifications": {}}
        assert "too many" in listen(16)["error"]["message"]
        client.post(*map(cancellation, range(1, 16)))
        client.process.stdin.close()
        assert client.receive()["result"]["_meta"][META + "subscriptionId"] == 0
        assert client.receive() is None


def test_batches_belong_to_one_revision(user_box):
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    with connected(user_box, "--rm", revision="2025-03-26") as client:
        replies = client.send([
            tool_call(1, "run_command", command="echo a"), notification, request(2, "ping"), 5,
            request(3, "initialize"), tool_call(4, "run_command", command="sleep 600"),
            cancellation(4), tool_call(6, "run_command", command="echo \ud800")])
        replies = {reply["id"]: reply for reply in replies}
        assert set(replies) == {1, 2, 3, 6, None} and text(replies[1]) == "a\n[exit status 0]"
        assert code(replies[3]) == code(replies[None]) == -32600 and "surrogate" in text(replies[6])
        client.post([notification])
        assert len(client.send([request(id, "ping") for id in range(64)])) == 64
        for batch in ([], [request(id, "ping") for id in range(65)]):
            assert code(client.send(batch)) == -32600
        client.ask("initialize", protocolVersion="2025-06-18")
        assert code(client.send([request(1, "ping")])) == -32600


def test_every_request_is_answered_with_its_id(user_box):
    with connected(user_box, "--rm") as client:
        for id in (b'"\\ud800"', b"5.0", b"-1", b"1" + b"0" * 30, b'""', b'"a\\"},\\u0000"'):
            reply = client.send(b'{"id" : %s ,"jsonrpc":"2.0","method":"ping"}' % id)
            assert reply == {"jsonrpc": "2.0", "id": json.loads(id), "result": {}}
        for line in (b"\xef\xbb\xbf" + PING % b"1", b"\r\n \t" + PING % b"1" + b"\r",
                     PING % b'"\\udc00\\ud800"', PING % (b"9" * 30), PING % b'{"id":8}',
                     PING.replace(b'"id"', b'"\\u0069d"') % b"1"):
            assert client.send(line) == {"jsonrpc": "2.0", "id": 7, "result": {}}
        for value in (b'"\xff"', b"NaN", b"1e999", b"[" * 5000 + b"]" * 5000, b'"\t"'):
            reply = client.send(PING % value)
            assert (reply["id"], code(reply)) == (7, -32700)
        for id in (None, 1.5, {}, True, "x" * 2000):
            reply = client.send(request(id, "ping"))
            assert (reply["id"], code(reply)) == (None, -32600)
        assert client.send(b'{"id":12')["id"] is None
        assert code(client.send({"id": 1, "method": "ping"})) == -32600
        assert code(client.send(b"5")) == -32600
        assert code(client.send({**request(1, "ping"), "params": []})) == -32602
        client.post({"jsonrpc": "2.0", "id": 1, "result": {}}, cancellation({}))
        assert (code(client.ask("apply")), code(client.ask("ping\0"))) == (-32601, -32600)
        assert code(client.ask("tools/list", cursor="2")) == -32602
        assert code(client.ask("tools/call", name="apply")) == -32602
        assert code(client.ask("tools/call", name="diff", arguments=[])) == -32602


def test_arguments_are_checked_as_the_schema_says(user_box):
    with connected(user_box, "--rm") as client:
        client.call("run_command", command=":", timeout_seconds=500.0)
        client.call("write_file", path="pair", content="😀\\ud800\0")
        assert client.sh("wc -c <pair") == "11\n"
        for wrong in ({"command": 1}, {"command": "a\0"}, {"allow_net": "x"}, {"arguments": [1]},
                      {"timeout_seconds": 5.5}, {"timeout_seconds": 0}, {"timeout_seconds": 1e30},
                      {"timeout_seconds": 10 ** 30}, {"timeout_seconds": "5"}):
            (said,) = client.call("run_command", fails=True, **{"command": "touch ran", **wrong})
            assert f"'{next(iter(wrong))}'" in said
        assert "'command'" in client.call("run_command", fails=True)[0]
        assert "surrogate" in client.call("write_file", fails=True, path="a", content="\ud83d")[0]
        assert "too long" in client.call("run_command", fails=True, command=": " * 100000)[0]
        assert client.sh("ls") == "pair\n"


def test_a_huge_message_is_refused_in_little_memory(user_box):
    def peak():
        status = Path(f"/proc/{client.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10

    with connected(user_box, "--rm") as client:
        before = peak()
        for value in (b"[" + b"{}," * 5_000_000 + b"{}]", b'"' + b"x" * (17 << 20) + b'"'):
            reply = client.send(PING % value)
            assert (reply["id"], code(reply)) == (7, -32600)
        # The buffer is 16 MiB, but a sanitizer holds on to each smaller one that it has outgrown.
        assert peak() - before < 200 << 20


def test_other_requests_are_served_during_a_command(user_box):
    with connected(user_box, "--rm") as client:
        start_held(client, "held")
        assert client.ask("ping")["result"] == {}
        client.call("write_file", path="a", content="a\n")
        assert "+a" in client.call("diff")[0]
        client.post(release("other"))
        assert text(client.replies(2)["held"]) == "released\n[exit status 0]"


def test_progress_is_told_to_whoever_asks(user_box):
    with connected(user_box, "--rm") as client:
        start_held(client, "held", before="cat /tmp/ready & :", progressToken=4)
        told = client.receive()
        assert (told["method"], told["params"]["progressToken"]) == ("notifications/progress", 4)
        client.post(release("other"))
        while client.receive().get("id") != "held":
            pass
        client.process.stdin.close()
        assert all(message.get("id") == "other" for message in iter(client.receive, None))


def test_a_cancelled_call_ends_its_command_and_gets_no_reply(user_box):
    with connected(user_box, "--rm") as client:
        start_held(client, 5, before="exec 9>/tmp/lock; flock 9")
        client.post(cancellation("unknown"), cancellation(5.0))
        assert client.sh("flock /tmp/lock echo free") == "free\n"


def test_commands_past_the_cap_wait_their_turn(user_box):
    with connected(user_box, "--rm") as client:
        client.post(*(tool_call(id, "run_command", command="exec sleep 600", timeout_seconds=600)
                      for id in range(16)),
                    tool_call("never", "run_command", command="touch never"),
                    tool_call("late", "run_command", command="touch late"))
        assert client.call("list_files") == ["no entries\n"]
        client.post(cancellation("never"), cancellation(0))
        assert client.receive()["id"] == "late"
        assert client.call("list_files") == ["late\n"]
        client.post(*map(cancellation, range(16)))


def test_a_script_may_send_everything_before_it_reads(user_box):
    calls = [tool_call("write", "write_file", path="a", content="text"),
             tool_call("run", "run_command", command="cat a"),
             *(tool_call(id, "list_commands") for id in range(1500))]
    result = user_box.cordon("mcp", "--rm", input="\n".join(map(json.dumps, calls)))
    replies = {reply["id"]: reply for reply in map(json.loads, result.stdout.splitlines())}
    assert (result.returncode, len(replies)) == (0, len(calls))
    assert text(replies["run"]) == "text[exit status 0]"


@pytest.mark.parametrize("ending", [pytest.param("input", marks=pytest.mark.slow),
                                    "output", "signal"])
def test_the_server_ends_during_a_command_and_keeps_the_work(user_box, ending):
    with connected(user_box, "--name", "work") as client:
        process = client.process
        id = client.fields("start_command", command="trap ': >tidied; exit' TERM; echo up; "
                                                    "sleep 600 & wait")["id"]
        client.call("command_output", id=id, wait_for="up")
        start_held(client, "held")
        {"input": process.stdin.close, "output": process.stdout.close,
         "signal": lambda: process.send_signal(signal.SIGTERM)}[ending]()
        if ending == "output":
            process.stdout = None
        else:
            assert "shutting down" in text(client.receive())
        process.wait(harness.HANG_GUARD)
    # The official client starts the server again as soon as the one that it probed has ended.
    with connected(user_box, "--name", "work") as client:
        assert client.call("list_files") == ["tidied\n"]


def test_calls_fail_once_the_sandbox_has_ended(user_box):
    with user_box.start("mcp", "--name", "work") as process:
        client = Client(process)
        reply = client.send(tool_call(1, "start_command", command="exec sleep 600"))
        assert user_box.cordon("stop", "work").returncode == 0
        reply = client.send(tool_call(2, "command_output", wait_seconds=600,
                                      **reply["result"]["structuredContent"]))
        assert "exit status" in text(reply)
        for tool in ("list_files", "denials"):
            assert client.send(tool_call(3, tool))["result"]["isError"]


def test_a_bad_policy_stops_it(user_box):
    assert "/nowhere" in harness.one_line(user_box.cordon("mcp", "--allow-read", "/nowhere"), 125)
