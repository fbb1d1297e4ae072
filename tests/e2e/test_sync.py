"""`sync`, `revert` and `apply --merge`. Where Git has an answer, it is the model."""

import json

import pytest
from harness import one_line
from live import detached, inside, shell
from reviewing import (apply, copy_project, diff, guest, host, make_repository, names, stopped,
                       succeeded, tree)

LINES = "".join(f"line {number}\n" for number in range(1, 21))
EARLY = "sed -i 's/^line 2$/host/'"
LATE = "sed -i 's/^line 19$/guest/'"


@pytest.fixture
def project(user_box):
    user_box.write("f", LINES)
    user_box.write("dir/g", LINES.replace("line", "other"))
    user_box.write("bin", b"\0" + LINES.encode())
    (user_box.project / "link").symlink_to("f")
    return user_box


@pytest.fixture
def repository(project):
    make_repository(project)
    return project


def sync(box, *arguments, status=0):
    """Returns what it said. The project must stay as it is."""
    result = box.cordon("sync", "work", *arguments)
    assert result.returncode == status, result.stderr
    return result.stderr


def files(top):
    return {path: facts for path, facts in tree(top).items()
            if not path.startswith(".git") and not facts[0].startswith("d")}


MEETINGS = {
    "far apart": (f"{LATE} f", f"{EARLY} f"),
    "same line": ("sed -i 's/^line 2$/guest/' f", f"{EARLY} f"),
    "next line": ("sed -i 's/^line 3$/guest/' f", f"{EARLY} f"),
    "same edit and more": (f"{EARLY} f; {LATE} f", f"{EARLY} f"),
    "binary": ("echo guest >>bin", f"{EARLY} bin"),
    "binary and mode": ("chmod +x bin", f"{EARLY} bin"),
    "mode and content": (f"chmod +x f; {LATE} f", f"{EARLY} f"),
    "host's mode": (f"{LATE} f", f"chmod +x f; {EARLY} f"),
    "both add": ("echo guest >new", "echo host >new"),
    "both add the same": ("echo same >new", "echo same >new"),
    "guest deletes": ("rm f", f"{EARLY} f"),
    "host deletes": (f"{LATE} f", "rm f"),
    "both delete": ("rm f", "rm f"),
    "guest renames": ("mv f moved", f"{EARLY} f"),
    "guest renames and edits": (f"mv f dir/moved; {LATE} dir/moved", f"{EARLY} f"),
    "guest copies and deletes": ("cp f moved; rm f", f"{EARLY} f"),
    "host renames": (f"{LATE} f", "mv f moved"),
    "host renames and edits": (f"{LATE} f", f"mv f dir/moved; {EARLY} dir/moved"),
    "host renames the directory": ("echo guest >>dir/g", "mv dir folder"),
    "guest renames the directory": ("mv dir folder; echo guest >>folder/g", "sed -i 1d dir/g"),
    "guest only renames the directory": ("mv dir folder", "sed -i 1d dir/g"),
    "both rename alike": ("mv f moved; echo guest >>moved", f"mv f moved; {EARLY} moved"),
    "both rename": ("mv f one", "mv f two"),
    "rename and delete": ("mv f moved", "rm f"),
    "new file in a removed directory": ("rm -r dir", "echo host >dir/new"),
    "edit in a removed directory": ("rm -r dir", "echo host >>dir/g"),
    "both make a directory": ("mkdir d; echo 1 >d/guest", "mkdir d; echo 2 >d/host"),
    "file and directory": ("mkdir d; echo 1 >d/guest", "echo 2 >d"),
    "both relink": ("ln -sfn dir link", "ln -sfn bin link"),
    "link and edit": ("rm f; ln -s bin f", f"{EARLY} f"),
}


