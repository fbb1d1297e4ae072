"""From watching to enforcing: `--allow-net @public`, and `cordon learn --from`."""

import hashlib
import json
import pathlib
import resource

import pytest

from evidence import read_audit
from harness import one_line
from lab import (CONNECT, EVIL, GOOD, GOOD6, PROXY, Server, allow, connect, greet, read_head,
                 untouched_listener)
from live import detached

pytest_plugins = ["lab", "origin"]

PUBLIC = allow("@public")
RELEASED = pathlib.Path(__file__).parents[1] / "fixtures/audit-1.jsonl"


def learn(box, *options):
    """The entries of the policy that it writes from ../log to ../policy.yaml."""
    result = box.cordon("learn", "--from", "../log", "-o", "../policy.yaml", "--force", *options)
    assert result.returncode == 0, result.stderr
    assert box.cordon("policy", "--policy", "../policy.yaml").returncode == 0
    return (box.root / "policy.yaml").read_text().splitlines()[1:]


def chained(events):
    previous = ""
    for number, event in enumerate(events, 1):
        body = json.dumps({"version": 1, "line": number, **event}, separators=(",", ":"))[:-1]
        previous = hashlib.sha256((previous + body).encode()).hexdigest()
        yield f'{body},"hash":"{previous}"}}\n'


def run_of(policy, *events):
    return [{"event": "start", "target": "/work", "policy": policy}, {"event": "exec"}, *events,
            {"event": "exit"}]


def write_log(box, events):
    box.write(box.root / "log", "".join(chained(events)))


def connection(destination, **fields):
    return {"event": "connect", "kind": "outbound", "destination": destination, **fields}


def request(host, path, verb="GET", **fields):
    return {"event": "request", "host": host, "verb": verb, "path": path, **fields}


def test_a_watched_job_passes_with_its_policy_and_a_new_host_does_not(user_box, lab):
    lab.zone["inner.test"] = ["127.0.0.1"]
    with Server(greet, (GOOD, 7)), Server(greet, (GOOD, 9)), Server(greet, (GOOD6, 8)), \
            Server(greet, (EVIL, 7)), untouched_listener(("127.0.0.1", 7)):
        job = ["good.test:7", f"{GOOD6}:8", "good.test:7", "inner.test:7", "absent.test:7"]
        watched, _ = connect(user_box, [*PUBLIC, "--audit", "../log"], *job)
        assert watched == ["hello", "hello", "hello", "ENETUNREACH", "unknown"]
        assert len(read_audit(user_box.root / "log", "connect")) == 3
        assert learn(user_box) == ["allow-net:", "  - good.test:7", f'  - "[{GOOD6}]:8"']
        enforced, _ = connect(user_box, ["--policy", "../policy.yaml"], *job[:2], "evil.test:7",
                              "good.test:9", f"{GOOD}:7")
        assert enforced == ["hello", "hello", "unknown", "ENETUNREACH", "ENETUNREACH"]


def test_public_reaches_no_special_address(user_box, lab):
    special = ["10.1.2.3", "169.254.1.1", "fd00::1", "fe80::1", "64:ff9b::a01:203"]
    lab.zone.update({f"{i}.test": [it] for i, it in enumerate([*special, "127.0.0.1", "0.0.0.0"])})
    lab.zone["mixed.test"] = ["127.0.0.1", GOOD]
    names = [f"{i}.test" for i in range(7)] + ["pinned.test"]
    with Server(greet, (GOOD, 7)), untouched_listener(("127.0.0.1", 7)):
        answers, lines = connect(user_box, [*PUBLIC, "--add-host", "pinned.test:127.0.0.1"],
                                 *(f"{it}:7" for it in [*names, *special, "localhost"]),
                                 "mixed.test:7", "mixed.test:7")
    assert answers == ["ENETUNREACH"] * 13 + ["ECONNREFUSED", "hello", "hello"]
    # The lab has no route to most of them, so only a denial shows that cordon did not try.
    assert sum(line.startswith("denied:") for line in lines) == 13
    assert [line for line in lines if line.startswith("@public")] == [
        "@public: python connected to 'mixed.test:7'; only --audit FILE records every connection"]


def test_deny_rules_hold_under_public(user_box, lab):
    with Server(greet, (GOOD, 7)), untouched_listener((EVIL, 7)):
        targets = ["good.test:7", "evil.test:7", f"{EVIL}:7", f"{GOOD}:7"]
        assert connect(user_box, [*PUBLIC, "--deny-net", EVIL], *targets)[0] == [
            "hello", "ENETUNREACH", "ENETUNREACH", "hello"]
        answers, lines = connect(user_box, [*PUBLIC, "--deny-net", "evil.test"], *targets)
        assert answers == ["hello", "unknown", "ENETUNREACH", "ENETUNREACH"]
        assert "@public allows only by name" in lines[-1]
        remedy = lines[-1].split()[-2:]
        assert connect(user_box, [*PUBLIC, "--deny-net", "evil.test", *remedy],
                       f"{GOOD}:7")[0] == ["hello"]
    assert "drop" in one_line(user_box.run("true", options=["--deny-net", "@public"]), 125)


