"""What guests see of /var, /run, /proc and /sys, and what the usual tools make of it."""

import os
import subprocess

import pytest

from lab import own_namespaces
from test_toolchains import need

LISTEN = """
import fcntl, socket, subprocess, sys
with socket.create_server(("127.0.0.1", 4321)), open("locked", "w") as file:
    fcntl.flock(file, fcntl.LOCK_EX)
    sys.exit(subprocess.call(sys.argv[1], shell=True))
"""

REFUSED = "import ctypes, sys; ctypes.CDLL(None).syscall(425, 1, 0); sys.exit({})"


@pytest.fixture
def own_var_lib():
    """As this test's processes see it, /var/lib has a package's state and two services' data."""
    with own_namespaces():
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "none", "/var/lib"], check=True)
        for name in ("dpkg", "default", "customer-records"):
            os.mkdir(f"/var/lib/{name}")
            os.chmod(f"/var/lib/{name}", 0o755)
            with open(f"/var/lib/{name}/file", "w") as file:
                os.fchmod(file.fileno(), 0o644)
        yield


def test_only_what_belongs_to_packages_is_shown(own_var_lib, box):
    assert os.path.isdir("/etc/default"), "a service with settings there gets an empty directory"
    assert box.sh("cd /var/lib; find . -mindepth 1 | sort").split() == [
        "./default", "./dpkg", "./dpkg/file"]


def test_the_usual_directories_are_there_and_empty(box):
    script = ("find /run /var/log /var/mail /var/spool -type f; "
              "flock /var/lock/a.lock ls /var/run/lock")
    assert box.sh(script) == "a.lock\n"


def test_dpkg_knows_its_packages(box):
    need("dpkg-query")
    command = ("dpkg-query", "-W", "dpkg")
    assert box.output(*command) == box.native(*command).stdout != ""


@pytest.mark.parametrize("command, expected", [
    ("ss -Htlnp | awk '{print $4, substr($6, 1, 15)}'", '127.0.0.1:4321 users:(("python\n'),
    ("lslocks -nro TYPE,MODE,PATH | sed 's,/.*/,,'", "FLOCK WRITE locked\n"),
    ("ip route get 127.0.0.1 | grep -o 'dev lo'", "dev lo\n"),
    ("ip route | cut -d' ' -f1,5", "default eth0\n"),
    ("ps -o comm= -p 1", "cordon\n"),
])
def test_tools_describe_the_sandbox(box, command, expected):
    box.env["PATH"] += ":/usr/sbin"
    assert box.output("python3", "-c", LISTEN, command) == expected


def test_each_run_has_a_boot_id_of_its_own(box):
    command = ("cat", "/proc/sys/kernel/random/boot_id")
    assert len({box.native(*command).stdout, box.output(*command), box.output(*command)}) == 3


@pytest.mark.parametrize("status", [0, 3])
def test_a_refused_call_is_named_if_the_run_fails(user_box, status):
    result = user_box.run("python3", "-S", "-c", REFUSED.format(status))
    assert result.returncode == status
    assert result.stderr.count("called io_uring_setup, which cordon refuses") == (status != 0)


def test_a_program_that_starts_itself_again_keeps_its_name(user_box):
    again = f"import os; os.execv('/proc/self/exe', ['x', '-S', '-c', {REFUSED.format(1)!r}])"
    assert "cordon: python3" in user_box.run("/usr/bin/python3", "-c", again).stderr
