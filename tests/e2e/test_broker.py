"""The broker delivers a secret where it may go, and nowhere else."""

import base64
import json
import os
import re
import shlex
from pathlib import Path

import pytest

import harness
import images
from lab import PROXY, Server, connect, greet, lines, read_head
from origin import HIDDEN, TOKEN
from processes import descendants

pytest_plugins = ["lab", "origin"]

BEARER = "Bearer " + TOKEN
CURL = 'get() { curl -sS -H "Authorization: Bearer $TOKEN" "$@"; }; ' \
       'code() { get -o /dev/null -w "%{http_code} " "$@"; }; '

# Sends each argument on a connection of its own, and prints the statuses that come back.
RAW = r"""
import os, re, socket, ssl, sys
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
for text in sys.argv[1:]:
    head = "Host: api.test\r\nAuthorization: " + os.environ["TOKEN"]
    with socket.create_connection(("api.test", os.environ["PORT"])) as plain:
        stream = context.wrap_socket(plain, server_hostname="api.test")
        stream.sendall(text.replace("|", "\r\n").replace("{}", head).encode())
        print(b"+".join(re.findall(rb"HTTP/1.1 (\d+)", stream.makefile("rb").read())).decode())
"""

WEBSOCKET = r"""
import os, socket, ssl
plain = socket.create_connection(("api.test", os.environ["PORT"]))
stream = ssl.create_default_context().wrap_socket(plain, server_hostname="api.test")
stream.sendall(b"GET /socket HTTP/1.1\r\nHost: api.test\r\nConnection: Upgrade\r\n"
               b"Upgrade: websocket\r\nSec-WebSocket-Key: a\r\nSec-WebSocket-Extensions: x\r\n"
               b"Authorization: %s\r\n\r\n" % os.environb[b"TOKEN"])
reader, message = stream.makefile("rb"), b""
print(reader.readline().split()[1].decode())
while reader.readline().strip():
    pass
stream.sendall(b"\x81\x82\0\0\0\0hi")
while head := reader.read(2):
    data = reader.read(head[1])
    if head[0] == 0x89:
        print("ping", data.decode())
    elif head[0] & 0x80:
        print((message + data).decode())
        message = b""
    else:
        message += data
"""


@pytest.fixture
def box(user_box):
    user_box.env["TOKEN"] = TOKEN
    return user_box


def script(box, text, options, **keywords):
    return box.run("bash", "-c", CURL + text, options=options, **keywords)


def events(path, kind):
    return [it for it in map(json.loads, path.read_text().splitlines()) if it["event"] == kind]


def test_every_identity_delivers_the_secret(identity, installed, origin):
    box = harness.Box(identity, installed)
    try:
        result = script(box, "get --http2 -w '%{http_version}' $URL/v1/a $URL/v1/b",
                        origin.options("GET /v1/*"), env={"TOKEN": TOKEN})
    finally:
        box.remove()
    assert (result.stdout, result.stderr) == ("ok\n1.1ok\n1.1", "")
    assert origin.tokens() == [BEARER, BEARER] and len(origin.clients) == 1


def test_an_images_programs_trust_the_broker(box, origin):
    image = images.layout(box, images.tar(*images.host_programs("bash", "curl"))).path
    result = script(box, "get $URL/v1/a", [*origin.options("GET /v1/*"), "--image", image])
    assert (result.stdout, result.stderr, origin.tokens()) == ("ok\n", "", [BEARER])


def test_an_images_java_gets_the_brokers_store(box, origin):
    stores = [f"{jdk}/lib/security/cacerts" for jdk in ("/jdk/at-home", "/jdk/on-path")]
    image = images.layout(box, images.tar(
        *(images.entry(store[1:], b"the image's") for store in stores),
        images.entry("jdk/on-path/bin/java"),
        images.symlink("image/bin/java", "/jdk/on-path/bin/java"))).path
    options = [*origin.options(), "--image", image, "-e", "JAVA_HOME=/jdk/at-home"]
    shown = box.output("sh", "-ec", 'for store; do cat $store; echo THE END; done', "-",
                       "/etc/cordon-ca-bundle.p12", *stores, options=options)
    brokers, *others, _ = shown.split("THE END\n")
    assert brokers and [store == brokers for store in others] == [True, True]


