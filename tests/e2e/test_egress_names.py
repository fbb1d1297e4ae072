"""Names, public addresses and proxies, in the lab's own network."""

import base64
import os
import socket
import subprocess

import pytest

from lab import (EVIL, GOOD, GOOD6, NAME_SERVER, PROXY, Server, allow, connect, greet, lines,
                 read_head, untouched_listener)
from test_toolchains import need

pytest_plugins = ["lab"]


def test_only_an_allowed_name_leaves_the_host(box, lab):
    names = "GOOD.test.", "evil.test", "secret.good.test", "notgood.test", "pypi.org"
    with Server(greet, (GOOD, 443)), untouched_listener((EVIL, 443)):
        answers, told = connect(box, allow("good.test"), *[f"{name}:443" for name in names * 2])
    assert answers == (["hello"] + ["unknown"] * 4) * 2
    assert lab.asked == {"good.test"}
    assert told == [f"denied: python tried to resolve '{name}'; allow it with --allow-net {rule}"
                    for name, rule in zip(names[1:], (*names[1:4], "@pypi"))]


def test_by_default_nothing_leaves_and_the_operator_is_told(box, lab):
    with untouched_listener((GOOD, 80)):
        assert connect(box, [], "good.test:80", f"{GOOD}:80") == (["unknown", "ENETUNREACH"], [
            "denied: python tried to resolve 'good.test'; allow it with --allow-net good.test",
            f"denied: python tried to connect to '{GOOD}:80'; allow it with --allow-net {GOOD}:80"])
    assert lab.asked == set()


def test_a_name_opens_neither_its_address_nor_other_ports(user_box, lab):
    with untouched_listener((GOOD, 22)), untouched_listener((GOOD, 80)):
        answers, _ = connect(user_box, allow("good.test"), "good.test:22", f"{GOOD}:80")
    assert answers == ["ENETUNREACH"] * 2


def test_the_hosts_own_sources_of_names_count(user_box, lab):
    lab.zone["short.corp.test"] = [GOOD]
    with Server(greet, (GOOD, 80)):
        assert connect(user_box, allow("*.test", "short"), "listed.test:80", "short:80",
                       "missing.test:80") == (["hello", "hello", "unknown"], [])
    assert lab.asked == {"short.corp.test", "missing.test"}


def test_ipv6_by_name_and_by_address(box, lab):
    lab.zone.update({"six.test": [GOOD6], "both.test": [GOOD, GOOD6]})
    with Server(greet, (GOOD6, 80)):
        assert connect(box, allow("*.test", "2001:db8::/64"), "six.test:80", "both.test:80",
                       f"{GOOD6}:80") == (["hello"] * 3, [])


def test_only_addresses_that_passed_are_dialled(user_box, lab):
    lab.zone.update({"mixed.test": [EVIL, GOOD], "good.test": [GOOD]})
    with Server(greet, (GOOD, 80)), untouched_listener((EVIL, 80)):
        assert connect(user_box, [*allow("*.test"), "--deny-net", EVIL], "mixed.test:80",
                       "evil.test:80") == (["hello", "ENETUNREACH"], [
                           f"denied: python tried to connect to 'evil.test:80', which --deny-net "
                           f"{EVIL} forbids"])


def test_a_name_for_the_labs_loopback_needs_that_address_allowed(user_box, lab):
    lab.zone["inner.test"] = ["127.0.0.1"]
    with untouched_listener(("127.0.0.1", 80)):
        assert connect(user_box, allow("inner.test"), "inner.test:80") == (["ENETUNREACH"], [
            "denied: python tried to connect to 'inner.test:80', which resolves to the loopback "
            "address 127.0.0.1; allow it with --allow-net localhost:80"])
    with Server(greet, ("127.0.0.1", 80)):
        assert connect(user_box, allow("inner.test", "localhost:80"), "inner.test:80") == (
            ["hello"], [])


def test_udp_never_leaves(user_box, lab):
    query = r"\0\1\1\0\0\1\0\0\0\0\0\0\4evil\4test\0\0\1\0\1"
    script = (f"import socket; socket.socket(type=socket.SOCK_DGRAM)"
              f".sendto(b'{query}', ('{NAME_SERVER}', 53))")
    result = user_box.run("python3", "-c", script, options=allow(f"{NAME_SERVER}:53"))
    assert "Network is unreachable" in result.stderr and lab.asked == set()
    assert lines(result) == [
        f"denied: python tried to send to '{NAME_SERVER}:53', but UDP never leaves a sandbox"]


def test_a_flood_of_refusals_is_cut_short(user_box, lab):
    _, told = connect(user_box, [], *[f"{number}.evil.test:80" for number in range(120)])
    assert told[100:] == ["more destinations were refused than are worth listing"]