def test_public_can_be_granted_later_and_explained(user_box, lab):
    with Server(greet, (GOOD, 7)), detached(user_box, "--name", "job", "--audit", "../log"):
        assert user_box.cordon("allow", *PUBLIC).returncode == 0
        assert user_box.cordon("exec", "--", "python3", "-S", "-c", CONNECT,
                               "good.test:7").stdout == "hello\n"
    assert learn(user_box) == ["allow-net:", "  - good.test:7"]
    assert "@public, unless" in user_box.cordon("why", *PUBLIC, "net", "a.test:7").stdout
    pinned = user_box.cordon("why", *PUBLIC, "--add-host", "a.test:10.0.0.1", "net", "a.test:7")
    assert pinned.returncode == 1 and pinned.stdout.endswith("--allow-net 10.0.0.1:7\n")


def test_a_proxy_gets_only_addresses_that_were_checked(user_box, lab):
    def tunnel(client):
        target = read_head(client).split()[1]
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\nhello\n")
        return target

    lab.zone["inner.test"] = ["10.1.2.3"]
    with Server(tunnel, (PROXY, 3128)) as proxy:
        answers, _ = connect(user_box, [*PUBLIC, *allow("listed.example:7")], "good.test:7",
                             "inner.test:7", "listed.example:7",
                             env={"https_proxy": f"http://{PROXY}:3128"})
    assert answers == ["hello", "ENETUNREACH", "hello"]
    assert sorted(proxy.results) == [f"{GOOD}:7", "listed.example:7"]


def test_http_rules_hold_under_public_and_are_narrowed(user_box, lab):
    def serve(client):
        head = read_head(client)
        client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
        return head.split()[1:2]

    def statuses(options, *urls):
        script = 'for url; do curl -so /dev/null -w "%{http_code} " "$url"; done; true'
        return user_box.output("sh", "-c", script, "-", *urls, options=options).split()

    with Server(serve, (GOOD, 80)) as server:
        watch = [*PUBLIC, "--allow-http", "GET good.test/v1/*", "--audit", "../log"]
        assert statuses(watch, "good.test/v1/a?q", "good.test/admin", f"{GOOD}/admin") == [
            "200", "403", "000"]
        assert learn(user_box) == ["allow-http:", '  - "GET good.test:80/v1/a"']
        assert statuses(["--policy", "../policy.yaml"], "good.test/v1/a?q", "good.test/v1/b") == [
            "200", "403"]
    assert sum(server.results, []) == ["/v1/a?q"] * 2


def test_the_options_of_a_real_run_come_back(user_box, origin):
    user_box.write(user_box.root / "data/file", "42\n")
    job = ["sh", "-c", f'cat ../data/file; curl -sH "Authorization: Bearer $TOKEN" {origin.url}/a']
    secret = {"TOKEN": "a-value-of-the-operator"}
    options = [*origin.options("GET /*"), "--allow-read", "../data", "--deny-read", "*.key"]
    watched = user_box.output(*job, options=[*options, "--audit", "../log"], env=secret)
    assert watched.startswith("42\n")
    policy = learn(user_box)
    assert '  - "*.key"' in policy and secret["TOKEN"] not in "".join(policy)
    assert user_box.output(*job, options=["--policy", "../policy.yaml"], env=secret) == watched
    assert origin.tokens() == [f"Bearer {secret['TOKEN']}"] * 2


def test_a_log_of_the_released_version(user_box):
    user_box.write(user_box.root / "log", RELEASED.read_text())
    assert learn(user_box) == []


@pytest.mark.parametrize("damage, said", [
    (lambda lines: [line.replace("a.test", "b.test") for line in lines], "line 3 was edited"),
    (lambda lines: lines[:1] + lines[2:], "line 2 has another number"),
    (lambda lines: lines[:-1], "has no exit"),
    (lambda lines: [*lines[:-1], lines[-1][:-9]], "line 4 is cut short"),
    (lambda lines: [*lines, "[]\n"], "is no line of an audit log"),
    (lambda lines: [lines[0].replace('"version":1', '"version":2')], "newer"),
    (lambda lines: [], "is empty"),
], ids=["edited", "dropped", "unfinished", "cut", "foreign", "newer", "empty"])
def test_a_damaged_log_gives_no_policy(user_box, damage, said):
    lines = list(chained(run_of({}, connection("a.test:443"))))
    user_box.write(user_box.root / "log", "".join(damage(lines)))
    assert said in one_line(user_box.cordon("learn", "--from", "../log", "-o", "../out"), 125)
    assert not (user_box.root / "out").exists()


