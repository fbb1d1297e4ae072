"""An apply that cannot be completed is given up, and loses nothing."""

import pytest

from harness import sandboxes
from reviewing import apply, expected_after, guest, names, succeeded, tree

SCRIPT = "rm gone; mv src t; mv lib src; mv t lib; mv docs manual; echo 1 > new; echo 2 >> zz"
LOOK = "find . -type f | sort | xargs grep ."


def failing(box, directory, *command):
    """Runs cordon on a disk that refuses every rename into or out of this directory."""
    return box.native("strace", "-f", "-o", box.root / "trace", "-P", box.project / directory,
                      "-e", "inject=renameat,renameat2:error=EIO", box.binary, *command)


@pytest.fixture
def project(user_box):
    for path in ("gone", "zz", "src/one", "src/two", "lib/one", "docs/page"):
        user_box.write(path, f"{path}\n")
    return user_box


@pytest.mark.parametrize("directory", [".", "docs", "manual", "src"])
def test_the_second_failure_gives_the_apply_up(project, directory):
    expected = expected_after(project, SCRIPT)
    seen = guest(project, f"{SCRIPT}; {LOOK}")
    assert "partly applied" in failing(project, directory, "apply").stderr
    said = succeeded(failing(project, directory, "diff", "--name-status")).stderr
    assert "gave up an interrupted apply" in said
    assert not list(project.project.glob(".cordon-*"))
    assert guest(project, LOOK) == seen
    apply(project)
    assert tree(project.project) == expected and names(project) == []


def test_such_a_sandbox_can_be_discarded(project):
    guest(project, "mv docs manual")
    assert "partly applied" in failing(project, "manual", "apply").stderr
    succeeded(failing(project, "manual", "discard"))
    assert sandboxes(project) == [] and (project.project / "docs/page").read_text() == "docs/page\n"


def test_a_damaged_plan_does_not_keep_a_sandbox_for_good(project):
    guest(project, "mv docs manual")
    assert "partly applied" in failing(project, "manual", "apply").stderr
    (project.state / "sandboxes/work/apply/placing").write_text("damaged")
    assert "may lie in a .cordon-apply-*" in succeeded(project.cordon("discard")).stderr
    assert sandboxes(project) == []
    assert "docs/page\n" in [path.read_text() for path in project.project.glob(".cordon-apply-*/*")]
