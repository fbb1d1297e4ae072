"""Makes the archives in tests/fixtures/, each with a project and a state directory.

    CORDON_BUILD=BUILD python3 tests/e2e/stored.py VERSION [NAME...]

BUILD is that of a cordon which writes this version of the format. The state directory holds
absolute paths, so the project must lie at PLACE again when an archive is used.
"""

import contextlib
import fcntl
import shutil
import sys
from pathlib import Path

import harness
from reviewing import GIT_IDENTITY, host

FIXTURES = harness.REPOSITORY / "tests/fixtures"
PLACE = Path("/tmp/cordon-fixture")
HOME = ["--home", "login"]


@contextlib.contextmanager
def fixed_box(installed):
    with open(__file__) as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if PLACE.exists():
            harness.remove_tree(PLACE)
        box = harness.Box(harness.USER, installed)
        box.root = box.root.rename(PLACE)
        box.project, box.home, box.state = PLACE / "project", PLACE / "home", PLACE / "state"
        try:
            yield box
        finally:
            box.remove()


@contextlib.contextmanager
def unpacked(installed, name):
    with fixed_box(installed) as box:
        host(box, f"tar -xpf {shutil.copy(FIXTURES / name, box.root)} -C ..")
        # The boot id is to differ even on the machine that made the archive.
        for mount in box.state.glob("sandboxes/*/info.mount"):
            mount.write_bytes(b"0" * 8 + mount.read_bytes()[8:])
        yield box


def make_repository(box):
    for name in ("committed", "staged", "edited", "renamed", "removed", "untouched"):
        box.write(name, f"{name}\n")
    host(box, f"git init -qb main --template=; printf '{GIT_IDENTITY}' >>.git/config;"
              "git add -A; git commit -qm first")
    box.sh("""echo more >>committed; git mv renamed moved; git commit -qam second
              echo more >>staged; git add staged; echo unstaged >>staged
              echo more >>edited; rm removed; echo new >added""", options=["--name", "old"])


def make_home(box):
    box.sh("""cd; mkdir -p .config/tool gone; echo token >.config/tool/login; echo old >history
              echo old >gone/file; chmod 600 .config/tool/login; ln -s .config/tool link""",
           options=HOME)


def make_unsaved_home(box):
    make_home(box)
    script = f"""echo work >added; cd; echo more >>history; rm -r gone
                 mv .config/tool .config/moved; echo new >fresh; sync; {harness.WAIT}"""
    with box.start("run", "--name", "old", *HOME, "sh", "-ec", script) as process:
        assert harness.read_line(process.stdout) == "ready"
        process.kill()
    host(box, f"flock {box.state}/sandboxes/old true")


def make_frozen(box):
    for name in ("edited", "removed", "renamed", "dir/inner"):
        box.write(name, "old\n")
    box.sh("""echo new >added; ln added twin; ln -s added link; echo more >>edited; rm removed
              mv renamed moved; mv dir directory; mkdir -p made/empty; echo 1 >made/file""",
           options=["--name", "old"], env={"CORDON_TEST_FREEZE": "1"})
    host(box, f"{box.binary} checkpoint old first; {box.binary} fork old fork")
    box.sh("echo later >>twin; mv made/file .", options=["--name", "fork"])


def main(version, *names):
    installed = harness.install_build()
    for name, make in (("repository", make_repository), ("home", make_home),
                       ("unsaved-home", make_unsaved_home), ("frozen", make_frozen)):
        if names and name not in names:
            continue
        with fixed_box(installed) as box:
            make(box)
            host(box, "tar --owner=0 --group=0 --exclude=reserve -czf ../made -C .. project state")
            shutil.copyfile(box.root / "made", FIXTURES / f"{name}-{version}.tar.gz")
    harness.remove_tree(installed)


if __name__ == "__main__":
    main(*sys.argv[1:])