@pytest.mark.parametrize("command", ["sync", "apply"])
@pytest.mark.parametrize("meeting", MEETINGS)
def test_a_merge_gets_gits_answer(repository, meeting, command):
    in_guest, on_host = MEETINGS[meeting]
    model = copy_project(repository, "model")
    answer = host(repository, f"git switch -qc guest; {in_guest}; git add -A; git commit -qm guest;"
                              f"git switch -q main; {on_host}; git add -A; git commit -qm host;"
                              "git merge -q --no-edit guest >/dev/null 2>&1 && echo clean || true",
                  cwd=model)
    guest(repository, in_guest)
    host(repository, on_host)
    if not answer and command == "sync":
        before = diff(repository)
        assert "conflict: " in sync(repository, status=1)
        assert diff(repository) == before
    elif not answer:
        assert "--merge would not" in stopped(repository)
        assert "conflict: " in stopped(repository, "--merge")
    else:
        if command == "sync":
            sync(repository)
        apply(repository, *(["--merge"] if command == "apply" else []))
        assert files(repository.project) == files(model)
        assert diff(repository) == ""


@pytest.mark.parametrize("meeting", ["far apart", "guest renames and edits", "host renames",
                                     "host renames the directory"])
def test_it_needs_no_repository(project, meeting):
    in_guest, on_host = MEETINGS[meeting]
    guest(project, in_guest)
    host(project, on_host)
    assert "--merge would succeed" in stopped(project)
    apply(project, "--merge")
    assert host(project, "grep -rl guest .").count("\n") == 1


def test_a_file_that_was_always_there_is_not_taken_for_a_rename(project):
    host(project, "cp f twin; echo twin >>twin")
    make_repository(project)
    guest(project, f"{LATE} f")
    host(project, f"rm f; {EARLY} twin")
    assert "f: removed on the host" in stopped(project, "--merge")


def test_after_a_sync_the_guest_sees_both_and_diff_only_its_own(project):
    guest(project, f"{LATE} f")
    host(project, f"{EARLY} f")
    assert "1 file merged" in sync(project)
    assert guest(project, "grep -v line f") == "host\nguest\n"
    assert [line for line in diff(project).splitlines()[4:] if line[0] in "+-"] == [
        "-line 19", "+guest"]


def test_a_dry_run_of_a_merge_changes_neither_side(project):
    guest(project, f"{LATE} f")
    host(project, f"{EARLY} f")
    before = tree(project.state / "sandboxes/work")
    assert succeeded(project.cordon("apply", "work", "--merge", "-n")).stdout == "M\tf\n"
    assert tree(project.state / "sandboxes/work") == before


def test_an_overlap_in_what_is_left_out_does_not_stop_a_merge(project):
    guest(project, f"{LATE} f; echo guest >>dir/g")
    host(project, f"{EARLY} f; echo host >>dir/g")
    apply(project, "--merge", "--exclude", "dir")
    assert host(project, "grep -v line f") == "host\nguest\n"
    assert "dir/g: changed on the host" in stopped(project)


def test_markers_are_left_for_the_guest_and_never_applied(project):
    guest(project, "echo guest >>f")
    host(project, "echo host >>f")
    assert "to resolve: f" in sync(project, "--markers")
    assert guest(project, "tail -5 f") == "<<<<<<< sandbox\nguest\n=======\nhost\n>>>>>>> host\n"
    assert "f: it still has the conflict markers" in stopped(project)
    guest(project, "sed -i '/^[<=>]\\{7\\}/d' f")
    apply(project)
    assert host(project, "tail -2 f") == "guest\nhost\n"


def test_what_no_markers_can_show_stays_a_conflict(project):
    guest(project, f"echo guest >>bin; {LATE} f")
    host(project, f"echo host >>bin; {EARLY} f")
    result = json.loads(succeeded(project.cordon("sync", "work", "--markers", "--json")).stdout)
    assert (result["merged"], result["conflicts"]) == (["f"], ["bin: changed on the host"])
    assert "bin: changed on the host" in stopped(project)