def test_a_proxy_is_told_the_host_and_not_the_secret(box, lab, origin):
    def tunnel(client):
        head = read_head(client)
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        origin.handle_client(client)
        return head

    options = ["--rm", "--allow-http", "GET api.test/v1/*", "--secret", "TOKEN@api.test",
               "--ca-file", origin.certificate]
    with Server(tunnel, (PROXY, 3128)) as proxy:
        result = script(box, "get https://api.test/v1/a", options,
                        env={"HTTPS_PROXY": f"{PROXY}:3128"})
    assert (result.stdout, result.stderr, origin.tokens()) == ("ok\n", "", [BEARER])
    assert proxy.results == ["CONNECT api.test:443 HTTP/1.1\r\nHost: api.test:443\r\n\r\n"]


def test_only_authentication_fields_get_it(box, origin):
    result = script(box, 'echo $TOKEN; curl -sS -u "me:$TOKEN" -H "X-Api-Key: $TOKEN" '
                    '-H "Api-Key: x$TOKEN" -H "X-Note: $TOKEN" -d $TOKEN $URL/$TOKEN?$TOKEN',
                    [*origin.options(), "-e", "TOKEN"])
    placeholder = result.stdout.split()[0]
    assert re.fullmatch("ghp_cordon[a-z2-7]{30}", placeholder)
    (request,) = origin.requests
    assert base64.b64decode(request.fields["Authorization"][6:]).decode() == "me:" + TOKEN
    assert [request.fields[name] for name in ("X-Api-Key", "Api-Key", "X-Note")] == [
        TOKEN, "x" + placeholder, placeholder]
    assert (request.target, request.body.decode()) == (f"/{placeholder}?{placeholder}", placeholder)


def test_a_refusal_names_the_missing_rule(box, origin):
    result = script(box, "head -c 3000000 /dev/zero | get -H Expect: -XPUT --data-binary @- "
                    "-w '%{http_code}' $URL/v1/a", origin.options("GET /v1/*"))
    remedy = f"allow it with --allow-http 'PUT {origin.host}/v1/a'"
    assert result.stdout.endswith(remedy + "\n403") and origin.requests == []
    assert lines(result) == [f"denied: curl tried to request 'PUT {origin.host}/v1/a', "
                             f"which no HTTP rule allows; {remedy}"]


def test_requests_that_get_nothing(box, origin):
    cases = {
        "DELETE /v1/a HTTP/1.1|{}||": "403",
        "GET /v1/../admin HTTP/1.1|{}||": "403",
        "GET /v1/%2e%2E/admin HTTP/1.1|{}||": "403",
        "GET /v1/..%2fadmin HTTP/1.1|{}||": "400",
        "GET /v1/..;/admin HTTP/1.1|{}||": "400",
        "GET /v1/%252e%252e/admin HTTP/1.1|{}||": "400",
        "GET https://other.test/v1/a HTTP/1.1|{}||": "400",
        "CONNECT other.test:443 HTTP/1.1|{}||": "400",
        "GET /v1/a HTTP/1.1|Host: other.test||": "403",
        "GET /v1/a HTTP/1.1|Host: api.test:1||": "403",
        "GET /v1/a HTTP/1.1|{}|Host: other.test||": "400",
        "GET /v1/a HTTP/1.1|{}|X_HTTP_Method_Override: DELETE||": "403",
        "GET /v1/a HTTP/1.1|{}|A: b| c||": "400",
        "POST /v1/a HTTP/1.1|{}|Content-Length: 5|Transfer-Encoding: chunked||0||": "400",
        "POST /v1/a HTTP/1.1|{}|Content-Length: 0|Content-Length: 0||": "400",
        "POST /v1/a HTTP/1.1|{}|Transfer-Encoding: gzip, chunked||0||": "400",
        "SSH-2.0-client|": "400",
    }
    output = box.output("python3", "-Sc", RAW, *cases, options=origin.options("GET,POST /v1/*"))
    assert dict(zip(cases, output.split())) == cases and origin.requests == []


