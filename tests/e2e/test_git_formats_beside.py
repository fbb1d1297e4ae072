"""`sync`, `apply --merge` and `apply --branch` in every format of repository."""

import pytest

from git_formats import FORMATS, UNUSUAL, formats, inside, make_repository_in, outside, subjects
from reviewing import apply, diff, guest, host, succeeded


@pytest.fixture
def project(request, user_box):
    return make_repository_in(user_box, request.param)


def sync(box):
    return succeeded(box.cordon("sync", "work")).stderr


def undo(box):
    succeeded(box.native(box.binary, "undo"))


def files(box, ref="HEAD"):
    return host(box, f"git ls-tree -r --name-only {ref}").split()


@formats(*UNUSUAL)
def test_the_hosts_commit_between_two_runs_is_merged(project):
    outside(project, "seq 9 >a; git commit -qam lines")
    inside(project, "sed -i 1s/.*/guest/ a; git commit -qam one")
    outside(project, "sed -i 9s/.*/host/ a; git add a; mkdir -p out; commit host out/new;"
                     "git sparse-checkout reapply 2>&1 || true; git gc -q")
    inside(project, "commit two; echo staged >>b; git add b")
    apply(project, "--merge")
    assert {"one", "two", "host"} <= set(subjects(project)) and "out/new" in files(project)
    assert host(project, "git show HEAD:a | sed -n '1p;9p'") == "guest\nhost\n"
    assert host(project, "git status --porcelain") == "M  b\n"
    undo(project)
    assert subjects(project) == ["host", "lines", "first"]
    assert host(project, "git status --porcelain") == ""


@formats("plain", *UNUSUAL)
def test_sync_keeps_the_guests_refs_logs_and_index(project):
    kept = ("git stash list --format=%H; git show-ref -d v1 side;"
            "git reflog --format=%gs | grep lost")
    seen = inside(project, f"""commit lost; git reset -q --hard HEAD^; git branch side
        for n in 1 2 3; do echo $n >>a; git stash -q; done; git stash drop -q stash@{{1}}
        commit one; git tag -am v1 v1; echo staged >>b; git add b; {kept}""")
    outside(project, "commit host; git branch theirs; git gc -q")
    sync(project)
    assert inside(project, f"git fsck --no-dangling; {kept}; git status -s") == seen + "M  b\n"
    assert {"one", "host"} <= set(inside(project, "git log --format=%s").split())
    assert "risky" not in diff(project)
    apply(project)
    assert host(project, f"{kept}; git status -s") == seen + "M  b\n"
    assert subjects(project, "theirs") == ["host", "first"]


@formats("plain", "reftable")
def test_sync_keeps_the_stashes_of_both(project):
    inside(project, "for n in one two; do echo $n >>a; git stash -qm $n; done")
    outside(project, "echo host >>b; git stash -qm host")
    sync(project)
    assert inside(project, "git stash list").split()[3::4] == ["two", "one", "host"]


@formats(*UNUSUAL)
def test_overlapping_commits_become_a_merge_to_finish(project):
    inside(project, "commit guest a")
    outside(project, "commit host a")
    assert project.cordon("sync", "work").returncode == 1
    project.cordon("sync", "work", "--markers")
    assert inside(project, "git status -s; echo both >a; git commit -qam merged") == "UU a\n"
    apply(project)
    assert subjects(project)[0] == "merged" and host(project, "git status -s; cat a") == "both\n"


@formats(*UNUSUAL)
def test_a_branch_gets_commits_and_what_is_not_committed(project):
    outside(project, "git switch -qc side; mkdir -p out; commit theirs out/new; git switch -q main")
    inside(project, "git merge -q side; commit one; echo more >>in/c; rm b")
    apply(project, "--branch", "agent")
    assert subjects(project, "agent^") == ["one", "theirs", "first"]
    assert files(project, "agent") == ["a", "in/c", "one", "out/d", "out/deep/e", "out/new"]
    assert host(project, "git show agent:in/c; git status -sb") == "in/c\nmore\n## main\n"
    undo(project)
    assert host(project, "git branch --list agent") == ""


@formats("sparse")
def test_commits_outside_a_sparse_checkout_are_merged_and_stay_outside(project):
    outside(project, """git sparse-checkout disable; seq 9 >out/d; git commit -qam lines
        for n in 1 9; do git switch -qc line$n main; sed -i ${n}s/.*/edited/ out/d
            git commit -qam $n; done
        git switch -q line1; git rm -q out/deep/e; git commit -qm gone
        git switch -q main; git sparse-checkout set --sparse-index in""")
    inside(project, "git merge -q line1")
    outside(project, "git merge -q line9")
    apply(project, "--merge")
    assert host(project, "git status -s; git ls-files -t out; git grep -c edited HEAD") == (
        "S out/d\nHEAD:out/d:2\n")


@formats("plain", "sha256", "split", "all at once")
def test_a_merge_in_a_linked_worktree(project):
    host(project, "git worktree add -q ../linked")
    main, project.project = project.project, project.root / "linked"
    inside(project, "commit one")
    outside(project, "commit host")
    outside(project, "commit elsewhere", cwd=main)
    inside(project, "commit two")
    apply(project, "--merge")
    assert {"one", "two", "host"} <= set(subjects(project))
    assert subjects(project, cwd=main) == ["elsewhere", "first"]
    assert host(project, f"git status -s; git -C {main} status -s") == ""