def test_ignored_files_do_not_stop_a_sync(project):
    project.write(".gitignore", "*.o\n")
    guest(project, "echo guest >x.o")
    host(project, "echo host >x.o")
    sync(project)
    assert guest(project, "cat x.o") == "guest\n"


def test_a_denied_file_is_never_merged_into_the_sandbox(project):
    guest(project, f"{LATE} f")
    host(project, "sed -i 's/^line 2$/SECRET/' f")
    project.sh("true", options=("--name", "work", "--deny-read", "f"))
    sync(project, "--markers")
    assert not [path for path in (project.state / "sandboxes/work/data").iterdir()
                if b"SECRET" in path.read_bytes()]


def test_a_running_sandbox_is_synced_again_and_again(project):
    with detached(project, "--name", "work"), shell(project) as run:
        for number in range(1, 4):
            run(f"echo guest{number} >>f")
            host(project, f"sed -i '1i host{number}' f")
            sync(project)
            assert run("head -1 f; tail -1 f") == f"host{number}\nguest{number}\n"
        apply(project)
    assert host(project, "grep -vc line f") == "6\n"


def test_a_file_that_is_being_written_is_not_replaced(project):
    with detached(project, "--name", "work"), shell(project) as run:
        run("exec 3>>f; echo one >&3")
        host(project, f"{EARLY} f")
        assert "open for writing" in sync(project, status=1)
        run("echo two >&3; exec 3>&-")
        sync(project)
        assert run("grep -v line f") == "host\none\ntwo\n"


def test_a_watcher_hears_of_a_merged_file(project):
    watcher = ("python3 -uc \"import ctypes, os; c = ctypes.CDLL(None); fd = c.inotify_init();"
               "c.inotify_add_watch(fd, b'.', 0x100); print(); print(os.read(fd, 99)[16:17])\"")
    with detached(project, "--name", "work"), shell(project) as run:
        run(f"{LATE} f")
        host(project, f"{EARLY} f")
        run(f"exec 3< <({watcher}); read -r ready <&3")
        sync(project)
        assert run("cat <&3") == "b'f'\n"


COMMIT = "git add -A; git commit -qm"


def test_pulled_files_do_not_stay_the_guests_work(repository):
    guest(repository, f"{LATE} f; {COMMIT} guest")
    host(repository, f"echo pulled >pulled; {COMMIT} host")
    said = repository.run("git", "add", "-A", options=("--name", "work")).stderr
    assert said.count("the host has moved on") == 1 and "'cordon sync work'" in said
    assert "the host has moved on" in diff(repository)
    sync(repository)
    assert guest(repository, "git status --short; git log --no-merges --format=%s | sort") == (
        "first\nguest\nhost\n")
    assert names(repository) == ["M f"]
    assert "moved on" not in repository.run("true", options=("--name", "work")).stderr
    apply(repository)
    assert host(repository, "git status --short; git log --first-parent --format=%s -1 HEAD^") == (
        "host\n")


def test_exec_says_that_the_host_has_moved_on(repository):
    with detached(repository, "--name", "work"):
        inside(repository, f"{LATE} f; {COMMIT} guest")
        assert repository.cordon("exec", "work", "--", "true").stderr == ""
        host(repository, "git commit -qm host --allow-empty")
        assert "the host has moved on" in repository.cordon("exec", "work", "--", "true").stderr


def test_the_message_names_a_way_to_the_merged_history(repository):
    guest(repository, f"echo 1 >one; {COMMIT} one", name="first")
    guest(repository, f"{LATE} f; echo 2 >two; {COMMIT} two")
    apply(repository, name="first")
    assert "'cordon apply --merge work'" in apply(repository)
    apply(repository, "--merge")
    assert host(repository, "git status --short; git log --no-merges --format=%s | sort") == (
        "first\none\ntwo\n")
    assert diff(repository, "--all") == ""