def test_hostile_text_becomes_no_rule(user_box):
    hostile = ["@public", "@npm", "*.test:443", "0.0.0.0/0:443", "a.test:*", "a.test:1-9", "", 7,
               None, ["a.test:443"], "a.test:443\nallow-read: /", "${X}\nallow-read: /\u2028ci: 1"]
    policy = {"allow-net": ["@public", 1, "@later"], "secret-from": ["A=touch made"], "later": 1,
              "allow-read": ["/root/.ssh/id_rsa", "x\nci: true"], "export": ["*:/"], "env": ["KEY"],
              "allow-http": ["* b.test/*"], "read-only": "yes", "image": {}}
    write_log(user_box, run_of(
        policy, *map(connection, hostile), connection("169.254.1.1:80"),
        connection("/run/other.sock", kind="socket"), connection("c.test:443", kind="later"),
        {"event": "later", "destination": "d.test:443"}, request("*.test", "/"),
        {"event": "denial", "object": "e.test:443", "remedy": "--allow-net e.test:443"},
        connection("A.Test.:443", later=[{}])))
    assert [it for it in learn(user_box) if not it.startswith("  # ")] == [
        "allow-read:", "allow-net:", "  - a.test:443", "env:"]
    assert user_box.cordon("policy", "--policy", "../policy.yaml").stdout == \
        user_box.cordon("policy", *allow("a.test:443")).stdout


def test_requests_that_cannot_be_listed_keep_their_rule(user_box):
    rules = ["GET a.test/*", "GET b.test/*", "GET c.test/*", "GET unused.test/*"]
    write_log(user_box, [
        *run_of({"allow-http": rules, "allow-net": ["@go"]}, request("a.test", "/x*"),
                *(request("b.test", f"/{i}") for i in range(17)), request("c.test", "/"),
                connection("storage.googleapis.com:443"),
                request("storage.googleapis.com", "/proxy-golang-org-prod/m"),
                request("storage.googleapis.com", "/other/m")),
        *run_of({}, connection("c.test:22"))])
    assert [it.split("  #")[0] for it in learn(user_box)] == [
        "allow-net:", "  - c.test:22", "  - c.test:443", "allow-http:", '  - "GET a.test/*"',
        '  - "GET b.test/*"', '  - "GET storage.googleapis.com:443/proxy-golang-org-prod/m"']


def test_several_runs_and_the_options_given(user_box):
    first = {"read-only": True, "deny-read": ["a.key", "b.key"], "allow-exec": ["sh"],
             "allow-net": ["10.0.0.0/8"], "add-host": ["db.test:10.0.0.5", "unused.test:10.0.0.6"]}
    write_log(user_box, [
        *run_of(first, connection("db.test:5432"),
                connection("wiki.test:80", address="10.0.0.7:80"),
                connection("far.test:443", address="10.0.0.8:3128")),
        {"event": "start", "policy": {}}, {"event": "exit"},
        *run_of({"deny-read": ["b.key"]}, connection("no.test:443"), connection("a.cdn.test:443"))])
    policy = learn(user_box, *allow("@public", "*.cdn.test"), "--deny-net", "no.test")
    assert [it.split("  #")[0] for it in policy] == [
        "deny-read:", "  - b.key", "allow-net:", '  - "*.cdn.test"', "  - db.test:5432",
        '  - "10.0.0.7:80"', "  - wiki.test:80", "  - far.test:443", "deny-net:", "  - no.test",
        "add-host:", "  - db.test:10.0.0.5"]


def test_what_ci_derives_is_left_to_each_job(user_box):
    assert user_box.run("true", options=["--ci", "--audit", "../log"]).returncode == 0
    assert learn(user_box) == ["ci: true"]


def test_memory_is_bounded(user_box):
    def attempt(events):
        write_log(user_box, run_of({}, *events))
        return user_box.cordon("learn", "--from", "../log", "-o", "/dev/stdout", preexec_fn=lambda:
                               resource.setrlimit(resource.RLIMIT_DATA, (20 << 20,) * 2))

    assert "a.test:443" in attempt([connection("a.test:443", pad="x" * 4000)] * 6000).stdout
    swollen = attempt([connection("a.test:443", pad=[{}] * 300000)])
    assert "larger than any line" in one_line(swollen, 125)
    assert "wider rule" in one_line(attempt(connection(f"h{i}.test:1") for i in range(4097)), 125)
