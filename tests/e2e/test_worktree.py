"""Linked git worktrees, whose repository lies outside the target."""

import pytest

from harness import one_line, snapshot

WORK = ["--name", "work"]


def on_host(box, script, cwd=None):
    result = box.native("bash", "-ec", script, cwd=cwd)
    assert result.returncode == 0, result.stderr
    return result.stdout


def make_worktree(box, place="project"):
    """Makes the project a worktree of the repository in `main`, and returns that directory."""
    box.env.update({f"GIT_{who}_{what}": "a" for who in ("AUTHOR", "COMMITTER")
                    for what in ("NAME", "EMAIL")})
    on_host(box, f"""
        git init -q -b main main; cd main; echo 1 >file; git add file; git commit -qm first
        echo private >untracked; git worktree add -q -b side ../{place}""", cwd=box.root)
    box.project = box.root / place
    return box.root / "main"


def commit_inside(box):
    box.sh("echo 2 >file; git -c user.name=a -c user.email=a commit -qam second", options=WORK)


@pytest.mark.parametrize("place", ["project", "main/.git/inside", "main/nested"])
def test_a_commit_reaches_the_repository_with_apply(box, place):
    main = make_worktree(box, place)
    before = snapshot(main)
    commit_inside(box)
    assert box.sh(f"git log --format=%s; test ! -e {main}/untracked", options=WORK).split() == [
        "second", "first"]
    assert snapshot(main) == before
    on_host(box, f"{box.binary} apply")
    assert on_host(box, "git status --short; git fsck --no-progress; cat file") == "2\n"
    assert on_host(box, "git log --format=%s side; cat file", cwd=main) == "second\nfirst\n1\n"


def test_a_change_to_the_repository_alone_is_kept_and_hooks_are_risky(user_box):
    main = make_worktree(user_box)
    hook = main / ".git/hooks/post-commit"
    assert "1 risky" in one_line(user_box.run("touch", hook), 0)
    assert user_box.cordon("apply").returncode == 1 and not hook.exists()
    assert "Read-only" in user_box.run("touch", hook, options=["--read-only"]).stderr


@pytest.mark.parametrize("forgery", [
    "echo gitdir: $main/.git >.git",
    "echo gitdir: $main/.git/worktrees/other >.git",
    "ln -s ../other/.git .git",
    "mkdir -p worktrees/x; cd worktrees/x; echo $main/.git >commondir; echo ../../.git >gitdir;"
    " echo gitdir: $PWD >../../.git",
    "ln -s $main/.git/{HEAD,objects,refs} .; mkdir -p worktrees/x; echo gitdir: worktrees/x >.git;"
    " echo ../.. >worktrees/x/commondir; echo $PWD/.git >worktrees/x/gitdir",
    "mkfifo .git",
])
def test_a_forged_git_file_grants_nothing(user_box, forgery):
    project = user_box.project
    main = make_worktree(user_box, "other")
    user_box.project = project
    on_host(user_box, f"main={main}; {forgery}")
    assert user_box.native(user_box.binary, "run", "ls", user_box.root).stdout == "home\nproject\n"


def test_a_repository_that_no_longer_points_back_is_not_written_to(user_box):
    main = make_worktree(user_box)
    commit_inside(user_box)
    (main / ".git/worktrees/project/gitdir").write_text("/elsewhere/.git\n")
    before = snapshot(main)
    assert "no longer a worktree" in one_line(user_box.cordon("apply"), 125)
    assert "repository is not the one" in one_line(user_box.run("true", options=WORK), 125)
    assert snapshot(main) == before