def test_what_each_side_has_staged_stays_staged(repository):
    host(repository, "echo 0 >zero; git add zero")
    guest(repository, f"echo 1 >one; git commit -qm one one 2>/dev/null || git add one;"
                      f"git commit -qm one one; {LATE} f; git add f; echo loose >loose")
    host(repository, f"git reset -q zero; {EARLY} f; git commit -qm host f;"
                     "echo 2 >two; git add two")
    sync(repository)
    expected = "M  f\nA  two\n?? loose\n?? zero\n"
    assert guest(repository, "git status --short") == expected
    apply(repository)
    assert host(repository, "git status --short") == expected


def test_a_branch_of_the_guests_gets_the_hosts_commits(repository):
    guest(repository, f"git switch -qc feature; {LATE} f; {COMMIT} guest")
    host(repository, f"{EARLY} f; {COMMIT} host")
    apply(repository, "--merge")
    look = "git status -sb; git log -1 --format=%s main; git grep -hv line HEAD f"
    assert host(repository, look) == "## feature\nhost\nhost\nguest\n"


def test_commits_on_a_history_that_the_host_rewrote_are_rebased(repository):
    host(repository, f"echo oops >oops; {COMMIT} oops")
    guest(repository, f"{LATE} f; {COMMIT} guest")
    host(repository, "git rm -q oops; git commit -q --amend --allow-empty -m mended")
    apply(repository, "--merge")
    assert host(repository, "git status --short; git log --format=%s") == "guest\nmended\nfirst\n"


def test_the_sandbox_goes_with_the_host_to_another_branch(repository):
    guest(repository, f"{LATE} f; {COMMIT} guest")
    host(repository, f"git switch -qc other; echo 1 >one; {COMMIT} other")
    assert "its commits stay on refs/heads/main" in sync(repository)
    assert guest(repository, "git status -sb; git log -1 --format=%s main") == (
        "## other\nguest\n")
    host(repository, "git switch -q main")
    assert "has moved and left" in sync(repository, status=1)
    assert "refs/cordon/work" in apply(repository)
    host(repository, "git merge -q refs/cordon/work")
    assert host(repository, "git status -s; grep -v line f") == "guest\n"


def test_a_plain_apply_keeps_committed_files_off_another_branch(repository):
    guest(repository, f"echo 1 >new; {COMMIT} guest; echo 2 >uncommitted")
    host(repository, f"git switch -qc other; {EARLY} f; {COMMIT} other")
    said = stopped(repository)
    assert "conflict: new: the sandbox has committed it" in said and "uncommitted" not in said
    assert "--merge would succeed" in said
    apply(repository, "--merge")
    assert host(repository, "git status -s; git show main:new") == "?? uncommitted\n1\n"


def test_a_branch_made_to_take_the_work_gets_its_files(repository):
    guest(repository, f"echo 1 >new; {COMMIT} guest")
    host(repository, "git switch -qc review")
    apply(repository)
    assert host(repository, "cat new") == "1\n"


@pytest.mark.parametrize("start", ["true", "git switch -qc feature"])
def test_commits_stay_off_the_branch_that_the_host_has_switched_to(repository, start):
    guest(repository, f"{start}; {LATE} f; {COMMIT} guest; echo more >>f")
    host(repository, f"git switch -qc other; {EARLY} f; {COMMIT} other")
    assert "further edits to f" in stopped(repository, "--merge")
    guest(repository, f"{COMMIT} more; echo 1 >loose")
    apply(repository, "--merge")
    assert host(repository, "git status -sb; git log --format=%s; grep -v line f") == (
        "## other\n?? loose\nother\nfirst\nhost\n")
    assert "more" in host(repository, "git log --branches --format=%s")


