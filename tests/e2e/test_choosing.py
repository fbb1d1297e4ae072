"""Which sandbox a command means when it names none."""

import re

import pytest

from harness import one_line, sandboxes
from reviewing import guest, make_repository, succeeded


def unnamed(box, script, **keywords):
    return re.search(r"kept in sandbox (\w+)", box.run("sh", "-ec", script, **keywords).stderr)[1]


def kept(box):
    return {path.name for path in sandboxes(box)}


@pytest.fixture
def littered(user_box):
    user_box.write(".gitignore", "cache\n")
    make_repository(user_box)
    unnamed(user_box, "echo 1 >cache")
    unnamed(user_box, "echo 2 >cache; echo id >.git/opencode")
    return user_box


def test_diff_and_apply_take_the_one_with_changes(littered):
    work = unnamed(littered, "echo 1 >cache; echo new >file")
    shown = succeeded(littered.cordon("diff"))
    assert "+new\n" in shown.stdout
    assert f"taking sandbox {work}" in shown.stderr and "discard --only-ignored" in shown.stderr
    succeeded(littered.native(littered.binary, "apply", "file"))
    assert (littered.project / "file").read_text() == "new\n"


@pytest.mark.parametrize("command", [
    ["discard"], ["export", "cache", "../out"], ["apply", "--include-ignored"]])
def test_what_may_be_about_ignored_files_never_guesses(littered, command):
    unnamed(littered, "echo new >file")
    before = kept(littered)
    said = one_line(littered.cordon(*command), 125)
    assert "has 3 sandboxes" in said and "discard --only-ignored' removes the 2" in said
    assert kept(littered) == before


@pytest.mark.parametrize("script", [
    "git commit -qm empty --allow-empty", "mkdir ../beside; echo 1 >../beside/file",
    "git worktree add -q --detach .claude/worktrees/one", "echo 1 >.envrc"])
def test_any_other_change_is_work(littered, script):
    names = {unnamed(littered, "echo new >file"), unnamed(littered, script)}
    said = one_line(littered.cordon("diff"), 125)
    assert {name for name in kept(littered) if name in said} == names
    succeeded(littered.cordon("discard", "--only-ignored"))
    assert kept(littered) == names


def test_only_ignored_spares_names_and_other_projects(littered):
    guest(littered, "echo 3 >cache", name="named")
    other = littered.write("../other/.gitignore", "cache\n").parent
    elsewhere = unnamed(littered, "echo 1 >cache", cwd=other)
    assert "3 sandboxes hold only ignored files" in one_line(littered.cordon("ls"), 0)
    assert "give no name" in one_line(littered.cordon("discard", "--only-ignored", "named"), 125)
    succeeded(littered.cordon("discard", "--only-ignored"))
    assert kept(littered) == {"named", elsewhere}
    succeeded(littered.cordon("discard", "--only-ignored", "--all"))
    assert kept(littered) == {"named"}
