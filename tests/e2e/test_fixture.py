"""A sandbox that format version 1 wrote, which every later cordon must open.

tests/fixtures/sandbox-1/ is what make_project() and SCRIPT left under --name.
interrupted-apply-1.tar has the project and the state directory after an apply of that sandbox was
killed at its fourth rename. Both hold absolute paths, so the project must lie where it lay then.
"""

import contextlib
import fcntl
import json
import os
import shutil
from pathlib import Path

import harness

FIXTURE = harness.REPOSITORY / "tests/fixtures/sandbox-1"
PLACE = Path("/tmp/cordon-fixture")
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
    with open(__file__) as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if PLACE.exists():
            harness.remove_tree(PLACE)
        box = harness.Box(harness.USER, installed)
        box.root = box.root.rename(PLACE)
        box.project, box.home, box.state = PLACE / "project", PLACE / "home", PLACE / "state"
        try:
            for name in ("edited", "removed", "script", "dir/inner"):
                box.write(name, "old\n")
            yield box
        finally:
            box.remove()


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