GETADDRINFO = """
#include <netdb.h>
#include <stdio.h>
int main(int argc, char **argv)
{
    struct addrinfo hints = {.ai_flags = AI_ADDRCONFIG}, *found;
    while (*++argv) {
        int error = getaddrinfo(*argv, "80", &hints, &found);
        puts(error == 0 ? "found" : error == EAI_NONAME ? "unknown" : gai_strerror(error));
    }
}
"""
GO_LOOKUP = """
package main
import ("fmt"; "net"; "os")
func main() {
    for _, name := range os.Args[1:] {
        if _, err := net.LookupHost(name); err == nil { fmt.Println("found")
        } else if err.(*net.DNSError).IsNotFound { fmt.Println("unknown")
        } else { fmt.Println(err) }
    }
}
"""
C_ARES = """(async () => { for (const name of process.argv.slice(1)) console.log(
    await require("dns").promises.resolve4(name).then(
        () => "found", error => error.code == "ENOTFOUND" ? "unknown" : error.code)) })()"""


@pytest.mark.parametrize("resolver", [
    "glibc", "glibc-tcp", "musl", "c-ares", pytest.param("go", marks=pytest.mark.slow)])
def test_each_resolver_gets_its_answers(user_box, lab, resolver):
    command = ["./look-up"]
    if resolver == "c-ares":
        need("node")
        command = ["node", "-e", C_ARES]
    elif resolver == "go":
        need("go")
        user_box.write("main.go", GO_LOOKUP)
        user_box.native("go", "build", "-o", "look-up", "main.go",
                        env={"CGO_ENABLED": 0}).check_returncode()
    else:
        compiler = "musl-gcc" if resolver == "musl" else "gcc"
        need(compiler)
        user_box.write("main.c", GETADDRINFO)
        user_box.native(compiler, "-o", "look-up", "main.c").check_returncode()
    options = [*allow("good.test"), *(["-e", "RES_OPTIONS=use-vc"] if "tcp" in resolver else [])]
    result = user_box.run(*command, "good.test", "evil.test", "app.localhost", options=options)
    assert result.stdout.split() == ["found", "unknown", "found"], result.stderr
    assert (lab.asked, len(lines(result))) == ({"good.test"}, 1)


def test_a_host_that_resolves_through_a_daemon(box, lab, tmp_path):
    """As under systemd-resolved: resolv.conf is a link into /run, and NSS does not use DNS."""
    for name in ("upper", "work"):
        (tmp_path / name).mkdir(0o755)
    layers = f"lowerdir=/etc,upperdir={tmp_path}/upper,workdir={tmp_path}/work"
    if subprocess.run(["mount", "-t", "overlay", "-o", layers, "overlay", "/etc"]).returncode:
        pytest.skip("changing /etc for this test alone needs overlayfs")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run"], check=True)
    box.write(tmp_path / "nsswitch.conf", "passwd: files\nhosts: files resolve\n")
    subprocess.run(["mount", "--bind", tmp_path / "nsswitch.conf", "/etc/nsswitch.conf"],
                   check=True)
    box.write("/run/stub.conf", f"nameserver {NAME_SERVER}\n")
    os.remove("/etc/resolv.conf")
    os.symlink("../run/stub.conf", "/etc/resolv.conf")
    with Server(greet, (GOOD, 80)):
        assert connect(box, allow("good.test"), "good.test:80") == (["hello"], [])
    assert box.sh("cat /etc/nsswitch.conf") == "passwd: files\nhosts: files dns\n"


def tunnel(client):
    """A proxy whose every server speaks first, in the same segment as the proxy's answer."""
    head = read_head(client)
    status = b"403 Forbidden" if "banned.test" in head else b"200 OK"
    client.sendall(b"HTTP/1.1 " + status + b"\r\nVia: test\r\n\r\nproxied\n")
    return head.splitlines()[:-1]


def test_a_proxy_carries_what_is_allowed_and_not_in_no_proxy(box, lab):
    lab.zone.update({"proxy.test": [PROXY], "a.direct.test": [GOOD]})
    env = {"HTTPS_PROXY": "http://me:p%40s%s@proxy.test:3128/", "NO_PROXY": "x, .direct.test,::bad"}
    options = [*allow("*.test:22", f"{EVIL}:22", "localhost:22"), "--deny-net", "evil.test"]
    with Server(tunnel, (PROXY, 3128)) as proxy, Server(greet, (GOOD, 22)), \
            Server(greet, ("127.0.0.1", 22)):
        answers, told = connect(box, options, "far.test:22", f"{EVIL}:22", "a.direct.test:22",
                                "localhost:22", "evil.test:22", "far.test:23", "banned.test:22",
                                env=env)
    assert answers == ["proxied", "proxied", "hello", "hello", "unknown", "ENETUNREACH",
                       "ECONNREFUSED"]
    password = "Proxy-Authorization: Basic " + base64.b64encode(b"me:p@s%s").decode()
    assert sorted(proxy.results) == [[f"CONNECT {it}:22 HTTP/1.1", f"Host: {it}:22", password]
                                     for it in (EVIL, "banned.test", "far.test")]
    assert lab.asked == {"proxy.test", "a.direct.test"}
    assert "answered 403 (Forbidden) for banned.test:22" in told[-1]


def test_a_dead_proxy_is_named(user_box, lab):
    with untouched_listener((GOOD, 80)), socket.socket() as closed:
        closed.bind((PROXY, 3128))
        answers, told = connect(user_box, allow("good.test"), "good.test:80",
                                env={"https_proxy": f"{PROXY}:3128"})
    assert answers == ["EHOSTUNREACH"]
    assert told[0].startswith("cannot use the proxy in HTTPS_PROXY: Connection refused")
