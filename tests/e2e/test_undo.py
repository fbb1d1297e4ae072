"""`undo` brings back what an apply replaced, and puts what it takes back in a sandbox."""

import json
import os
from pathlib import Path

import pytest

from git_formats import UNUSUAL, make_repository_in
from harness import WAIT, read_line, sandboxes
from reviewing import (EVERYTHING, apply, diff, far_state, guest, host, make_repository, names,
                       saved, succeeded, tree)

FILES = ("a", "b", "src/one", "src/deep/two", "lib/three")
SCRIPTS = {
    "edits": "echo more >> a; rm b; echo new > c; chmod 755 src/one",
    "moves": "mv src moved; chmod 600 moved/one; echo more >> moved/deep/two;"
             "mv a t; mv b a; mv t b",
    "move over a file": "mv a b",
    "directories": "rm -r lib; mkdir -p new/empty new/closed; echo 1 > new/closed/f;"
                   "chmod 555 new/closed; chmod 700 src",
    "types": "rm -r lib a; echo file > lib; mkdir a; echo 1 > a/f; ln -sf a/f b",
    "links": "echo 1 > new; ln new twin; ln -s new link; ln -f new b",
}
LOOK = r"find . -printf '%p %y %m %l\n' | sort; grep -r . | sort"
COMMIT = "echo {0} >> {0}; git add -A; git commit -qm {0}"
STATE = ("git for-each-ref; git rev-parse --symbolic-full-name HEAD; git ls-files -s;"
         "git status --porcelain; git stash list; git fsck --no-dangling --no-progress 2>&1")


@pytest.fixture
def project(user_box):
    for path in FILES:
        user_box.write(path, f"{path}\n")
    return user_box


@pytest.fixture
def repository(project):
    make_repository(project)
    return project


def undo(box, *arguments):
    return succeeded(box.native(box.binary, "undo", *arguments))


def refused(box):
    """An undo that must exit with 1 and change nothing; returns what it said."""
    before = sandboxes(box)
    result = box.cordon("undo")
    assert result.returncode == 1 and sandboxes(box) == before, result.stderr
    return result.stderr


def round_trip(box, script):
    old = tree(box.project)
    seen = guest(box, f"{script}; {LOOK}")
    listed = names(box)
    apply(box)
    new = tree(box.project)
    assert "it is in sandbox work again" in undo(box).stderr
    assert tree(box.project) == old
    assert names(box) == listed and guest(box, LOOK) == seen
    apply(box)
    assert tree(box.project) == new and names(box) == [] and saved(box) == {}


@pytest.mark.parametrize("script", SCRIPTS)
def test_the_project_is_as_before_and_the_sandbox_too(project, script):
    round_trip(project, SCRIPTS[script])


@pytest.mark.parametrize("script", ["moves", "types"])
def test_with_the_state_on_another_file_system(project, script):
    with far_state(project):
        round_trip(project, SCRIPTS[script])


def test_attributes_and_other_names_come_back(project):
    host(project, "ln a twin; mkfifo fifo")
    for path in ("b", "lib"):
        os.setxattr(project.project / path, "user.note", b"kept")
    guest(project, "rm -r a b lib fifo")
    apply(project)
    undo(project)
    assert (project.project / "a").samefile(project.project / "twin")
    assert (project.project / "fifo").is_fifo() and (project.project / "b").stat().st_nlink == 1
    assert {os.getxattr(project.project / path, "user.note") for path in ("b", "lib")} == {b"kept"}


def test_a_name_that_stays_has_the_right_count_and_is_joined_again(project):
    host(project, "ln a twin")
    guest(project, "rm twin; ln b new")
    counts = "stat -c %h a b"
    apply(project)
    assert host(project, counts) == "1\n2\n"
    undo(project)
    assert host(project, counts) == "2\n1\n"
    apply(project)
    assert host(project, counts) == "1\n2\n"


def test_make_rebuilds_from_what_has_come_back(project):
    project.write("Makefile", "out: a\n\tcp a out\n")
    guest(project, "echo new > a")
    apply(project)
    host(project, "make")
    undo(project)
    assert host(project, "make -s; cat out") == "a\n"


def test_each_undo_takes_back_one_more(project):
    states = []
    for number in "123":
        states.append(tree(project.project))
        guest(project, f"echo {number} >> a; touch {number}", name=f"box{number}")
        apply(project, name=f"box{number}")
    listed = json.loads(undo(project, "--list", "--json").stdout)
    assert [each["sandbox"] for each in listed] == ["box3", "box2", "box1"]
    assert undo(project, "--list").stdout.splitlines()[0].endswith("box3  1 added, 1 modified")
    while states:
        assert json.loads(undo(project, "--json").stdout)["undone"]
        assert tree(project.project) == states.pop()
    result = project.cordon("undo")
    assert result.returncode == 125 and "no apply to take back" in result.stderr


def test_another_projects_apply_is_left_alone(project):
    guest(project, "echo new > a")
    apply(project)
    assert project.native(project.binary, "undo", cwd=project.home).returncode == 125
    succeeded(project.native(project.binary, "undo", cwd=project.project / "src"))


