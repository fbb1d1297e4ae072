"""The ways in which Git can store a repository."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import SYSTEM_PATH
from reviewing import guest, host

# The options of `git init`, and what is run after the first commit.
FORMATS = {
    "plain": ("", "true"),
    "sha256": ("--object-format=sha256", "true"),
    "reftable": ("--ref-format=reftable", "true"),
    "split": ("", "git config core.splitIndex true; git update-index --split-index"),
    "sparse": ("", "git sparse-checkout set --sparse-index in"),
    # Before Git 2.40, this does not set index.skipHash.
    "many files": ("", "git config feature.manyFiles true; git config index.threads 2;"
                       "git update-index --index-version 4"),
    "all at once": ("--object-format=sha256 --ref-format=reftable",
                    "git config core.splitIndex true; git update-index --index-version 4;"
                    "git gc -q"),
}
UNUSUAL = [name for name in FORMATS if name != "plain"]
NEED_NEW_GIT = ("reftable", "many files", "all at once")
HELPERS = 'commit() { echo $1 >>${2:-$1}; git add --sparse ${2:-$1}; git commit -qm $1; };'
SETTINGS = """
[user]
name = Test
email = test@example.invalid
[init]
defaultBranch = main
[protocol "file"]
allow = always
[maintenance]
auto = false
"""


@functools.cache
def new_git():
    """The directory of a git that knows reftable, or None."""
    for git in (os.environ.get("CORDON_TEST_GIT"), shutil.which("git")):
        if git and b"ref-format" in subprocess.run(
                [git, "init", "-h"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout:
            return Path(git).resolve().parent
    return None


def prepare(box, name):
    """Gives the host and guests a git for this format; returns the options of `git init`."""
    settings = box.write(box.root / "git/config", SETTINGS)
    box.env["GIT_CONFIG_GLOBAL"] = str(settings)
    box.run_options += ["--allow-read", settings, "--env", "GIT_CONFIG_GLOBAL"]
    if name in NEED_NEW_GIT:
        if not new_git():
            pytest.skip("needs Git 2.45 or later, on PATH or in CORDON_TEST_GIT")
        box.env["PATH"] = f"{new_git()}:{SYSTEM_PATH}"
        if str(new_git()) not in SYSTEM_PATH.split(":"):
            box.run_options += ["--allow-read", new_git().parent]
    return FORMATS[name][0]


def make_repository_in(box, name):
    """Commits the project, and a few files, on the branch `main`."""
    options = prepare(box, name)
    for path in ("a", "b", "in/c", "out/d", "out/deep/e"):
        box.write(path, f"{path}\n")
    host(box, f"git init -q {options}; git add -A; git commit -qm first; {FORMATS[name][1]}")
    return box


def inside(box, script):
    return guest(box, HELPERS + script)


def outside(box, script, **keywords):
    return host(box, HELPERS + script, **keywords)


def subjects(box, ref="HEAD", **keywords):
    return host(box, f"git fsck --strict --no-dangling >&2; git log --format=%s {ref}",
                **keywords).split()


def formats(*chosen):
    return pytest.mark.parametrize("project", chosen, indirect=True)