def test_any_token_is_a_verb(box, origin):
    verbs = ["QUERY", "BASELINE-CONTROL", "V2_DO", "patch"]
    text = "".join(f"code -X {verb} -d body $URL/a; " for verb in verbs)
    refused = script(box, text, origin.options("PATCH /a"))
    advice = [word for line in lines(refused) for word in shlex.split(line.split(" with ")[-1])]
    allowed = script(box, text, [*origin.options("PATCH /a"), *advice])
    assert (refused.stdout, allowed.stdout) == ("403 " * 4, "200 " * 4)
    assert [(it.verb, it.body) for it in origin.requests] == [(verb, b"body") for verb in verbs]


def test_each_request_of_a_connection_is_checked_and_sent_as_checked(box, origin):
    pipeline = ("GET //v1/x/.././%61?b=/../%61 HTTP/1.1|{}||HEAD /v1/b HTTP/1.1|{}||"
                "POST /v1/c HTTP/1.1|{}|Transfer-Encoding: chunked||2;x=y|hi|0|Late: field||"
                "GET /admin HTTP/1.1|{}||GET /v1/d HTTP/1.1|{}||")
    output = box.output("python3", "-S", "-c", RAW, pipeline, options=origin.options("* /v1/*"))
    assert output == "200+200+200+403\n"
    assert [(it.target, it.body) for it in origin.requests] == [
        ("/v1/a?b=/../%61", b""), ("/v1/b", b""), ("/v1/c", b"hi")]


def test_no_secret_goes_to_another_host_or_in_the_clear(box, origin):
    other = f"other.test:{origin.port}"
    result = script(box, "code --location-trusted $URL/away; code http://api.test:$PORT/a",
                    [*origin.options(), "--allow-http", f"GET {other}/*"])
    assert result.stdout == "403 403 " and [it.target for it in origin.requests] == ["/away"]
    assert [line.partition("', ")[2] for line in lines(result)] == [
        "with the placeholder of TOKEN, which --secret does not give to that host",
        "with the placeholder of TOKEN, which is sent only over HTTPS"]


def test_a_host_with_rules_cannot_be_named_behind_another(box, origin):
    result = script(box, "curl -sk --connect-to ::other.test: $URL/admin; echo $?; "
                    "curl -s -H 'Host: api.test' http://other.test:$PORT/admin; echo $?",
                    [*origin.options("GET /v1/*"), "--allow-net", f"other.test:{origin.port}"])
    assert "0" not in result.stdout.split() and origin.requests == []
    assert lines(result)[0].endswith("which would get past its HTTP rules")


@pytest.mark.parametrize("name, trusted, cause", [
    ("api.test", False, "self-signed certificate"),
    ("uncertified.test", True, "hostname mismatch"),
])
def test_a_bad_certificate_gets_nothing(box, origin, name, trusted, cause):
    mark = box.root / "minted"
    result = script(box, f"code https://{name}:$PORT/a", [
        *origin.options(secret=False, trusted=trusted), "--allow-net", f"{name}:{origin.port}",
        "--secret", f"TOKEN@{name}", "--secret-from", f"TOKEN=touch {mark}; echo $TOKEN"])
    assert result.stdout == "502 " and origin.requests == [] and not mark.exists()
    assert f"its certificate was refused ({cause})" in result.stderr


def test_a_server_on_the_hosts_loopback(box, origin):
    host = f"localhost:{origin.port}"
    result = script(box, "code https://localhost:$PORT/a; code https://127.0.0.1:$PORT/a; "
                    "code https://api.test:$PORT/a; curl -s https://api.test:$PORT/b", [
                        "--rm", "-e", f"PORT={origin.port}", "--ca-file", origin.certificate,
                        "--add-host", "api.test:127.0.0.1", "--allow-http", f"GET {host}/a",
                        "--secret", f"TOKEN@{host}"])
    assert result.stdout.startswith("200 200 403 cordon: denied")
    assert origin.tokens() == [BEARER] * 2


def test_another_protocol_passes_to_a_host_with_only_secrets(box):
    with Server(greet) as server:
        options = ["--add-host", "api.test:127.0.0.1", "--allow-net", f"api.test:{server.port}",
                   "--secret", "TOKEN@api.test"]
        assert connect(box, options, f"api.test:{server.port}") == (["hello"], [])