@pytest.mark.parametrize("name", ["plain", "all at once"])
def test_a_merge_in_a_submodule(user_box, name):
    project = make_repository_in(user_box, name)
    host(project, f"""git init -q {FORMATS[name][0]} ../library
        git -C ../library commit -qm library --allow-empty
        git submodule -q add ../library sub; git commit -qm sub""")
    inside(project, "cd sub; commit one")
    outside(project, "cd sub; commit host")
    apply(project, "--merge")
    assert {"one", "host"} <= set(subjects(project, cwd=project.project / "sub"))
    assert host(project, "git -C sub status -s") == ""


STASH = "stash() { for n; do echo $n >>a; git stash -qm $n; done; };"
# Git finds an entry by its number in another way than it lists them.
STASHES = """git fsck --no-dangling; for n in $(git stash list --format=%gd); do
    git show $n:a 2>&1 | sed 1d; done"""


@formats("plain", "sha256", "reftable")
@pytest.mark.parametrize("syncs", [False, True], ids=["apply", "sync"])
def test_every_stash_arrives_on_top_of_the_hosts(project, syncs):
    outside(project, STASH + "stash popped gone old")
    inside(project, STASH + "git stash drop -q stash@{2}; stash one two")
    outside(project, STASH + "git stash drop -q stash@{1}; stash late")
    if syncs:
        sync(project)
        assert inside(project, STASHES).split() == ["two", "one", "late", "old"]
    for _ in range(2):
        shown = diff(project)
        assert "# +one" in shown and "# +two" in shown and "late" not in shown
        assert "refs/cordon" not in apply(project)
        assert outside(project, STASHES).split() == ["two", "one", "late", "old", "popped"]
        undo(project)
        assert outside(project, STASHES).split() == ["late", "old", "popped"]
        assert inside(project, STASHES).split()[:2] == ["two", "one"]


@formats("plain", "reftable")
def test_undo_stops_at_a_changed_list_of_stashes(project):
    inside(project, STASH + "stash one two")
    apply(project)
    outside(project, "git stash drop -q stash@{1}")
    assert project.cordon("undo").returncode == 1


@formats("plain", "reftable")
def test_undo_leaves_a_snapshot_that_the_apply_had_kept(project):
    inside(project, STASH + "commit guest; stash one")
    outside(project, "commit host")
    assert "refs/cordon/work" in apply(project)
    undo(project)
    outside(project, "git gc -q")
    apply(project, "--merge")
    assert {"guest", "host"} <= set(subjects(project))
    assert outside(project, STASHES).split() == ["one"]


@formats("plain", "sha256", "reftable", "split")
@pytest.mark.parametrize("start", ["true", "git switch -qc topic"], ids=["main", "topic"])
def test_undoing_a_merge_gives_the_sandbox_its_own_commits_back(project, start):
    outside(project, "seq 9 >a; git commit -qam lines")
    guest(project, "sed -i 1s/.*/other/ a; echo 1 >new; git add .; git commit -qm other", "other")
    own = inside(project, f"""{start}; sed -i 9s/.*/own/ a; git commit -qam own
        echo staged >>b; git add b; git rev-parse HEAD main""")
    apply(project, name="other")
    apply(project, "--merge")
    undo(project)
    assert inside(project, "git rev-parse HEAD main; git diff --cached --name-only") == own + "b\n"
    undo(project)
    apply(project, "--branch", "taken", "--exclude", "b")
    assert outside(project, "git rev-parse taken").split() == own.split()[:1]
    apply(project, "--merge")
    assert subjects(project) == ["own", "lines", "first"]
    assert outside(project, "git status -s; head -1 a") == "M  b\n1\n"
    assert outside(project, "git rev-parse HEAD main") == own


@formats("plain", "reftable")
def test_undo_keeps_the_merge_of_a_sync(project):
    inside(project, "commit own")
    outside(project, "commit host")
    sync(project)
    merged = inside(project, "git rev-parse HEAD")
    apply(project, "--merge")
    undo(project)
    assert inside(project, "git rev-parse HEAD; git status -s") == merged


@formats("plain", "sha256")
@pytest.mark.parametrize("amends", [False, True], ids=["plain merge", "edited merge"])
def test_a_rebase_passes_over_merges_with_the_hosts_old_commits(project, amends):
    inside(project, "commit one")
    outside(project, "commit dropped")
    sync(project)
    amend = "echo 1 >edit; git add edit; git commit -q --amend -m edit;"
    inside(project, amend * amends + "commit two")
    outside(project, "git reset -q --hard HEAD^; commit host")
    apply(project, "--merge")
    assert subjects(project) == ["two", *["edit"] * amends, "one", "host", "first"]
    assert "dropped" not in files(project) and ("edit" in files(project)) == amends
    assert outside(project, "git status -s") == ""


@formats("plain", "sha256")
@pytest.mark.parametrize("make", [
    "truncate -s 65M big",
    "echo 'big filter=up' >.gitattributes; echo text >big",
], ids=["large", "filtered"])
def test_a_branch_takes_a_file_that_only_git_can_store_once_it_has(project, make):
    outside(project, "git config filter.up.clean 'tr a-z A-Z'")
    own = inside(project, f"{make}; git add .; git commit -qm big; git rev-parse HEAD")
    apply(project, "--branch", "taken", "--allow-risky", ".gitattributes")
    assert outside(project, "git rev-parse taken") == own
    inside(project, "printf x | dd of=big conv=notrunc status=none")
    assert "cannot be committed: big" in project.cordon("apply", "work", "--branch", "again").stderr
