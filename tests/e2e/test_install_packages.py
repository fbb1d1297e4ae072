"""scripts/install-packages, against a made-up package database and an apt that does nothing."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/install-packages"


@pytest.mark.skipif(not shutil.which("dpkg-query"), reason="needs dpkg")
@pytest.mark.parametrize("status, provides, missing", [
    ("install ok installed", "nodejs-dev, npm (= 10)", ""),
    ("install ok installed", "nodejs-dev", "Installing npm\n"),
    ("deinstall ok config-files", "npm", "Installing nodejs npm\n")])
def test_npm_is_installed_unless_nodejs_has_it(tmp_path, status, provides, missing):
    (tmp_path / "status").write_text(
        f"Package: nodejs\nStatus: {status}\nVersion: 1\nArchitecture: all\nProvides: {provides}\n")
    for name in ("apt-get", "sudo"):
        (tmp_path / name).symlink_to(shutil.which("true"))
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "DPKG_ADMINDIR": str(tmp_path)}
    assert subprocess.check_output([SCRIPT, "mcp"], env=env, text=True) == missing


@pytest.mark.parametrize("manager, advice", [
    ("dnf", "dnf install gcc glibc-devel"), ("pacman", "pacman -S --needed gcc glibc"),
    ("zypper", "equivalents of Debian's gcc libc6-dev")])
def test_another_system_is_told_its_packages(tmp_path, manager, advice):
    for name in ("bash", "dirname", "echo", "sed", "xargs"):
        (tmp_path / name).symlink_to(shutil.which(name))
    (tmp_path / manager).symlink_to(shutil.which("false"))
    result = subprocess.run([SCRIPT, "build", "lint"], env={"PATH": str(tmp_path)}, text=True,
                            capture_output=True, check=True)
    build, lint = result.stderr.splitlines()
    assert advice in build and "Debian's clang-format" in lint
