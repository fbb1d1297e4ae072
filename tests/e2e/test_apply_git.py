"""`cordon apply` and the project's repository."""

import pytest

from reviewing import apply, guest, host, make_repository, saved, stopped

COMMIT = "echo {0} > {0}; git add {0}; git commit -qm {0}"


@pytest.fixture
def project(user_box):
    user_box.write("a", "old\n")
    make_repository(user_box)
    return user_box


def subjects(box, ref="HEAD"):
    return host(box, f"git fsck --strict --no-dangling; git log --format=%s {ref}").split()


@pytest.mark.parametrize("tidy", ["true", "git gc -q", "git pack-refs --all"])
def test_commits_arrive_intact(project, tidy):
    state = "git rev-parse HEAD v1 side; git status --porcelain; git reflog --format=%gs"
    seen = guest(project, f"{COMMIT.format('one')}; git tag -am v1 v1; git branch side;"
                          f"{COMMIT.format('two')}; echo staged > a; git add a; {tidy}; {state}")
    apply(project)
    assert host(project, state) == seen
    assert subjects(project) == ["two", "one", "first"]


def test_a_new_branch_is_checked_out(project):
    guest(project, f"git switch -qc fix; {COMMIT.format('one')}")
    apply(project)
    assert host(project, "git status -sb") == "## fix\n"
    assert subjects(project, "main") == ["first"]


def test_a_new_repository_arrives_once_its_configuration_is_allowed(user_box):
    guest(user_box, "git init -q --template=; git config user.name T; git config user.email t@t;"
                    + COMMIT.format("one"))
    assert "risky: .git/config" in stopped(user_box)
    apply(user_box, "--allow-risky", ".git/config")
    assert subjects(user_box) == ["one"]


def test_a_status_on_the_host_is_no_conflict(project):
    guest(project, COMMIT.format("one"))
    index = project.project / ".git/index"
    before = index.stat().st_ino
    host(project, "touch -d 2001-01-01 a; git status")
    assert index.stat().st_ino != before
    apply(project)
    assert subjects(project) == ["one", "first"]
    assert host(project, "git status --porcelain") == "" and saved(project) == {}


@pytest.mark.parametrize("options", [[], ["--force"]])
def test_where_both_committed_the_guests_commits_get_a_ref(project, options):
    guest(project, COMMIT.format("guest"))
    host(project, COMMIT.format("host"))
    assert "arrive as refs/cordon/work" in apply(project, *options)
    assert subjects(project) == ["host", "first"]
    assert subjects(project, "refs/cordon/work") == ["guest", "first"]


@pytest.mark.parametrize("script", [
    "git reset -q --soft HEAD^", "git commit -q --amend -m other", "git tag -f v1 HEAD^",
    "git switch -qd; git branch -qD main", "rm -r .git/objects/??", "rm -r .git/refs/*",
    "git stash drop -q", "git update-ref refs/cordon/old HEAD^",
])
def test_no_option_rewinds_the_host(project, script):
    host(project, f"{COMMIT.format('host')}; git tag v1; git update-ref refs/cordon/old HEAD;"
                  "echo 1 > a; git stash -q")
    refs = "git rev-parse main v1 refs/cordon/old stash; git stash list"
    before = host(project, refs)
    guest(project, script)
    apply(project, "--force", "--allow-risky", "*")
    assert host(project, refs) == before
    assert subjects(project, "main") == ["host", "first"]


def test_a_forged_object_is_refused(project):
    guest(project, """
        real=$(echo real | git hash-object -w --stdin); lie=$(echo lie | git hash-object --stdin)
        mkdir -p .git/objects/${lie::2}
        mv .git/objects/${real::2}/${real:2} .git/objects/${lie::2}/${lie:2}""")
    assert "not the Git object that its name says" in stopped(project, "--force")


def test_a_ref_without_its_objects_is_refused(project):
    guest(project, f"{COMMIT.format('one')}; id=$(git rev-parse HEAD:one);"
                   "rm -f .git/objects/${id::2}/${id:2}")
    assert "object that is missing" in stopped(project, "--force")
    apply(project, "--exclude", ".git")
    assert subjects(project) == ["first"] and (project.project / "one").exists()


def test_a_risky_path_cannot_hide_in_a_commit(project):
    guest(project, f"{COMMIT.format('.envrc')}; git update-index --skip-worktree .envrc; rm .envrc")
    said = stopped(project)
    assert "risky: .envrc: " in said and "risky: .git/index: " in said
    apply(project, "--allow-risky", ".envrc", "--allow-risky", ".git/index")


@pytest.mark.parametrize("ref, short", [("refs/v1", "v1"), ("refs/tags/main", "main")])
def test_a_new_ref_shadows_no_old_one(project, ref, short):
    host(project, "git tag v1")
    guest(project, f"git update-ref {ref} $(git commit-tree -m guest HEAD^{{tree}})")
    apply(project)
    assert subjects(project, short) == ["first"]


def test_an_id_of_another_hash_is_refused(project):
    guest(project, f"echo {'a' * 64} > .git/refs/heads/odd")
    assert "object that is missing" in stopped(project)


def test_what_the_host_had_staged_is_saved(project):
    host(project, "echo staged > a; git add a; echo later > a")
    guest(project, "git reset -q; touch new")
    assert "saved the host's version of 1 file" in apply(project)