def test_an_abandoned_merge_costs_the_host_nothing(repository):
    guest(repository, f"echo guest >>f; {COMMIT} guest")
    host(repository, f"echo host >>f; echo host >>dir/g; echo 1 >one; {COMMIT} host;"
                     f"{EARLY} f; echo 2 >two; git add two")
    sync(repository, "--markers")
    guest(repository, "git status; git merge --abort")
    assert "abandoned the merge" in stopped(repository)
    assert "overlap in f" in stopped(repository, "--merge")
    sync(repository, "--markers")
    guest(repository, "sed -i '/^[<=>]/d' f; git add f; git commit -q --no-edit")
    apply(repository)
    assert host(repository, "git status -s; cat one two; grep -hv 'line\\|other' f dir/g") == (
        "1\n2\nhost\nguest\nhost\nhost\n")


def test_a_file_stays_as_a_running_git_has_put_it_back(repository):
    guest(repository, f"{LATE} f")
    host(repository, f"{EARLY} f")
    assert guest(repository, "git rebase -q --autostash HEAD >&2; grep -v line f") == "guest\n"


@pytest.mark.parametrize("make, remove", [
    ("echo $who >new", "rm new"), ("echo $who >new", "mv new /tmp"),
    ("echo $who >new", "mv new other; rm other"), ("mkdir new; echo $who >new/a", "rm -r new")])
def test_a_name_that_both_sides_made_is_free_once_the_guest_removes_it(project, make, remove):
    with detached(project, "--name", "work"):
        inside(project, f"who=guest; {make}")
        host(project, f"who=host; {make}")
        assert "new" not in inside(project, f"{remove}; test ! -e new; ls").split()
        assert names(project) == []
        inside(project, "mkdir new; rmdir new; test ! -e new")
        sync(project)
        assert inside(project, "grep -rh . new") == "host\n"


def test_the_hosts_next_version_of_such_a_name_shows(project):
    with detached(project, "--name", "work"):
        inside(project, "echo guest >new")
        host(project, "echo host >new")
        inside(project, "rm new")
        host(project, "rm new; echo later >new")
        assert inside(project, "cat ne*") == "later\n"


def test_a_failed_merge_puts_back_a_file_that_the_host_has_made_too(repository):
    host(repository, f"git switch -qc side; echo side >new; {COMMIT} side; git switch -q main")
    guest(repository, f"{LATE} f; {COMMIT} guest; echo guest | tee new >own; git add new own")
    host(repository, "echo host >new")
    assert guest(repository, "git merge side >&2 || cat new own") == "guest\nguest\n"


@pytest.mark.parametrize("command", [sync, apply])
def test_unstaging_what_the_host_then_commits_undoes_nothing(repository, command):
    host(repository, f"{EARLY} f; echo 1 >new; git add -A; git rm -q bin")
    guest(repository, "git reset -q; echo 1 >own; git add own")
    host(repository, "git commit -qm host")
    command(repository)
    assert guest(repository, "git status -s") == "A  own\n"


def test_the_guest_can_rebase_after_a_sync(repository):
    guest(repository, f"git switch -qc feature; {LATE} f; {COMMIT} guest")
    host(repository, f"{EARLY} f; {COMMIT} host")
    sync(repository)
    assert guest(repository, "git rebase -q main; git log --format=%s") == "guest\nhost\nfirst\n"


def test_overlapping_commits_become_a_merge_for_the_guest_to_finish(repository):
    guest(repository, f"echo guest >>f; {COMMIT} guest")
    host(repository, f"echo host >>f; echo 1 >one; {COMMIT} host")
    assert "overlap in f" in sync(repository, status=1)
    assert "overlap in f" in stopped(repository, "--merge")
    sync(repository, "--markers")
    assert guest(repository, "git status --short") == "UU f\nA  one\n"
    guest(repository, "sed -i '/^[<=>]\\{7\\}/d' f; git commit -qa --no-edit")
    apply(repository)
    assert host(repository, "git status --short; git rev-list --count HEAD; tail -2 f") == (
        "4\nguest\nhost\n")


