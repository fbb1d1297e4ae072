"""Targets whose repository lies elsewhere: linked worktrees, submodules and the like."""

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
    "mkdir ../{objects,refs}; cp $main/.git/HEAD ..; git config -f ../config core.worktree $PWD;"
    " echo gitdir: .. >.git",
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


SOURCE = """git init -qb main source; cd source; echo 1 >file; git add file; git commit -qm first
            echo private >untracked; cd ..; rmdir project; """
SUBMODULE = SOURCE + """git init -q super; cd super; echo private >untracked
    git -c protocol.file.allow=always submodule -q add ../source 'a #sub'; """
SEPARATE = SOURCE + "git clone -q --separate-git-dir store source project; "
LINKED = SOURCE + "git clone -q source project; mv project/.git store; ln -s ../store project/.git;"


def arrange(box, script, project="project"):
    box.env.update({f"GIT_{who}_{what}": "a" for who in ("AUTHOR", "COMMITTER")
                    for what in ("NAME", "EMAIL")})
    on_host(box, script, cwd=box.root)
    box.project = box.root / project


def assert_commit_arrives(box, options=()):
    script = "echo 2 >file; git -c user.name=a -c user.email=a commit -qam second"
    result = box.run("sh", "-ec", script, options=[*WORK, *options])
    assert "kept in sandbox" in one_line(result, 0) and "outside" not in result.stderr
    patch = box.cordon("diff").stdout
    assert "#     second" in patch and "as shown above: file" in patch
    on_host(box, f"{box.binary} apply")
    assert on_host(box, "git status --short -uno; git fsck --no-progress; git log --format=%s") == (
        "second\nfirst\n")


@pytest.mark.parametrize("script, project", [
    (SUBMODULE, "super/a #sub"),
    (SUBMODULE + "git -C 'a #sub' sparse-checkout set", "super/a #sub"),
    (LINKED + "git -C project config core.worktree $PWD/project", "project"),
    (SOURCE + "git clone -q source project; cd project; mv .git .store; ln -s .store .git",
     "project"),
], ids=["submodule", "sparse", "link", "inside"])
def test_a_repository_that_names_the_target_needs_no_option(user_box, script, project):
    arrange(user_box, script, project)
    assert user_box.run("cat", "../untracked", "../.git/HEAD").stdout == ""
    assert_commit_arrives(user_box)


@pytest.mark.parametrize("script, wanted", [
    (SEPARATE, ["store"]),
    (LINKED, ["store"]),
    (SOURCE + "git clone -q --shared source project", ["source/.git/objects"]),
    (SOURCE + "git clone -qs source middle; git clone -qs --separate-git-dir store middle project",
     ["store", "middle/.git/objects", "source/.git/objects"]),
], ids=["separate", "link", "shared", "chain"])
def test_any_other_repository_takes_the_option_that_a_line_names(user_box, script, wanted):
    arrange(user_box, script)
    options = [word for path in wanted for word in ("--allow-read", str(user_box.root / path))]
    result = user_box.run("sh", "-c", "touch ~/x; git log", options=WORK)
    assert result.returncode != 0 and f"with {' '.join(options)}\n" in result.stderr
    assert_commit_arrives(user_box, options)


def test_the_option_is_asked_for_again_and_a_wider_one_makes_no_repository_writable(user_box):
    arrange(user_box, SEPARATE)
    store = user_box.root / "store"
    user_box.sh("git branch other", options=[*WORK, "--allow-read", store])
    assert f"continue it with --allow-read {store}," in one_line(
        user_box.run("true", options=WORK), 125)

    on_host(user_box, "mkdir ../all; mv ../store ../all; echo gitdir: ../all/store >.git")
    before = snapshot(user_box.root / "all")
    wide = user_box.run("git", "branch", "other", options=["--name=w", "--allow-read=../all"])
    assert f"--allow-read {user_box.root}/all/store\n" in wide.stderr
    on_host(user_box, f"{user_box.binary} apply w")
    assert snapshot(user_box.root / "all") == before


def test_no_line_recommends_a_directory_that_is_no_repository(user_box):
    user_box.write("../home/.ssh/key")
    user_box.write(".git/objects/info/alternates", f"{user_box.home}/.ssh\n")
    assert user_box.run("true").stderr == ""


def test_another_submodules_repository_is_not_shown(user_box):
    arrange(user_box, SUBMODULE + """mkdir ../project
        ln -s "$PWD/.git/modules/a #sub" ../project/.git""")
    assert user_box.sh("ls ..; test ! -e .git/HEAD") == "home\nproject\n"


def test_a_repository_elsewhere_keeps_its_credentials(user_box):
    arrange(user_box, SEPARATE + """cd project; git remote add up https://me:hunter2@example.invalid
        git update-ref -m 'pull https://me:hunter2@example.invalid' HEAD \
            $(git commit-tree -m first HEAD:)""")
    options = ["--allow-read", user_box.root / "store"]
    seen = user_box.sh("cat ../store/logs/HEAD ../store/config", options=options)
    assert seen.count("example.invalid") == 2 and "hunter2" not in seen
    assert_commit_arrives(user_box, options)
