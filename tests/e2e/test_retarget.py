"""The project has moved, or the state directory has become read-only."""

import contextlib
import json
import shutil

import pytest

from harness import one_line, snapshot
from reviewing import apply, diff, expected_after, guest, host, make_repository, succeeded, tree

WORK = "echo more >>a; mv lib library; echo new >library/two; rm b; mkdir -m 700 d; echo 1 >/tmp/t"


@pytest.fixture
def project(user_box):
    for name in ("a", "b", "lib/one", "secret"):
        user_box.write(name, name + "\n")
    return user_box


def move(box, place):
    """Moves the project, by way of another name, so that `place` may lie in it or around it."""
    box.project.rename(box.root / "moving")
    with contextlib.suppress(OSError):
        box.project.parent.rmdir()
    box.project = box.root / place
    box.project.parent.mkdir(parents=True, exist_ok=True)
    (box.root / "moving").rename(box.project)


@pytest.mark.parametrize("first", [["diff"], ["apply", "-n"], ["run", "--name", "work", "true"]])
def test_a_renamed_project_is_recognised(project, first):
    guest(project, WORK)
    before = diff(project)
    move(project, "deep/er/place")
    assert f"is now '{project.project}'" in succeeded(project.cordon(*first)).stderr
    assert diff(project) == before


@pytest.mark.parametrize("start, place", [
    ("project", "home/src/new"), ("project", "project/inner"), ("outer/inner", "outer")])
def test_retarget_lets_run_diff_and_apply_go_on(project, start, place):
    move(project, start)
    expected = expected_after(project, WORK.replace("/tmp/t", "/dev/null") + "; echo last >>a")
    guest(project, WORK)
    move(project, place)
    succeeded(project.cordon("retarget", "work", project.project, cwd=project.home))
    assert guest(project, "cat a library/* /tmp/t; echo last >>a") == "a\nmore\nlib/one\nnew\n1\n"
    apply(project)
    assert tree(project.project) == expected


def test_a_copy_takes_the_command_that_the_errors_name(project):
    expected = expected_after(project, WORK.replace("/tmp/t", "/dev/null"))
    guest(project, WORK)
    old, project.project = project.project, project.root / "copy"
    shutil.move(shutil.copytree(old, project.root / "draft"), project.project)
    shutil.rmtree(old)
    for command in (["diff", "work"], ["apply", "work"], ["run", "--name", "work", "true"]):
        assert "'cordon retarget work'" in one_line(project.cordon(*command), 125)
    succeeded(project.cordon("retarget", "work"))
    apply(project)
    assert tree(project.project) == expected


@pytest.mark.parametrize("rule", ["secret", "{}/secret", "{}/sec*", "../project/secret"])
def test_deny_rules_move_along(project, rule):
    project.sh("echo 1 >c", options=["--name", "work", "--deny-read", rule.format(project.project)])
    move(project, "new")
    assert "Permission denied" in project.run("cat", "secret", options=["--name", "work"]).stderr


def test_a_rule_that_cannot_move_is_not_dropped_unasked(project):
    project.sh("echo 1 >c", options=["--name", "work", "--deny-read", f"{project.root}/p*/secret"])
    move(project, "new")
    assert "retarget" in one_line(project.run("cat", "secret", options=["--name", "work"]), 125)
    assert "may not cover the new one" in succeeded(project.cordon("retarget", "work")).stderr


def test_a_submodule_moves_with_its_repository(project):
    make_repository(project)
    host(project, """git init -q ../super; cd ../super
                     git -c protocol.file.allow=always submodule -q add ../project sub""")
    project.project = project.root / "super/sub"
    guest(project, "echo 2 >a; git -c user.name=a -c user.email=a commit -qam second")
    project.project = (project.root / "super").rename(project.root / "moved") / "sub"
    apply(project)
    assert host(project, "git status --short; git log --format=%s") == "second\nfirst\n"


def test_an_interrupted_move_is_completed_by_another(project):
    guest(project, WORK)
    before = diff(project)
    info = project.state / "sandboxes/work/info"
    old = info.read_bytes()
    move(project, "new")
    succeeded(project.cordon("retarget", "work"))
    info.write_bytes(old)
    assert "cordon retarget work DIR" in one_line(project.cordon("diff", "work", cwd="/"), 125)
    succeeded(project.cordon("retarget", "work"))
    assert diff(project) == before


@pytest.mark.parametrize("words, said", [
    ([], "name one sandbox"), (["work", "a"], "Not a directory"), (["work", "/"], "root directory"),
    (["work", "../state"], "state directory"), (["work", "../beside"], "files of its own")])
def test_what_retarget_refuses(project, words, said):
    guest(project, "echo 1 >c; mkdir ../beside; echo 1 >../beside/file")
    (project.root / "beside").mkdir()
    before = diff(project)
    assert said in one_line(project.cordon("retarget", *words), 125)
    assert diff(project) == before


@pytest.mark.parametrize("is_default", [False, True])
def test_a_read_only_state_directory_gives_up_its_work(project, is_default):
    if is_default:
        project.state = project.home / ".local/state/cordon"
        project.env["CORDON_STATE_DIR"] = None
    make_repository(project)
    guest(project, "echo more >>a; git commit -qam second")
    patch = diff(project)
    host(project, f"chmod -R a-w {project.state}")
    before = snapshot(project.state)
    [listed] = json.loads(succeeded(project.cordon("ls", "--json")).stdout)
    assert listed["state"] == "kept" and listed["changes"]["risky"] == 0
    assert succeeded(project.cordon("diff")).stdout == patch and "#     second" in patch
    succeeded(project.cordon("export", "a", "../out"))
    assert (project.root / "out/a").read_text() == "a\nmore\n"
    for command in ("apply", "discard"):
        assert "is read-only; take the work" in one_line(project.cordon(command), 125)
    assert snapshot(project.state) == before