@pytest.mark.parametrize("side", [guest, host])
def test_a_merge_that_is_under_way_stops_it(repository, side):
    host(repository, "git branch side; git commit -qm main --allow-empty; git switch -q side;"
                     "git commit -qm side --allow-empty; git switch -q main")
    guest(repository, "git commit -qm guest --allow-empty")
    host(repository, "git commit -qm host --allow-empty")
    side(repository, "git merge -q --no-commit side 2>/dev/null")
    assert "in the middle of something" in sync(repository, status=1)


def test_the_guest_sees_the_hosts_later_objects(repository):
    many = "for i in $(seq 200); do echo $0 $i >$0$i; done; git add -A"
    guest(repository, f"bash -c '{many}' g; git reset -q; git clean -qf; git gc -q --no-prune")
    sync(repository)
    host(repository, f"bash -c '{many}' h; git commit -qm host")
    assert guest(repository, "git fsck --no-dangling; git status --short; git log --format=%s") == (
        "host\nfirst\n")


def test_a_snapshot_with_no_change_ends_with_the_run(repository):
    guest(repository, "git add -A; git commit -qm nothing || true")
    host(repository, "git commit -qm host --allow-empty")
    assert guest(repository, "git log -1 --format=%s") == "host\n"


@pytest.mark.parametrize("size", [10, 20 << 20])
def test_bases_that_a_run_left_out_are_added_at_its_end(project, size):
    host(project, f"mkdir many; cd many; seq 1100 | xargs touch; head -c {size} /dev/urandom >big")
    guest(project, "rm many/[0-9]* many/big")
    host(project, "touch many/*")
    apply(project)
    assert host(project, "ls many") == ""


@pytest.mark.parametrize("script, path", [
    ("echo guest >>f", "f"), ("rm f", "f"), ("echo 1 >new", "new"), ("rm -r dir", "dir"),
    ("rm -r dir", "dir/g"), ("rm -r dir; echo 1 >dir", "dir"), ("chmod 700 dir", "dir"),
    ("mkdir -p new/a; echo 1 >new/a/b", "new"), ("mv dir moved; rm f; ln -sfn dir link", "."),
])
@pytest.mark.parametrize("is_running", [False, True])
def test_revert_shows_the_hosts_files_again(project, script, path, is_running):
    look = "find . -printf '%p %M\\n' | sort; cat f dir/g"
    with detached(project, "--name", "work"):
        inside(project, script)
        if not is_running:
            succeeded(project.cordon("stop", "work"))
        succeeded(project.cordon("revert", "work", path))
        assert (inside if is_running else guest)(project, look) == host(project, look)
    assert diff(project) == ""


def test_revert_leaves_the_rest_with_its_bases(project):
    guest(project, f"{LATE} f; echo guest >>dir/g; echo 1 >new")
    result = succeeded(project.cordon("revert", "work", "g", "../new", "--json",
                                      cwd=project.project / "dir"))
    assert json.loads(result.stdout)["reverted"] == ["dir/g", "new"]
    host(project, f"{EARLY} f")
    apply(project, "--merge")
    assert host(project, "grep -v line f; ls") == "host\nguest\nbin\ndir\nf\nlink\n"


def test_revert_refuses_what_it_cannot_mean(repository):
    guest(repository, f"{LATE} f; {COMMIT} guest")
    before = diff(repository)
    for words, said in (((), "name the paths"), (("f", "typo"), "no change at 'typo'"),
                        ((".git/index",), "revert all of '.git'")):
        assert said in one_line(repository.cordon("revert", "work", *words), 125)
    assert diff(repository) == before
    succeeded(repository.cordon("revert", "work", ".git"))
    assert guest(repository, "git status --short; git log --format=%s") == " M f\nfirst\n"


def test_a_denied_file_is_not_read_as_a_ref(repository):
    token = "5ec2e7" * 6 + "0123"
    repository.write("token", f"{token}\n")
    repository.sh("git branch side; mv token .git/refs/heads/side",
                  options=("--name", "work", "--deny-read", "token"))
    repository.cordon("sync", "work")
    assert token not in guest(repository, "cat .git/refs/heads/* .git/packed-refs 2>&1 || true")


