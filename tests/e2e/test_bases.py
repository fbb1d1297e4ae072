"""Each change knows what it was made from, and content decides what is a conflict."""

import re

import pytest
from harness import WAIT, read_line
from live import detached, inside, shell
from reviewing import apply, changes, diff, guest, host, make_repository, names, stopped

LINES = "".join(f"{number}\n" for number in range(1, 21))


@pytest.fixture
def project(user_box):
    user_box.write("f", LINES)
    user_box.write("dir/g", "g\n")
    (user_box.project / "link").symlink_to("f")
    return user_box


NO_CHANGES = [
    "flock -s f true",
    ": <>f",
    "touch f",
    "chmod 600 f; chmod 644 f",
    "mv f g; mv g f",
    "cp f /tmp/f; echo x >>f; cp /tmp/f f",
    "cp f /tmp/f; rm f; cp /tmp/f f",
    "sed -i s/none/none/ f",
]


@pytest.mark.parametrize("script", NO_CHANGES)
def test_a_copy_that_equals_its_base_follows_the_host_in_the_next_run(project, script):
    guest(project, script)
    host(project, "echo host >f")
    assert diff(project) == ""
    assert guest(project, "cat f") == "host\n"


@pytest.mark.parametrize("script", NO_CHANGES)
def test_it_follows_the_host_while_the_sandbox_runs(project, script):
    with detached(project, "--name", "work"), shell(project) as run:
        assert run(script) == ""
        host(project, "echo host >f")
        assert run("cat f") == "host\n"
        assert run(": <>f") == ""
        host(project, "rm f")
        assert run("ls") == "dir\nlink\n"


def test_it_follows_the_host_with_no_journal(project):
    with project.start("run", "--name", "work", "--rm", "--", "sh", "-c", WAIT) as run:
        read_line(run.stdout)
        inside(project, ": <>f; touch dir/g")
        host(project, "echo host >f; echo host >dir/g")
        assert inside(project, "cat f dir/g") == "host\nhost\n"
        run.communicate("end\n")


def test_a_copy_keeps_its_times_while_the_host_stands_still(project):
    guest(project, "touch -d @1000000000 f")
    assert guest(project, "stat -c %Y f") == "1000000000\n"


def test_a_copy_that_is_open_stays_and_loses_no_write(project):
    with detached(project, "--name", "work"), shell(project) as run:
        run("exec 3>>f")
        host(project, "echo host >>f")
        assert run("tail -1 f; echo guest >&3; tail -1 f") == "20\nguest\n"
    assert "f: changed on the host" in stopped(project)


@pytest.mark.parametrize("change", ["echo guest >>f", "echo guest >f", "sed -i 1d f", "rm f",
                                    "ln -sfn dir link"])
@pytest.mark.parametrize("on_host", ["touch f; touch -h link",
                                     "cp -a f link /tmp/$$.d/; rm f link; cp -d /tmp/$$.d/* ."])
def test_the_same_content_on_the_host_is_no_conflict(project, change, on_host):
    guest(project, change)
    seen = guest(project, "cat f link/g 2>&1 || true")
    host(project, on_host.replace("/tmp/$$.d", "~"))
    apply(project)
    assert host(project, "cat f link/g 2>&1 || true") == seen


def test_diff_shows_only_the_guests_work(project):
    guest(project, "echo guest >>f")
    host(project, "sed -i s/^2$/host/ f")
    patch = diff(project)
    assert [line for line in patch.splitlines() if line[0] in "+-"] == [
        "--- a/f", "+++ b/f", "+guest"]
    assert "# conflict: f: changed on the host" in patch


def test_a_file_that_the_host_removed_is_shown_as_modified(project):
    guest(project, "echo guest >>f")
    host(project, "rm f")
    assert names(project) == ["M f"]
    assert changes(project)["f"]["conflict"] == "removed on the host"


