"""apt reaches its mirrors through @apt, and those who want root are told how to get it."""

import hashlib
import os

import pytest

from lab import Server, allow, lines, read_head
from test_toolchains import need

PACKAGE = b"the package\n"
INDEX = (f"Package: greet\nVersion: 1\nArchitecture: all\nFilename: ./greet.deb\n"
         f"Size: {len(PACKAGE)}\nSHA256: {hashlib.sha256(PACKAGE).hexdigest()}\n"
         "Description: greets\n\n").encode()

APT = """
    mkdir -p /tmp/apt/lists/partial /tmp/apt/parts; cd /tmp/apt; : >status
    echo "deb [trusted=yes] http://$1/mirror ./" >sources.list
    for setting in 'Etc "/tmp/apt"' 'State "/tmp/apt"' 'State::status "/tmp/apt/status"' \
        'Cache "/tmp/apt"' 'Etc::Parts "parts"' 'Etc::PreferencesParts "parts"' \
        'Etc::SourceParts "parts"'; do echo "Dir::$setting;"; done >settings
    export APT_CONFIG=/tmp/apt/settings
    apt-get -qq -o Acquire::Retries=0 update >&2; apt-get -qq download greet >&2; cat greet*.deb
"""


def mirror(client):
    """As Debian's, it sends a client that has used no SRV record to another name."""
    while (head := read_head(client)).strip():
        name = head.split()[1].rpartition("/")[2]
        body = {"Packages": INDEX, "greet.deb": PACKAGE}.get(name, b"")
        status = "200 OK" if body else "404 Not Found"
        if "Host: deb.debian.org" in head:
            body = b""
            status = f"302 Found\r\nLocation: http://cdn-fastly.deb.debian.org{head.split()[1]}"
        client.sendall(f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)


pytest_plugins = ["lab"]


@pytest.fixture
def fetch(user_box, lab):
    """Every name leads to the loopback of the lab's own network."""
    need("apt-get")

    def run(host, *rules):
        pins = [f"--add-host={name}:127.0.0.1" for name in (host, "cdn-fastly.deb.debian.org")]
        return user_box.run("sh", "-ec", APT, "-", host, options=["--rm", *pins, *allow(*rules)])

    with Server(mirror, ("127.0.0.1", 80)):
        yield run
    assert not lab.asked


@pytest.mark.parametrize("host", ["deb.debian.org", "security.debian.org", "archive.ubuntu.com",
                                  "azure.archive.ubuntu.com"])
def test_apt_gets_a_package(fetch, host):
    result = fetch(host, "@apt")
    assert (result.stdout, lines(result)) == (PACKAGE.decode(), []), result.stderr


def test_a_refusal_names_the_preset_and_no_service_record(fetch):
    denials = [line for line in lines(fetch("deb.debian.org")) if "denied" in line]
    assert len(denials) == 1 and denials[0].endswith("allow it with --allow-net @apt")


def test_the_preset_opens_no_other_server_of_debians(fetch):
    result = fetch("salsa.debian.org", "@apt")
    assert not result.stdout and "--allow-net salsa.debian.org" in result.stderr


def test_an_install_is_told_of_root(box):
    need("apt-get")
    script = "apt-get install -y no-such-package || apt-get install -y no-such-package || :"
    said = lines(box.run("sh", "-c", script, options=["--rm"]))
    assert [line for line in said if "--root" in line] == [
        "apt-get failed; if it needs root, be root inside with --root --allow-net @apt"]
    for options in (["-q"], ["--root"]):
        assert "with --root" not in box.run("sh", "-c", script, options=["--rm", *options]).stderr
    assert lines(box.run("apt-get", "--version")) == []
    assert "dpkg failed; if it needs root" in box.run("dpkg", "-i", "absent.deb").stderr
    assert lines(box.run("dpkg", "--compare-versions", "1", "gt", "2")) == []


@pytest.mark.parametrize("command", [["sudo", "id"], ["sh", "-c", "cd; sudo id"], ["./sudo"]])
def test_sudo_is_told_of_root(user_box, command):
    with open("/bin/false", "rb") as program:
        user_box.write("sudo", program.read(), 0o755)
    result = user_box.run(*command, options=["--rm"])
    assert result.returncode != 0 and result.stderr.count("be root inside with --root\n") == 1


def test_root_is_told_to_leave_a_missing_sudo_out(user_box):
    def said(*options):
        return user_box.run("/bin/sh", "-c", "sudo id",
                            options=["--root", "-e", "PATH=/nowhere", *options]).stderr

    assert "the command is root already" in said() and "cordon:" not in said("-q")


def test_useradd_is_told_of_root(user_box):
    if not os.path.exists("/usr/sbin/useradd"):
        pytest.skip("useradd is not installed")
    assert "with --root" in user_box.run("/usr/sbin/useradd", "newcomer").stderr
    user_box.env["PATH"] = "/usr/bin:/bin"
    user_box.output("useradd", "newcomer", options=["--rm", "--root"])