@pytest.mark.parametrize("command", [("sync",), ("apply", "--merge"), ("apply", "--branch", "b")])
def test_a_tree_that_stands_for_endless_files_is_not_expanded(repository, command):
    guest(repository, """blob=$(git rev-parse HEAD:f)
        tree=$(printf "100644 blob $blob\\t%s\\n" {1..100} | git mktree)
        for level in {1..8}; do
            tree=$(printf "040000 tree $tree\\t%s\\n" {1..100} | git mktree)
        done
        git update-ref HEAD $(git commit-tree -p HEAD -m endless $tree)""")
    host(repository, f"{EARLY} f; {COMMIT} host")
    assert repository.cordon(command[0], "work", *command[1:]).returncode in (1, 125)


@pytest.mark.parametrize("script", [
    "mkdir .git/refs/tags/own; mv .git/refs/tags tags",
    "rm -r dir; mkdir -p dir/own; mv .git/refs/tags dir",
    "rm -r dir; mkdir -p dir/own; mv .git/refs/tags dir; rm -r dir/tags",
])
def test_a_directory_can_leave_a_snapshot(repository, script):
    look = "find . -path ./.git/objects -prune -o -printf '%p %M\\n' | sort"
    host(repository, "git tag first")
    with detached(repository, "--name", "work"):
        before = inside(repository, f"{LATE} f; {COMMIT} guest; {script}; {look}")
        succeeded(repository.cordon("revert", "work", "f"))
        assert inside(repository, look) == before
    assert guest(repository, look) == before


@pytest.mark.parametrize("then", ["true", "git gc -q"])
def test_a_directory_of_objects_hides_none_of_the_hosts(repository, then):
    many = "for i in $(seq 200); do echo $0 $i >$0$i; done; git add -A; git commit -qm many"
    guest(repository, f"sh -c '{many}' guest; {then}")
    host(repository, f"sh -c '{many}' host")
    guest(repository, "git fsck --no-dangling; git gc -q; git fsck --no-dangling")


@pytest.mark.parametrize(("script", "path"), [
    ("mv f new", "new"), ("mv f new", "f"), ("mv f new; echo more >>new", "new"),
    ("mv dir new", "new"), ("mv dir new", "dir"), ("mv dir new", "new/g"),
    ("mkdir new; mv f new", "f"), ("mkdir dir/empty; mv dir new", "new"),
])
def test_reverting_one_name_of_a_rename_reverts_both(project, script, path):
    listing = "find . | sort; cat f dir/g"
    guest(project, script)
    succeeded(project.cordon("revert", "work", path))
    assert names(project) == []
    assert guest(project, listing) == host(project, listing)


def test_a_rename_that_an_apply_merged_is_followed_without_git(project):
    project.write("alike", LINES)
    guest(project, "mv f renamed", "other")
    guest(project, f"{LATE} f")
    host(project, f"{EARLY} f; sed -i '$a saved' alike")
    apply(project, "--merge", name="other")
    apply(project, "--merge")
    assert host(project, "grep -e host -e guest renamed") == "host\nguest\n"
    assert host(project, "grep -lr guest") == "renamed\n"


def test_a_similar_file_that_an_apply_added_is_no_rename_of_one_that_the_host_removed(project):
    guest(project, "sed 1d f >alike", "other")
    guest(project, f"{LATE} f")
    apply(project, name="other")
    host(project, "rm f")
    assert "conflict: f:" in stopped(project, "--merge")


def test_both_sides_switching_to_an_older_branch_takes_nothing_back(repository):
    host(repository, f"git branch old; echo 1 >one; {COMMIT} second")
    guest(repository, "git switch -q old")
    host(repository, f"git switch -q old; git merge -q main; echo 2 >two; {COMMIT} third")
    apply(repository, "--merge")
    assert host(repository, "git log --format=%s; git ls-files one two") == (
        "third\nsecond\nfirst\none\ntwo\n")


