"""The README's two commands, for a user with sudo on a fresh Debian. They test a clone of HEAD."""

import os
import shutil
import subprocess

import pytest

import harness
import roots

HOURS = 3600
# For a shorter run, as with CFLAGS=-O1 ROOT_PYTEST_FLAGS='-k readme'.
PASSED_ON = {"CFLAGS": "CFLAGS", "ROOT_PYTEST_FLAGS": "PYTEST_FLAGS", "http_proxy": "http_proxy"}


@pytest.fixture(params=roots.SUITES)
def root(request):
    if not shutil.which("debootstrap"):
        pytest.skip("needs debootstrap: run scripts/install-packages distros")
    top = harness.public_directory()
    try:
        made = roots.Root(top)
        mirror = os.environ.get("DEBIAN_MIRROR", "http://deb.debian.org/debian")
        subprocess.run(["unshare", "--mount", "--pid", "--fork", "--kill-child", "debootstrap",
                        "--variant=minbase", "--include=sudo", roots.SUITES[request.param], top,
                        mirror], check=True, stdout=subprocess.DEVNULL)
        shutil.copy("/etc/hosts", made.at("etc"))
        made.write("usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n")
        made.at("usr/sbin/policy-rc.d").chmod(0o755)
        made.write("etc/sudoers.d/user", "Defaults !fqdn, env_keep += http_proxy\n"
                                         "user ALL=(ALL) NOPASSWD: ALL\n")
        made.run(f"useradd --uid {roots.USER} --home-dir {roots.HOME} user", uid=0)
        yield made
    finally:
        harness.remove_tree(top)


def test_the_demo_and_the_tests(root):
    checkout = root.at(f"{roots.HOME}/cordon")
    subprocess.run(["git", "clone", "-q", harness.REPOSITORY.as_uri(), checkout], check=True)
    subprocess.run(["chown", "-R", f"{roots.USER}:{roots.USER}", checkout], check=True)
    variables = {name: os.environ[ours] for ours, name in PASSED_ON.items() if ours in os.environ}

    def run(command):
        return root.run(f"cd ~/cordon; PATH=/usr/bin:/bin; {command}", timeout=2 * HOURS,
                        WERROR="1", **variables)

    assert "hello: 1 passed, 0 failed" in run("scripts/demo")
    assert " passed" in run("scripts/test")
