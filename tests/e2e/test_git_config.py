"""Harmless changes to a repository's configuration are merged into the host's, key by key."""

import pytest

from harness import walk
from reviewing import apply, diff, guest, host, make_repository, names, stopped

SECRET = "hunter2hunter2"
SWITCH = "git switch -qc feat origin/main; echo new >a; git commit -qam two;"


@pytest.fixture
def project(user_box):
    user_box.write("a", "a\n")
    make_repository(user_box)
    host(user_box, """git branch old; git remote add origin https://example.invalid/a.git
                      git remote add public https://example.invalid/b.git
                      git update-ref refs/remotes/origin/main main; chmod 600 .git/config""")
    return user_box


def settings(box):
    return host(box, "git config --local --list").splitlines()


@pytest.mark.parametrize("with_secret", [False, True])
@pytest.mark.parametrize("meanwhile", ["true", "git config alias.s status; git config gc.auto 0"])
def test_a_new_branchs_upstream_arrives_and_the_hosts_settings_survive(project, with_secret,
                                                                       meanwhile):
    if with_secret:
        host(project, f"""git remote set-url origin https://me:{SECRET}@example.invalid/a.git
                          git config http.extraheader 'Authorization: Bearer {SECRET}'""")
    guest(project, SWITCH)
    host(project, meanwhile)
    config = project.project / ".git/config"
    before = config.read_text()
    patch = diff(project)
    assert "branch.feat.remote becomes 'origin'" in patch
    assert names(project) == ["M a"]
    assert not any(word in patch for word in (SECRET, "risky", "conflict"))
    apply(project)
    assert config.read_text() == (
        before + '[branch "feat"]\n\tremote = origin\n\tmerge = refs/heads/main\n')
    assert config.stat().st_mode & 0o777 == 0o600
    assert host(project, "git status -sb") == "## feat...origin/main [ahead 1]\n"
    assert names(project) == [] and SECRET not in guest(project, "cat .git/config")
    assert not any(SECRET.encode() in path.read_bytes()
                   for path in walk(project.state / "sandboxes") if path.is_file())


def test_each_key_is_merged_by_itself(project):
    host(project, """git config pull.rebase true; git config gc.auto 5; git config color.ui auto
                     git branch -qu origin/main old""")
    guest(project, """git config pull.rebase merges; git config gc.auto 0; git branch -qD old
                      git config --unset color.ui; git config user.name Agent""")
    host(project, "git config gc.auto 7")
    expected = {*settings(project), "pull.rebase=merges"} - {"pull.rebase=true", "color.ui=auto"}
    said = apply(project)
    assert {*settings(project)} == expected
    assert all(f"{key} stays as the host has it" in said
               for key in ("gc.auto", "user.name", "branch.old.remote"))


def test_a_name_arrives_only_where_the_operator_has_none(project):
    host(project, "git config --remove-section user; git config --global user.name Operator")
    guest(project, "git config user.name Agent")
    assert "left out: 1 file" in apply(project)
    assert guest(project, "git config user.name; git config user.email a@example.invalid") == (
        "Agent\n")
    apply(project)
    assert host(project, "git config user.name; git config user.email") == (
        "Operator\na@example.invalid\n")


def test_values_and_layouts_mean_what_they_mean_to_git(project):
    with open(project.project / ".git/config", "a", newline="") as config:
        config.write('# a comment\r\n[PULL] Rebase\r\n[alias]\n\tx = "a \\\n b" ; why\n[gc]auto=3')
    read = """git config 'branch.a"b.c.description'; git config pull.rebase; git config alias.x
              git config gc.auto"""
    seen = guest(project, r"""git config pull.rebase false; git config gc.auto 0
        git config 'branch.a"b.c.description' $' "one" # \\ \n[core]\n\tpager = x ';""" + read)
    apply(project)
    assert host(project, read) == seen and "core.pager=x" not in settings(project)
    assert "# a comment\r\n".encode() in (project.project / ".git/config").read_bytes()


@pytest.mark.parametrize("script, key", [
    ("git config core.pager evil", "core.pager"),
    ("git config include.path /dev/zero", "include.path"),
    ("git remote set-url origin https://example.invalid/other", "remote.origin.url"),
    ("git config branch.new.remote https://example.invalid/other", "branch.new.remote"),
    ("git config branch.feat.pushRemote public", "branch.feat.pushremote"),
    ("git config branch.old.remote public", "branch.old.remote"),
    ("git config branch.old.merge refs/heads/main", "branch.old.merge"),
    ("git config commit.gpgSign true", "commit.gpgsign"),
    ("git config user.name $'\\e[8m'", "user.name"),
    ("git config core.autocrlf junk", "core.autocrlf"),
    ("git config --unset core.bare", "core.bare"),
    ("printf '[gc] auto = 1 # \\\\\\n[core] pager = evil\\n' >>.git/config", "core.pager"),
])
def test_what_can_run_code_or_redirect_still_stops_an_apply(project, script, key):
    guest(project, SWITCH + script)
    assert f"risky: .git/config: Git may act on it: it changes {key}\n" in stopped(project)
    before = settings(project)
    apply(project, "--exclude", ".git/config")
    assert settings(project) == before and host(project, "git log -1 --format=%s") == "two\n"


def test_an_allowed_file_brings_the_guests_name_too(project):
    guest(project, SWITCH + "git config user.name Agent")
    apply(project, "--allow-risky", ".git/config")
    assert {"user.name=Agent", "branch.feat.remote=origin"} <= {*settings(project)}


def test_undo_restores_the_file_and_shows_no_guest_its_credentials(project):
    host(project, f"git remote set-url origin https://me:{SECRET}@example.invalid/a.git")
    before = settings(project)
    guest(project, SWITCH)
    apply(project)
    host(project, f"{project.binary} undo")
    assert settings(project) == before
    assert SECRET not in guest(project, "git log -1; cat .git/config") + diff(project, "--all")
    apply(project)
    assert {*before, "branch.feat.remote=origin"} <= {*settings(project)}


def test_sync_and_a_merge_keep_both_sides_settings_and_the_secret(project):
    host(project, f"git remote set-url origin https://me:{SECRET}@example.invalid/a.git")
    guest(project, SWITCH)
    host(project, "git config alias.s status; echo 1 >b; git add b; git commit -qm host")
    before = settings(project)
    host(project, f"{project.binary} sync")
    assert SECRET not in guest(project, "cat .git/config")
    apply(project, "--merge")
    assert settings(project) == [*before, "branch.feat.remote=origin",
                                 "branch.feat.merge=refs/heads/main"]