@pytest.mark.parametrize("write", [
    "echo guest >>f",
    "sed -i s/^20$/guest/ f",
    "python3 -c \"t = open('f').read(); open('f', 'w').write(t + 'guest')\"",
])
def test_a_write_to_the_version_that_the_host_has_now_is_no_conflict(project, write):
    with detached(project, "--name", "work"):
        inside(project, "cat f")
        host(project, "sed -i s/^2$/host/ f")
        inside(project, write)
    apply(project)
    assert {"host", "guest"} <= set(host(project, "cat f").split())


@pytest.mark.parametrize("write", [
    "cp /tmp/f f", "mv /tmp/f f", "rm f", "mv f f~; cp /tmp/f f", "echo more >>f; cp /tmp/f f",
    "cat f; cp /tmp/f f",
])
def test_a_file_written_from_an_older_version_is_a_conflict(project, write):
    with detached(project, "--name", "work"):
        inside(project, "cp f /tmp/f; echo guest >>/tmp/f")
        host(project, "sed -i s/^2$/host/ f")
        inside(project, write)
    assert "f: changed on the host" in stopped(project)


def test_a_read_in_an_earlier_run_does_not_count(project):
    guest(project, "cat f")
    host(project, "echo host >>f")
    guest(project, "echo guest >f")
    apply(project)


def test_one_sides_mode_and_the_others_content_both_arrive(project):
    guest(project, "chmod +x f; echo guest >>dir/g")
    host(project, "echo host >f; chmod 600 dir/g")
    apply(project)
    assert host(project, "stat -c %a f dir/g; cat f dir/g") == "755\n600\nhost\ng\nguest\n"


def test_a_lost_base_is_a_conflict(project):
    project.env["CORDON_TEST_FREEZE"] = None
    guest(project, "echo guest >>f")
    data = project.state / "sandboxes/work/data"
    next(path for path in data.iterdir() if path.read_text() == LINES).write_text("")
    host(project, "touch f")
    assert "was not kept" in stopped(project)


def test_a_commit_holds_only_what_the_guest_staged(project):
    make_repository(project)
    guest(project, "echo x >>f; git add f")
    host(project, "echo new >new; git add new; git commit -qm host")
    assert guest(project, "git commit -qm guest; git show --name-status --format=") == "M\tf\n"
    assert names(project) == ["M f"]
    apply(project)
    assert host(project, "git show --name-status --format= refs/cordon/work; cat new") == (
        "M\tf\nnew\n")


@pytest.mark.parametrize("on_host", [
    "git commit -qm host --allow-empty; git pack-refs --all",
    "git switch -qc other; git commit -qm host --allow-empty",
    "git commit -qm host --allow-empty --amend",
    "git branch -m main renamed",
    "git switch -qc side; git commit -qm side --allow-empty; git switch -q main;"
    "git merge -q --no-ff --no-commit side",
    "touch .git/index.lock",
])
@pytest.mark.parametrize("packed", [False, True])
def test_the_guest_sees_head_refs_and_index_from_one_moment(project, on_host, packed):
    look = "git symbolic-ref HEAD; git show-ref; git status --short; ls .git"
    make_repository(project)
    if packed:
        host(project, "git pack-refs --all")
    with detached(project, "--name", "work"):
        before = inside(project, f"echo x >>f; git add f; {look}")
        host(project, on_host)
        assert inside(project, look) == before
    assert guest(project, look) == before


@pytest.mark.parametrize("refresh", ["git status", "git diff", "git update-index --refresh"])
def test_an_index_that_was_only_refreshed_follows_the_host(project, refresh):
    make_repository(project)
    with detached(project, "--name", "work"):
        inside(project, f"touch -d @1000000000 f; {refresh}; ! cmp -s .git/index /dev/null")
        assert diff(project, "--all") == ""
        host(project, "echo new >new; git add new; git commit -qm host")
        assert inside(project, "git status --short; git log -1 --format=%s") == "host\n"


def test_a_file_named_status_is_really_staged(project):
    make_repository(project)
    guest(project, "echo 1 >status; git add status")
    apply(project)
    assert host(project, "git status --short") == "A  status\n"