@pytest.mark.parametrize("edit, path", [
    ("cp -p a t; printf X 1<> a; touch -r t a; rm t", "a"), ("rm c", "c"), ("chmod 600 a", "a"),
    ("echo mine > b", "b"), ("echo mine >> moved", "moved"),
    ("echo mine > lib/three/x", "lib/three/x"),
])
def test_a_later_edit_stops_it(project, edit, path):
    guest(project, "echo more >> a; rm b lib/three; echo new > c; mv src/one moved;"
                   "mkdir lib/three")
    apply(project)
    succeeded(project.cordon("discard", "work"))
    host(project, edit)
    assert f"conflict: {path}: " in refused(project)
    report = json.loads(project.cordon("undo", "--json").stdout)
    assert not report["undone"] and [each["path"] for each in report["conflicts"]] == [path]


def test_the_same_content_is_no_edit_and_new_files_stay(project):
    guest(project, "echo more >> a; mkdir new; echo 1 > new/f")
    apply(project)
    host(project, "cp a t; mv t a; echo mine > new/mine")
    undo(project)
    assert host(project, "cat a new/*") == "a\nmine\n" and names(project) == ["M a", "A new/f"]


def test_a_forced_version_comes_back_and_stays_saved(project):
    guest(project, "echo guest > a")
    host(project, "echo host > a")
    apply(project, "--force")
    undo(project)
    assert host(project, "cat a") == "host\n" and saved(project) == {"a": "host\n"}


def test_a_removed_sandbox_is_made_again_with_its_rules(project):
    project.sh("echo more >> a", options=("--deny-read", "b"))
    [sandbox] = sandboxes(project)
    succeeded(project.native(project.binary, "apply"))
    assert sandboxes(project) == []
    undo(project)
    assert sandboxes(project) == [sandbox]
    assert guest(project, "cat a; cat b 2>&- || echo denied", sandbox.name) == "a\nmore\ndenied\n"


def test_a_name_that_another_project_has_taken(project):
    guest(project, "echo more >> a")
    apply(project)
    succeeded(project.cordon("discard", "work"))
    other = project.write(project.root / "other/f").parent
    succeeded(project.native(project.binary, "run", "--name", "work", "touch", "g", cwd=other))
    undo(project)
    assert succeeded(project.cordon("diff", "--name-status")).stdout == "M\ta\n"
    assert names(project) == ["A g"]


def test_later_changes_in_the_sandbox_stay_on_top(project):
    guest(project, "echo 1 >> a; mkdir new; echo 1 > new/f; echo 1 > new/g; rm -r lib; rm b")
    apply(project)
    seen = guest(project, f"echo 2 >> a; rm new/f; echo 2 > new/h; mkdir lib; echo 2 > lib/x;"
                          f"{LOOK}")
    undo(project)
    assert guest(project, LOOK) == seen
    apply(project)
    assert host(project, LOOK) == seen


def test_a_running_sandbox_goes_on_seeing_the_same(project):
    script = f"echo 1 >> a; mkdir d; echo 1 > d/f; {WAIT}; cat a d/f; echo 2 >> a"
    with project.spawn(project.binary, "run", "--name", "work", "bash", "-ec", script) as process:
        assert read_line(process.stdout) == "ready"
        apply(project)
        undo(project)
        assert host(project, "cat a; ls") == "a\na\nb\nlib\nsrc\n"
        assert process.communicate("\n")[0] == "a\n1\n1\n"
    apply(project)
    assert host(project, "cat a d/f") == "a\n1\n2\n1\n"


@pytest.mark.parametrize("script", ["rm .env", "mv .env .env.local", "echo guest > t; mv t .env"])
def test_no_secret_enters_the_sandbox(project, script):
    project.write(".env", "KEY=hunter2\n")
    guest(project, script)
    apply(project, *EVERYTHING)
    new = tree(project.project)
    undo(project)
    assert host(project, "cat .env") == "KEY=hunter2\n"
    assert not any(b"hunter2" in path.read_bytes()
                   for path in project.state.glob("sandboxes/work/data/*"))
    apply(project, *EVERYTHING)
    assert tree(project.project) == new


def test_settings_return_to_the_sandbox_without_the_hosts_token(repository):
    host(repository, "git remote add origin https://me:hunter2@example.invalid/r")
    guest(repository, "git config pull.rebase true")
    apply(repository)
    undo(repository)
    assert "rebase" not in host(repository, "cat .git/config")
    assert "hunter2" not in guest(repository, "git config pull.rebase; cat .git/config")
    apply(repository)
    assert host(repository, "git config pull.rebase; grep -c hunter2 .git/config") == "true\n1\n"


@pytest.mark.parametrize("script", [
    COMMIT.format("a"), f"git switch -qc topic/x; {COMMIT.format('c')}; git tag v1",
    "echo more >> a; git add a", "echo more >> a; git stash -q",
])
@pytest.mark.parametrize("meanwhile", ["touch a; git status", "git pack-refs --all"])
def test_refs_head_and_the_index(repository, script, meanwhile):
    old = host(repository, STATE)
    guest(repository, script)
    apply(repository)
    new = host(repository, STATE)
    host(repository, meanwhile)
    undo(repository)
    assert host(repository, STATE) == old and "+" in diff(repository)
    assert guest(repository, STATE) == new
    apply(repository)
    assert host(repository, STATE) == new


