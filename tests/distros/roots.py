"""Root file systems that stand for the hosts that cordon meets, and a way to run commands there."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import harness

ARCHITECTURE = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
SUITES = {"debian-12": "bookworm", "debian-13": "trixie"}
USER = 1000
HOME = "/home/user"
FEDORA_BUNDLE = "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"

FEDORA_NSSWITCH = """\
passwd: files sss systemd
group: files [SUCCESS=merge] sss [SUCCESS=merge] systemd
hosts: files myhostname resolve [!UNAVAIL=return] dns
"""
FIPS_ONLY = """\
config_diagnostics = 1
openssl_conf = init
[init]
providers = providers
alg_section = algorithms
[providers]
fips = fips
[fips]
activate = 1
[algorithms]
default_properties = fips=yes
"""


class Root:
    def __init__(self, path):
        if os.geteuid() != 0:
            pytest.skip("only root can enter another root file system")
        os.umask(0o022)
        self.path = path
        for name in ("proc", "sys", "dev", "etc", "tmp", "var/tmp", HOME):
            self.at(name).mkdir(parents=True, exist_ok=True)
        path.chmod(0o755)
        self.at("tmp").chmod(0o1777)
        self.at("var/tmp").chmod(0o1777)
        os.chown(self.at(HOME), USER, USER)

    def at(self, name):
        return self.path / str(name).lstrip("/")

    def write(self, name, text):
        self.at(name).parent.mkdir(parents=True, exist_ok=True)
        self.at(name).write_text(text)

    def run(self, script, uid=USER, timeout=5 * harness.HANG_GUARD, **variables):
        """Returns the output of a script that must succeed."""
        result = subprocess.run(
            [Path(__file__).with_name("enter"), self.path, str(uid), "/bin/sh", "-ec", script],
            env={"HOME": HOME, **variables}, stdin=subprocess.DEVNULL, capture_output=True,
            errors="backslashreplace", timeout=timeout)
        assert result.returncode == 0, f"{result.stdout[-3000:]}\n{result.stderr[-6000:]}"
        return result.stdout


def unpack(path, suite, *packages, options=()):
    subprocess.run([harness.REPOSITORY / "scripts/unpack-debian", *options, path, ARCHITECTURE,
                    suite, *packages], check=True)


def add_accounts(root):
    root.write("etc/passwd", f"root:x:0:0::/root:/bin/sh\nuser:x:{USER}:{USER}::{HOME}:/bin/sh\n")
    root.write("etc/group", f"root:x:0:\nuser:x:{USER}:\n")


def debian(root, suite):
    """It has a user that only a module of NSS knows, as with LDAP."""
    unpack(root.path, suite, "?essential", "busybox", "curl", "libnss-extrausers")
    add_accounts(root)
    root.write("etc/nsswitch.conf", "passwd: files extrausers\ngroup: files extrausers\n"
                                    "hosts: files dns\n")
    root.write("var/lib/extrausers/passwd", "remote:x:2000:2000::/home/remote:/bin/sh\n")
    root.write("var/lib/extrausers/group", "remote:x:2000:\nstaff:x:2001:remote\n")
    root.at("home/remote").mkdir()
    os.chown(root.at("home/remote"), 2000, 2000)
    root.bundle = "etc/ssl/certs/ca-certificates.crt"


def like_fedora(root):
    """Debian's programs, with Fedora's name services and CA store, and OpenSSL held to FIPS."""
    unpack(root.path, "trixie", "?essential", "busybox", "curl", "libnss-myhostname", "libnss-sss")
    add_accounts(root)
    root.write("etc/nsswitch.conf", FEDORA_NSSWITCH)
    root.at("etc/resolv.conf").symlink_to("../run/systemd/resolve/stub-resolv.conf")
    root.write("run/systemd/resolve/stub-resolv.conf", "")
    root.write("etc/pki/tls/fips.cnf", FIPS_ONLY)
    root.variables = {"OPENSSL_CONF": "/etc/pki/tls/fips.cnf", "LANG": "de_DE.ISO-8859-1"}
    root.bundle = FEDORA_BUNDLE


def bare(root, busybox):
    """One static program, no library, and no list of users."""
    root.at("bin").mkdir()
    shutil.copy(busybox, root.at("bin"))
    for name in subprocess.check_output([busybox, "--list"], text=True).split():
        if name != "busybox":
            root.at(f"bin/{name}").symlink_to("busybox")


def musl(root, busybox):
    """Laid out as Alpine is. Its only C library is musl, which /usr/bin/fetch is linked with."""
    bare(root, busybox)
    add_accounts(root)
    (linker,) = Path("/lib").glob("ld-musl-*.so.1")
    root.at("lib").mkdir()
    shutil.copy(linker, root.at("lib"))
    root.at("usr/bin").mkdir(parents=True)
    subprocess.run(["musl-gcc", "-D_GNU_SOURCE", "-o", root.at("usr/bin/fetch"),
                    Path(__file__).with_name("fetch.c")], check=True)


def make(kind, path, busybox):
    """`bundle` is the root's store of certificates, and `variables` are set in its shells."""
    root = Root(path)
    root.kind, root.bundle, root.variables = kind, None, {}
    if kind in SUITES:
        debian(root, SUITES[kind])
    elif kind == "like-fedora":
        like_fedora(root)
    else:
        {"bare": bare, "musl": musl}[kind](root, busybox)
    return root