def test_what_both_sides_staged_is_staged_after_apply(project):
    make_repository(project)
    guest(project, "echo x >>f; git add f")
    host(project, "echo 1 >one; git add one; git commit -qm one; echo 2 >two; git add two")
    apply(project)
    assert host(project, "git status --short") == "M  f\nA  two\n"


@pytest.mark.parametrize("staging, commit, named", [
    ("echo 1 >one; git add one", "git commit -qm guest", "one"),
    ("git rm -q dir/g; git mv link moved", "git commit -qm guest", "moved and 2 more"),
    ("echo 1 >one; git add one", "git commit -qm guest f", None),
    ("echo 1 >one; git add one", "true", None),
    ("true", "git commit -qm guest", None),
])
def test_a_commit_that_takes_the_hosts_staged_changes_along_is_named(project, staging, commit,
                                                                     named):
    make_repository(project)
    host(project, staging)
    guest(project, f"echo x >>f; git add f; {commit}")
    for text in (diff(project), apply(project)):
        said = re.findall("also hold what you had staged: (.*)", text)
        assert said == ([named] if named else [])


def test_a_ref_that_the_guest_left_alone_is_no_change(project):
    make_repository(project)
    host(project, "git commit -qm second --allow-empty; git branch old; git tag v1")
    guest(project, "git branch mine; git pack-refs --all")
    host(project, "git reset -q --hard HEAD~; git branch -qD old; git tag -d v1")
    apply(project)
    assert host(project, "git for-each-ref --format='%(refname) %(subject)'") == (
        "refs/heads/main first\nrefs/heads/mine second\n")


def test_commits_that_the_host_dropped_do_not_come_back(project):
    make_repository(project)
    host(project, "git commit -qm dropped --allow-empty")
    guest(project, "git commit -qm guest --allow-empty")
    host(project, "git reset -q --hard HEAD~")
    assert "refs/cordon/work" in apply(project)
    assert host(project, "git log --format=%s") == "first\n"


def test_a_branch_never_moves_under_the_hosts_index(project):
    make_repository(project)
    host(project, "git branch dev")
    guest(project, "git switch -q dev; echo 1 >one; git add one; git commit -qm one;"
                   "git switch -q main")
    host(project, "git switch -q dev")
    assert "refs/cordon/work" in apply(project)
    assert host(project, "git status --short; git log --format=%s") == "first\n"


def test_bases_take_at_most_half_of_the_disk(project):
    for number in range(24):
        project.write(f"many/{number}", bytes([number + 1]) * (1 << 20))
    free = project.sh("rm -r many; df --output=avail -BK . | tr -cd 0-9",
                      options=("--name", "work", "--disk", "8M"))
    assert 4096 <= int(free) <= 5120


def test_a_snapshot_counts_against_the_disk(project):
    make_repository(project)
    project.write(".git/rebase-apply/patch", b"x" * (2 << 20))
    result = project.run("git", "branch", "side", options=("--disk", "1M"))
    assert "No space left" in result.stderr


def test_a_linked_file_that_followed_the_host_is_there_in_the_next_run(user_box):
    user_box.write("f", "one\n")
    host(user_box, "ln f ../outside")
    guest(user_box, "touch f")
    host(user_box, "echo two >>f")
    assert guest(user_box, "cat f") == guest(user_box, "cat f") == "one\ntwo\n"


def test_git_does_not_take_the_guests_edit_for_the_hosts_of_that_size_and_second(project):
    """Both have one inode. Equal mtimes, with the ctime ignored, stand for that one second."""
    make_repository(project)
    host(project, "git config core.trustctime false")
    guest(project, "echo guest >f")
    edited = guest(project, "stat -c %y f").strip()
    host(project, f"echo hosts >f; touch -d '{edited}' f; git add f; touch -d tomorrow .git/index")
    assert guest(project, "git diff --name-only; git add f; git show :f") == "f\nguest\n"