def test_echoes_are_masked(box, origin):
    result = script(box, "get -r 0-3 --compressed -w ' %header{x-echo}\n' $URL/echo; "
                    "for it in drip unframed cut; do get $URL/$it; echo \" $?\"; done; "
                    "code $URL/gzip", origin.options())
    # A cut reply fails as "partial file" in curl 7, and for its missing end of TLS in later ones.
    assert result.stdout.splitlines() in [
        [f"{HIDDEN} YTp{'*' * 45} {HIDDEN}", HIDDEN + " 0", HIDDEN + " 0", cut, "502 "]
        for cut in ("start  18", "start  56")]
    fields = origin.requests[0].fields
    assert (fields["Range"], fields.get_all("Accept-Encoding")) == (None, ["identity"])


def test_an_event_arrives_before_the_next_is_sent(box, origin):
    with box.start("run", *origin.options(), "bash", "-c", CURL + "get -N $URL/events") as run:
        assert [harness.read_line(run.stdout) for _ in range(2)] == ["data: first", ""]
        origin.go_on.set()
        assert run.communicate(timeout=harness.HANG_GUARD) == ("data: second\n\n", "")


def test_a_guest_that_leaves_a_stream_does_not_hold_up_the_end(box, origin):
    result = script(box, "read -r line < <(get -N $URL/events); echo $line",
                    [*origin.options(), "--quiet"])
    assert (result.stdout, result.stderr) == ("data: first\n", "")


def test_an_interim_reply_passes(box, origin):
    result = script(box, "get -i -H 'Expect: 100-continue' -d body $URL/mirror", origin.options())
    assert re.findall(r"HTTP/1.1 (\d+)", result.stdout) == ["100", "200"]
    assert result.stdout.endswith("\n\nbody")


def test_repeated_refusals_are_counted(box, origin):
    report = box.root / "report"
    result = script(box, "code $URL/a; code $URL/a; code $URL/a",
                    [*origin.options("GET /b"), "--report", report])
    assert (result.stdout, len(lines(result))) == ("403 403 403 ", 1)
    assert json.loads(report.read_text())["denials_omitted"] == 2


def test_large_bodies_arrive_whole(box, origin):
    result = script(box, "head -c 6000000 /dev/urandom | base64 -w0 >/tmp/data; "
                    "get -T /tmp/data $URL/mirror | cmp - /tmp/data && "
                    "get -T - $URL/mirror </tmp/data | cmp - /tmp/data", origin.options())
    assert (result.returncode, result.stderr, origin.tokens()) == (0, "", [BEARER] * 2)


def test_websocket(box, origin):
    output = box.output("python3", "-S", "-c", WEBSOCKET, options=origin.options("GET /socket"))
    assert output.splitlines() == ["101", "ping " + HIDDEN, HIDDEN, "hi"]
    assert origin.tokens() == [TOKEN] and not origin.requests[0].fields["Sec-WebSocket-Extensions"]


def holds(pid, text):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            start, end = (int(it, 16) for it in line.split()[0].split("-"))
            if line.split()[1].startswith("rw") and end - start < 1 << 28:
                if text.encode() in os.pread(memory.fileno(), end - start, start):
                    return True
    return False


def holders(launcher, text):
    return sorted("launcher" if pid == launcher else Path(f"/proc/{pid}/comm").read_text().strip()
                  for pid in (launcher, *descendants(launcher)) if holds(pid, text))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can read the memory of cordon's parts")
@pytest.mark.parametrize("minted, expected", [(False, ["cordon-egress", "launcher"]), (True, [])])
def test_who_holds_the_value(box, origin, minted, expected):
    source = box.write(box.home / "token", TOKEN)
    options = [*origin.options()[1:], "--audit", box.root / "audit", "--log", box.root / "log",
               "--report", box.root / "report"]
    options += ["--secret-from", f"TOKEN=cat {source}"] if minted else []
    text = CURL + "get -i $URL/echo >reply; env >variables; reply=$(<reply); " + harness.WAIT
    with box.start("run", *options, "--", "bash", "-c", text,
                   env={"TOKEN": None if minted else TOKEN}) as run:
        assert harness.read_line(run.stdout) == "ready"
        # Its second half, since the allocator overwrites the start of whatever is freed.
        assert holders(run.pid, TOKEN[16:]) == expected
        run.communicate("\n", harness.HANG_GUARD)
    files = {it: it.read_bytes() for it in harness.walk(box.root) if it.is_file()}
    assert origin.tokens() == [BEARER] and any(HIDDEN.encode() in it for it in files.values())
    assert [path for path, content in files.items() if TOKEN.encode() in content] == [source]


