"""What the tests of diff, apply and export share."""

import contextlib
import json
import os
import shutil
import stat

import pytest

from harness import public_directory, remove_tree, walk

EVERYTHING = ("--allow-risky", "*", "--include-ignored")
GIT_IDENTITY = "[user]\n\tname = Test\n\temail = test@example.invalid\n"


def tree(top):
    """Types, permissions, content and link texts: what `apply` carries over."""
    def describe(path):
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return "link", os.readlink(path)
        if stat.S_ISREG(mode) and os.access(path, os.R_OK):
            return stat.filemode(mode), path.read_bytes()
        return stat.filemode(mode), None

    return {str(path.relative_to(top)): describe(path) for path in walk(top)}


def succeeded(result):
    assert result.returncode == 0, f"exit {result.returncode}\n{result.stdout}{result.stderr}"
    return result


def host(box, script, **keywords):
    """The output of a script that the operator runs."""
    return succeeded(box.native("bash", "-e", "-o", "pipefail", "-c", script, **keywords)).stdout


def guest(box, script, name="work"):
    """The output of a script that runs in the sandbox of this name."""
    return box.sh(script, options=("--name", name))


def copy_project(box, name):
    copy = box.root / name
    shutil.copytree(box.project, copy, symlinks=True)
    return copy


def expected_after(box, script):
    """The tree that the script makes of a copy of the project, with no sandbox."""
    copy = copy_project(box, "expected")
    host(box, script, cwd=copy)
    return tree(copy)


def apply(box, *arguments, name="work"):
    """An apply that must succeed; returns what it said."""
    return succeeded(box.native(box.binary, "apply", name, *arguments)).stderr


def stopped(box, *arguments):
    """An apply that must exit with 1 and change nothing; returns what it said."""
    result = box.cordon("apply", "work", *arguments)
    assert result.returncode == 1, result.stderr
    return result.stderr


def diff(box, *arguments):
    return succeeded(box.cordon("diff", "work", *arguments)).stdout


def names(box, *arguments):
    return diff(box, "--name-status", *arguments).replace("\t", " ").splitlines()


def changes(box, *arguments):
    return {each["path"]: each for each in json.loads(diff(box, "--json", *arguments))["changes"]}


def saved(box):
    return {str(path.relative_to(top)): path.read_text()
            for top in box.state.glob("saved/*") for path in walk(top) if path.is_file()}


def make_repository(box):
    """Commits the project on the branch `main`."""
    host(box, "git init -qb main")
    with open(box.project / ".git/config", "a") as config:
        config.write(GIT_IDENTITY)
    host(box, "git add -A; git commit -qm first --allow-empty")


@contextlib.contextmanager
def far_state(box, is_wanted=True):
    """Puts the state directory on another file system than the project."""
    top = public_directory("/dev/shm")
    try:
        if is_wanted and top.stat().st_dev == box.root.stat().st_dev:
            pytest.skip("/dev/shm is on the project's file system")
        os.chown(top, box.identity.uid, box.identity.gid)
        box.state = top / "state" if is_wanted else box.state
        yield
    finally:
        remove_tree(top)
