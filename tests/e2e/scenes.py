"""An apply or an undo that is about to be interrupted, and what must hold afterwards."""

import re
import shutil

from faults import steps_in, traced
from reviewing import apply, guest, host, make_repository, names, saved, succeeded, tree

FILES = """
    echo more >> a; rm b; mv src moved; chmod 600 moved/one; rm -r lib; echo file > lib
    mkdir -p new/closed; echo 1 > new/closed/f; ln new/closed/f twin; chmod 555 new/closed
    ln -s a link; mv c t; mv d c; mv t d; echo kept > ~/cache
"""
COMMIT = "echo more >> a; git commit -qam more; echo kept > ~/cache"
BOTH = COMMIT + FILES


def state(box):
    """The project, but for the objects that an undo leaves and the index's cached times."""
    files = {path: file for path, file in tree(box.project).items()
             if not re.match(r"\.git/(objects/|index$)", path)}
    return files, (box.project / ".git").exists() and host(box, "git ls-files -s")


class Scene:
    """A project, and a sandbox whose changes `command` is about to apply or to take back."""

    def __init__(self, box, script, command):
        self.box, self.command = box, command
        for path in ("a", "b", "c", "d", "src/one", "src/deep/two", "lib/three"):
            box.write(path, path)
        if COMMIT in script:
            box.env.update(GIT_AUTHOR_DATE="2020-01-01 0:0Z", GIT_COMMITTER_DATE="2020-01-01 0:0Z")
            make_repository(box)
        self.old = state(box)
        guest(box, script)
        self.listed = names(box)
        apply(box)
        self.new = state(box)
        if command == "apply":
            self.undo()

    def undo(self):
        succeeded(self.box.native(self.box.binary, "undo"))

    def check_and_reset(self, result):
        """It must be in the old state or the new, and able to go on from there."""
        box = self.box
        said = succeeded(box.native(box.binary, "diff", "--name-status"))
        now = state(box)
        assert now in (self.old, self.new), said.stderr
        is_applied = now == self.new
        assert result.returncode != 0 or is_applied == (self.command == "apply")
        assert said.stdout.replace("\t", " ").splitlines() == ([] if is_applied else self.listed)
        assert len(list(box.state.glob("undo/*/finishing"))) == is_applied and saved(box) == {}
        if is_applied and self.command == "apply":
            self.undo()
        elif not is_applied and self.command == "undo":
            apply(box)
        assert state(box) == (self.old if self.command == "apply" else self.new)

    def steps(self, program, calls):
        result, lines = traced(self.box, program, ",".join(calls), [self.command])
        self.check_and_reset(succeeded(result))
        return steps_in(lines)


class SyncScene(Scene):
    """A sandbox and a host that have both committed to one file, before a `sync`."""

    LOOK = "git log --format=%s; git status -s; cat a b"

    def __init__(self, box):
        self.box, self.command = box, "sync"
        host(box, "seq 9 > a; seq 9 > b")
        make_repository(box)
        guest(box, "sed -i s/1/guest/ a; git commit -qam guest; sed -i s/1/guest/ b")
        host(box, "sed -i s/9/host/ a b; git commit -qam host")
        self.old, self.project = self.look(), state(box)
        self.sandbox, self.copy = box.state / "sandboxes/work", box.root / "copy"
        shutil.copytree(self.sandbox, self.copy)
        succeeded(box.native(box.binary, "sync"))
        self.new = self.look()
        assert self.new != self.old
        self.reset()

    def look(self):
        return sorted(guest(self.box, self.LOOK).splitlines())

    def reset(self):
        shutil.rmtree(self.sandbox)
        shutil.copytree(self.copy, self.sandbox)

    def check_and_reset(self, result):
        now = self.look()
        assert now == self.new or (now == self.old and result.returncode != 0)
        succeeded(self.box.native(self.box.binary, "sync"))
        assert self.look() == self.new and state(self.box) == self.project
        self.reset()