def test_audit(box, origin):
    log = box.root / "audit"
    script(box, "get $URL/v1/a?private; curl -s $URL/v1/b; get $URL/c",
           [*origin.options("GET /v1/*"), "--audit", log])
    assert [(it["program"], it["verb"], it["host"], it["path"], it["status"], it["secrets"])
            for it in events(log, "request")] == [
        ("curl", "GET", origin.host, "/v1/a", 200, ["TOKEN"]),
        ("curl", "GET", origin.host, "/v1/b", 200, []), ("curl", "GET", origin.host, "/c", 403, [])]
    assert {it["connection"]: it["sent"] > 0 for it in events(log, "disconnect")} == {
        it["connection"]: it["status"] == 200 for it in events(log, "request")}


@pytest.mark.parametrize("expiry, runs", [("", ["a", "b"]), ("expires_in=600", ["a"])])
def test_minting(box, origin, expiry, runs):
    calls = box.root / "calls"
    command = (f'echo "$CORDON_SECRET $CORDON_HOST $CORDON_VERB $CORDON_PATH" >>{calls}; '
               f"echo minted-value; echo {expiry}")
    result = script(box, "code $URL/no; curl -s $URL/v1/anonymous; "
                    "get $URL'/v1/$(a);?q' $URL'/v1/$(b);'",
                    [*origin.options("GET /v1/*"), "--secret-from", "TOKEN=" + command])
    assert result.stdout == "403 ok\nok\nok\n"
    assert origin.tokens() == [None, *["Bearer minted-value"] * 2]
    assert calls.read_text().splitlines() == [
        f"TOKEN {origin.host} GET /v1/$({it});" for it in runs]


@pytest.mark.slow
def test_an_expired_value_is_minted_again(box, origin):
    script(box, "get $URL/a; sleep 2; get $URL/b", [
        *origin.options(), "--secret-from", "TOKEN=echo for$CORDON_PATH; echo expires_in=1"])
    assert origin.tokens() == ["Bearer for/a", "Bearer for/b"]


def test_more_requests_than_commands_may_run_at_once(box, origin):
    result = script(box, "get -Z --parallel-immediate --no-progress-meter $URL/[10-29]",
                    [*origin.options(), "--secret-from", "TOKEN=echo for$CORDON_PATH"])
    assert result.stdout == "ok\n" * 20
    assert origin.tokens() == ["Bearer for" + it.target for it in origin.requests]


@pytest.mark.parametrize("command, cause", [
    ("echo $TOKEN; echo $TOKEN >&2; exit 3", "exited with status 3"),
    ("true", "did not print one line"),
    ("echo $TOKEN; echo more", "printed more after the value"),
    ("yes", "printed more than one line"),
    pytest.param("sleep 600", "did not end within 10 seconds", marks=pytest.mark.slow),
])
def test_a_failing_command(box, origin, command, cause):
    result = script(box, "code $URL/a", [*origin.options(), "--secret-from", "TOKEN=" + command])
    assert result.stdout == "502 " and origin.requests == [] and TOKEN not in result.stderr
    assert lines(result)[0].startswith("the command of --secret-from TOKEN " + cause)


@pytest.mark.parametrize("options, complaint", [
    (["--allow-http", "a.test/x"], "is not 'VERB HOST[:PORT]/GLOB'"),
    (["--secret", "TOKEN=" + TOKEN], "'TOKEN=...' is not NAME@HOST"),
    (["--secret", "TOKEN@b.test"], "names a host that is not allowed"),
    (["--secret", "UNSET@a.test"], "$UNSET, which is not set"),
    (["--secret", "SHORT@a.test"], "$SHORT cannot be sent as a secret"),
    (["--ca-file", "missing"], "cannot read --ca-file 'missing'"),
    (["--ca-file", "/etc/passwd"], "holds no certificate"),
])
def test_wrong_options(box, options, complaint):
    result = box.run("true", options=["--allow-http", "GET a.test/", *options], env={"SHORT": "a"})
    assert complaint in harness.one_line(result, 125) and TOKEN not in result.stderr
