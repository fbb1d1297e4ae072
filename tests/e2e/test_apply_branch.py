"""`apply --branch`."""

import pytest
from harness import one_line
from live import detached, inside
from reviewing import apply, diff, guest, host, make_repository, stopped, succeeded

LINES = "".join(f"{number}\n" for number in range(1, 21))
CHECKOUT = "git symbolic-ref HEAD; git rev-parse HEAD; git ls-files -s; git status --short; cat f"


@pytest.fixture
def project(user_box):
    user_box.write("f", LINES)
    user_box.write("g", "g\n")
    user_box.write(".gitignore", "*.o\n")
    make_repository(user_box)
    return user_box


def log(box):
    return host(box, "git log --format=%s --name-status main..agent").split()


def test_commits_arrive_and_the_rest_as_one_more(project):
    guest(project, "echo 1 >one; git add one; git commit -qm one;"
                   "echo x >>f; rm g; ln -s f link; echo 1 >x.o; mkdir d; install /dev/null d/run")
    host(project, "echo 2 >two; git add two")
    before = host(project, CHECKOUT), diff(project, "--name-status")
    assert "made the branch agent" in apply(project, "--branch", "agent")
    assert (host(project, CHECKOUT), diff(project, "--name-status")) == before
    assert log(project) == [*"Uncommitted changes of sandbox work".split(), "A", "d/run", "M", "f",
                            "D", "g", "A", "link", "one", "A", "one"]
    assert host(project, "git fsck --strict; git ls-tree -r agent d link | cut -c1-6") == (
        "100755\n120000\n")


def test_no_empty_commit_is_added(project):
    guest(project, "echo x >>f; git commit -qam x")
    apply(project, "--branch", "agent")
    assert log(project) == ["x", "M", "f"]


def test_a_file_that_was_put_back_after_its_commit(project):
    guest(project, "echo x >>f; touch new; git add -A; git commit -qm x;"
                   "git checkout -q HEAD~ -- f; rm new")
    apply(project, "--branch", "agent")
    assert host(project, "git diff main agent") == ""


def test_the_hosts_uncommitted_edits_stay_out(project):
    host(project, "sed -i s/^2$/unfinished/ f; echo private >g")
    guest(project, "echo guest >>f")
    apply(project, "--branch", "agent")
    assert host(project, "git show agent:f agent:g") == LINES + "guest\ng\n"


def test_an_overlap_is_left_for_git_to_merge(project):
    guest(project, "echo guest >>f")
    host(project, "echo host >>f; git commit -qam host")
    apply(project, "--branch", "agent")
    assert "CONFLICT" in host(project, "git merge agent || true")


def test_a_running_sandbox_goes_on_as_it_was(project):
    with detached(project, "--name", "work"):
        seen = inside(project, f"echo x >>f; git commit -qam x; echo y >>f; {CHECKOUT}")
        apply(project, "--branch", "agent")
        assert inside(project, CHECKOUT) == seen
        inside(project, "git commit -qam y")
        apply(project, "--branch", "later")
    assert host(project, "git diff agent later") == ""


def test_a_risky_file_stops_it(project):
    guest(project, "mkdir .vscode; echo {} >.vscode/tasks.json")
    assert "risky: .vscode/tasks.json" in stopped(project, "--branch", "agent")
    apply(project, "--branch", "agent", "--allow-risky", ".vscode")


@pytest.mark.parametrize("script, words", [
    ("echo '*.big filter=lfs' >.gitattributes; echo 1 >x.big", "x.big: Git stores it through"),
    ("git init -q inner; echo 1 >inner/x", "inner/x: it lies in another repository"),
    ("mv .env shown", "shown: the sandbox was not allowed to read it"),
])
def test_what_cannot_be_committed_stops_it(project, script, words):
    project.write(".env", "KEY=secret\n")
    guest(project, script)
    assert words in stopped(project, "--branch", "agent")


@pytest.mark.parametrize("name, words", [("main", "exists"), ("main/x", "in its way"),
                                         ("a..b", "cannot be the name"), ("", "empty value")])
def test_a_name_that_is_not_free(project, name, words):
    guest(project, "echo x >>f")
    assert words in one_line(project.cordon("apply", "work", "--branch", name), 125)


def test_it_needs_a_repository(user_box):
    guest(user_box, "echo x >f")
    assert "top of a Git working tree" in one_line(
        user_box.cordon("apply", "work", "--branch", "agent"), 125)


def test_a_dry_run_makes_nothing(project):
    guest(project, "echo x >>f")
    assert "would make the branch" in succeeded(
        project.cordon("apply", "work", "--branch", "agent", "-n")).stderr


def test_a_withheld_file_is_not_committed_under_an_ignored_name(project):
    project.write(".env", "KEY=hunter2\n")
    project.write(".git/info/exclude", ".env\n")
    guest(project, "echo 1 >x.o; git add -f x.o; git commit -qm x; mv .env x.o")
    assert "cannot be committed: x.o" in stopped(project, "--branch", "agent")
    assert "hunter2" not in host(project, "git cat-file --batch-all-objects --batch | tr -cd a-z2")
