"""Installed packages leave a sandbox whole, and work in the next one."""

import os

import pytest

from harness import one_line
from reviewing import succeeded

NAMED = ["--name", "work"]


def listing(top):
    return sorted(str(path.relative_to(top)) for path in top.rglob("*")
                  if path.is_symlink() or not path.is_dir())


def test_a_packages_own_settings_are_no_risk(user_box):
    files = [f"node_modules/{name}" for name in (
        "@a/b/.github/workflows/ci.yml", "a/.husky/pre-commit", "a/.travis.yml",
        "a/.vscode/tasks.json", "a/cli.js", "a/node_modules/c/.envrc")]
    user_box.sh(f"for f in {' '.join(files)}; do install -D /dev/null $f; done; "
                "mkdir node_modules/.bin; ln -s ../a/cli.js node_modules/.bin/a",
                options=[*NAMED, "--export", "node_modules:../one"])
    succeeded(user_box.cordon("export", "node_modules", "../two"))
    assert listing(user_box.root / "one") == listing(user_box.root / "two") == [
        "node_modules/.bin/a", *files]
    assert "risky: node_modules/a/.vscode" in user_box.cordon("export", "*", "../all").stderr


@pytest.mark.parametrize("path, link", [
    (".venv/.vscode/tasks.json", None),
    (".venv/a/.git", None),
    (".husky/.venv/a/b", None),
    (".venv/bin/python", "/etc/passwd"),
    (".venv/bin/python", "/usr/bin/python3/../../../etc"),
    (".venv/bin/python", "../../../bin/python"),
    (".venv/bin/pip", "/usr/bin/python3"),
])
def test_what_is_risky_among_packages_stays_out(user_box, path, link):
    make = f"ln -s {link}" if link else "touch"
    user_box.sh(f"mkdir -p $(dirname {path}); {make} {path}", options=NAMED)
    result = user_box.cordon("export", ".venv", "../out")
    assert result.returncode in (0, 1) and listing(user_box.root / "out") == []
    assert f"{path}" in result.stderr


def test_a_virtual_environment_works_in_the_next_sandbox(user_box):
    user_box.sh("/usr/bin/python3 -m venv --without-pip .venv; "
                "cd .venv/lib/*/site-packages; mkdir a; touch a/.travis.yml a/__init__.py",
                options=NAMED)
    succeeded(user_box.cordon("export", ".venv", "../cache"))
    os.rename(user_box.root / "cache/.venv", user_box.project / ".venv")
    user_box.output(".venv/bin/python", "-c", "import a")


def test_a_cache_in_the_home_grows_from_job_to_job(user_box):
    user_box.sh("mkdir -p ~/.cache/pip; touch ~/.cache/pip/a ~/.cache/other",
                options=["--rm", "--export", f"~/.cache/pip:{user_box.home}"])
    user_box.sh("cp ~/.cache/pip/a ~/.cache/pip/b",
                options=[*NAMED, "--allow-read", user_box.home / ".cache/pip"])
    succeeded(user_box.cordon("export", "~/.cache/pip", user_box.home))
    assert listing(user_box.home) == [".cache/pip/a", ".cache/pip/b"]


def test_the_operators_home_is_not_the_guests(user_box):
    user_box.write(user_box.home / ".npm/private")
    user_box.project = user_box.write(user_box.home / "project/file").parent
    user_box.sh("mkdir ~/.npm; touch ~/.npm/own new", options=NAMED)
    succeeded(user_box.cordon("export", "~/.n*", user_box.root / "out"))
    assert listing(user_box.root / "out") == [".npm/own"]


def test_a_saved_home_is_pointed_at(user_box):
    user_box.sh("touch ~/a b", options=[*NAMED, "--home", "mine"])
    assert "ls --homes" in one_line(user_box.cordon("export", "~/a", "../out"), 1)
