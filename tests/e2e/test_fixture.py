"""What earlier versions stored, which every later cordon must open.

tests/fixtures/sandbox-1/ is what make_project() and SCRIPT left under --name.
interrupted-apply-1.tar has the project and the state directory after an apply of that sandbox was
killed at its fourth rename. stored.py made the other archives.
"""

import contextlib
import json
import os
import shutil

import pytest

from reviewing import apply, host, succeeded
from stored import FIXTURES, HOME, fixed_box, unpacked

FIXTURE = FIXTURES / "sandbox-1"
VERSIONS = [1, 2]
SCRIPT = """
    echo new >added; ln added twin; ln -s added link; echo more >>edited; rm removed
    chmod 755 script; mv dir moved; mkdir -p made/empty; echo cached >~/cache
"""
SHOW = "find . -mindepth 1 -printf '%p %y %m %l\\n' | sort; cat twin edited moved/inner"
EXPECTED = [
    "./added f 644 ", "./edited f 644 ", "./link l 777 added", "./made d 755 ",
    "./made/empty d 755 ", "./moved d 755 ", "./moved/inner f 644 ", "./script f 755 ",
    "./twin f 644 ", "new", "old", "more", "old",
]


@contextlib.contextmanager
def make_project(installed):
    with fixed_box(installed) as box:
        for name in ("edited", "removed", "script", "dir/inner"):
            box.write(name, "old\n")
        yield box


def test_the_sandbox_of_version_1(installed):
    with make_project(installed) as box:
        shutil.copytree(FIXTURE, box.state / "sandboxes/old")
        os.chmod(box.state, 0o700)
        [listed] = json.loads(box.cordon("ls", "--json").stdout)
        assert (listed["state"], listed["target"]) == ("kept", str(box.project))
        assert "+more\n" in box.cordon("diff").stdout
        inside = box.sh(SHOW + " ~/cache", options=["--name", "old"])
        assert inside.splitlines() == [*EXPECTED, "cached"]
        # The project was made anew, so to the baselines every file looks edited.
        assert box.cordon("apply").returncode == 1
        assert box.native(box.binary, "apply", "--force").returncode == 0
        assert box.native("sh", "-c", SHOW).stdout.splitlines() == EXPECTED


def test_an_apply_that_version_1_left_half_done(installed):
    with make_project(installed) as box:
        archive = shutil.copy(FIXTURE.with_name("interrupted-apply-1.tar"), box.root)
        unpack = f"rm -r ./* && tar -xpf {archive} -C .."
        assert box.native("sh", "-c", unpack).returncode == 0
        assert not (box.project / "twin").exists()
        result = box.native(box.binary, "diff")
        assert result.returncode == 0 and "diff --git" not in result.stdout, result.stderr
        assert "completed an interrupted apply" in result.stderr
        assert box.native("sh", "-c", SHOW).stdout.splitlines() == EXPECTED
        assert box.sh("cat ~/cache", options=["--name", "old"]) == "cached\n"


SHOW_GIT = "git log --format=%s; git status --short; git show :staged; cat staged moved; git fsck"
SHOW_HOME = "cd; find . -mindepth 1 -printf '%p %y %m\\n' | sort; cat history .config/*/login"


@pytest.mark.parametrize("version", VERSIONS)
def test_a_sandbox_in_a_repository(installed, version):
    with unpacked(installed, f"repository-{version}.tar.gz") as box:
        listed = succeeded(box.cordon("diff", "--name-status")).stdout.splitlines()
        assert listed == ["A\tadded", "M\tcommitted", "M\tedited", "R\trenamed\tmoved",
                          "D\tremoved", "M\tstaged"]
        rest = [" D removed", "MM staged", "?? added", "staged", "more", "staged", "more",
                "unstaged", "renamed"]
        inside = box.sh(SHOW_GIT, options=["--name", "old"])
        assert inside.splitlines() == ["second", "first", " M edited", *rest]
        box.sh("git commit -qm third edited", options=["--name", "old"])
        # Version 1 knows a file only by its inode and times, and unpacking has changed those.
        apply(box, *(["--force"] if version == 1 else []), name="old")
        assert host(box, "git log --format=%s; git fsck --no-dangling; ls; cat staged").split() == [
            "third", "second", "first", "added", "committed", "edited", "moved", "staged",
            "untouched", "staged", "more", "unstaged"]
        assert host(box, "git status --short").splitlines() == rest[:3]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_home(installed, version):
    with unpacked(installed, f"home-{version}.tar.gz") as box:
        box.sh("echo more >>~/history", options=HOME)
        assert box.sh(SHOW_HOME, options=HOME).splitlines() == [
            "./.config d 755", "./.config/tool d 755", "./.config/tool/login f 600", "./gone d 755",
            "./gone/file f 644", "./history f 644", "./link l 777", "old", "more", "token"]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_sandbox_that_has_not_saved_its_home(installed, version):
    with unpacked(installed, f"unsaved-home-{version}.tar.gz") as box:
        assert not (box.state / "homes/login/fresh").exists()
        assert box.sh(SHOW_HOME, options=HOME).splitlines() == [
            "./.config d 755", "./.config/moved d 755", "./.config/moved/login f 600",
            "./fresh f 644", "./history f 644", "./link l 777", "old", "more", "token"]
        box.sh("cat ~/fresh >>added", options=["--name", "old", *HOME])
        apply(box, name="old")
        assert (box.project / "added").read_text() == "work\nnew\n"


def test_a_frozen_layer_with_a_checkpoint_and_a_fork(installed):
    with unpacked(installed, "frozen-2.tar.gz") as box:
        show = "ls . made; cat link edited moved directory/inner"
        first = ("added directory edited link made moved twin made: empty file "
                 "new old more old old").split()
        assert box.sh(show + "; rm -r ./*", options=["--name", "old"]).split() == [".:", *first]
        succeeded(box.cordon("rollback", "old", "first"))
        assert box.sh(show, options=["--name", "old"]).split() == [".:", *first]
        succeeded(box.cordon("discard", "old"))
        apply(box, name="fork")
        assert host(box, "cat added file edited moved").split() == [
            "new", "later", "1", "old", "more", "old"]
        assert not list(box.state.glob("frozen/*"))