@pytest.mark.parametrize("name", UNUSUAL)
def test_each_format_of_repository(user_box, name):
    box = make_repository_in(user_box, name)
    old = host(box, STATE)
    guest(box, f"git switch -qc topic; {COMMIT.format('a')}")
    apply(box)
    new = host(box, f"touch a; {STATE}")
    undo(box)
    assert host(box, STATE) == old
    apply(box)
    assert host(box, STATE) == new


@pytest.mark.parametrize("options", [["--merge"], ["--branch", "topic"]], ids=["merge", "branch"])
def test_an_apply_that_merged_or_made_a_branch(repository, options):
    host(repository, "seq 9 > a; git commit -qam lines")
    guest(repository, "sed -i s/1/guest/ a; git commit -qam guest")
    host(repository, "sed -i s/9/host/ a; git commit -qam host")
    # A merge commit that is made again has another time, and so another id.
    look = (f"{{ {STATE}; }} | sed '/refs.heads.main/d';"
            "git log --all --format='%T %P %s' | sort; cat a b")
    old = host(repository, look)
    apply(repository, *options)
    new = host(repository, look)
    undo(repository)
    assert host(repository, look) == old != new and "+guest" in diff(repository)
    apply(repository, *options)
    assert host(repository, look) == new


def test_the_commits_outlast_the_hosts_gc(repository):
    guest(repository, COMMIT.format("a"))
    apply(repository)
    new = host(repository, STATE)
    undo(repository)
    host(repository, "git gc -q --prune=now")
    apply(repository)
    assert host(repository, STATE) == new


def test_commits_that_arrived_beside_the_hosts(repository):
    guest(repository, COMMIT.format("a"))
    host(repository, COMMIT.format("b"))
    old = host(repository, STATE)
    apply(repository)
    new = host(repository, STATE)
    undo(repository)
    assert host(repository, STATE) == old != new
    apply(repository)
    assert host(repository, STATE) == new


@pytest.mark.parametrize("edit, path", [
    ("git commit -q --allow-empty -m later", ".git/refs/heads/main"),
    ("echo mine >> b; git add b", ".git/index"), ("git switch -qc topic", ".git/HEAD"),
    ("git commit -qm staged", ".git/HEAD"),
])
def test_later_work_in_git_stops_it(repository, edit, path):
    guest(repository, "echo 1 >> a; git add a" if "staged" in edit else COMMIT.format("a"))
    apply(repository)
    host(repository, edit)
    assert f"conflict: {path}: " in refused(repository)


def test_a_repository_that_the_guest_made_goes_whole(project):
    old = tree(project.project)
    guest(project, "git init -q; git add -A; git -c user.name=a -c user.email=a@b commit -qm x")
    apply(project, *EVERYTHING)
    new = host(project, f"touch a; {STATE}")
    undo(project)
    assert tree(project.project) == old
    apply(project, *EVERYTHING)
    assert host(project, STATE) == new


def test_a_linked_worktree(repository):
    host(repository, "git worktree add -q ../linked")
    repository.project = repository.root / "linked"
    old = host(repository, STATE)
    guest(repository, COMMIT.format("a"))
    apply(repository)
    new = host(repository, STATE)
    undo(repository)
    assert host(repository, STATE) == old
    apply(repository)
    assert host(repository, STATE) == new


def test_old_and_large_entries_are_pruned_but_not_a_late_write(project):
    def apply_one(number):
        guest(project, f"echo {number} > a")
        apply(project)
        return sorted(project.state.glob("undo/*"))

    [first] = apply_one(1)
    with open(next(first.glob("old-*")), "a") as late:
        late.write("late\n")
    first.rename(first.with_name(f"{1:020}-0"))
    [second] = apply_one(2)
    assert saved(project) == {"a": "a\nlate\n"}
    assert apply_one(3)[0] == second
    second.rename(second.with_name(second.name.split("-")[0] + f"-{1 << 30}"))
    assert len(apply_one(4)) == 2 and len(undo(project, "--list").stdout.splitlines()) == 2


def test_apply_reports_as_json(repository):
    guest(repository, f"{COMMIT.format('a')}; echo guest > b")
    host(repository, "echo host > b")
    report = json.loads(repository.cordon("apply", "--json").stdout)
    assert not report["applied"]
    assert [(each["kind"], each["path"]) for each in report["obstacles"]] == [("conflict", "b")]
    report = json.loads(repository.cordon("apply", "--json", "--force", "--dry-run").stdout)
    assert not report["applied"] and report["dry_run"] and report["obstacles"] == []
    report = json.loads(repository.native(repository.binary, "apply", "--json", "--force").stdout)
    assert report["applied"] and [each["path"] for each in report["changes"]] == ["a", "b"]
    assert [each["name"] for each in report["refs"]] == ["refs/heads/main"]
    assert (Path(report["saved"]) / "b").read_text() == "host\n"