@pytest.mark.parametrize(("guests", "hosts", "advice"), [
    ("echo guest >>f", "echo host >>f", {"--markers", "revert"}),
    ("echo guest >>f", "rm f", {"revert"}),
    ("echo guest >>bin", "echo host >>bin", {"revert"}),
    (f"echo guest >>f; {COMMIT} work", f"echo host >>f; {COMMIT} work", {"--markers", "--branch"}),
], ids=["overlap", "removal", "binary", "commits"])
def test_advice_names_only_what_would_help(repository, guests, hosts, advice):
    guest(repository, guests)
    host(repository, hosts)
    for said in (stopped(repository), stopped(repository, "--merge"), sync(repository, status=1)):
        assert {word for word in ("--markers", "revert", "--branch") if word in said} == advice


def test_apply_says_to_resolve_markers_and_then_to_finish_the_merge(repository):
    guest(repository, f"echo guest >>f; {COMMIT} work")
    host(repository, f"echo host >>f; {COMMIT} work")
    sync(repository, "--markers")
    said = stopped(repository)
    assert "edit each in the sandbox" in said and "--markers" not in said and "--force" not in said
    guest(repository, "echo both >f; git add f")
    assert "middle of a merge" in stopped(repository)
    guest(repository, f"{COMMIT} merged")
    apply(repository)


def test_apply_says_to_finish_a_rebase(repository):
    guest(repository, f"""git branch topic; echo 1 >>f; {COMMIT} work; git switch -q topic
        echo 2 >>f; {COMMIT} work; ! git rebase main >/dev/null 2>&1""")
    said = stopped(repository).splitlines()
    assert len(said) == 2 and "middle of a rebase" in said[0] and "finish or abort" in said[1]


def test_a_merge_that_keeps_what_the_host_has_staged_saves_nothing(repository):
    guest(repository, f"{LATE} f; {COMMIT} work")
    host(repository, f"{EARLY} f; {COMMIT} work; echo staged >>dir/g; git add dir/g")
    assert "saved" not in apply(repository, "--merge")
    assert host(repository, "git status -s") == "M  dir/g\n"


def test_the_files_outlast_a_history_that_the_host_has_pruned(repository):
    host(repository, f"{EARLY} f; {COMMIT} work")
    guest(repository, f"{LATE} f; {COMMIT} work")
    host(repository, "git commit -q --amend -m other; git reflog expire --expire=now --all;"
                     "git gc -q --prune=now")
    for said in (stopped(repository), stopped(repository, "--merge"), sync(repository, status=1),
                 repository.cordon("apply", "work", "--branch", "new").stderr):
        assert "has pruned" in said and "'cordon apply work --merge --exclude .git'" in said
        assert "--markers" not in said
    apply(repository, "--merge", "--exclude", ".git")
    succeeded(repository.cordon("revert", "work", ".git"))
    look = "git fsck --no-dangling; git status -s; grep -c guest f"
    assert guest(repository, look) == host(repository, look) == " M f\n1\n"


@pytest.mark.parametrize("store", ["objects", "unusual"])
def test_objects_that_guests_may_not_read_are_not_merged_for_them(repository, store):
    host(repository, f"git clone -qs . ../clone; git switch -qc side; {EARLY} f; {COMMIT} x")
    hidden = host(repository, "git rev-parse side").strip()
    host(repository, f"mkdir ../lender; mv .git/objects ../lender/{store};"
                     f"realpath ../lender/{store} >../clone/.git/objects/info/alternates")
    repository.project = repository.root / "clone"
    guest(repository, f"echo {hidden} >.git/refs/heads/main")
    host(repository, "git -c user.name=A -c user.email=a@a.invalid commit -qm y --allow-empty")
    assert "merged" not in sync(repository)
    assert guest(repository, "cat .git/refs/heads/main") == f"{hidden}\n"
