"""An agent's own files stay in the sandbox, and stop no apply."""

import json
import re
import shlex

import pytest

from harness import sandboxes
from reviewing import apply, changes, diff, guest, host, make_repository, stopped, succeeded

OWN = [".git/opencode", ".git/info/exclude", ".claude/settings.local.json",
       ".claude/scheduled_tasks.lock", "src/.claude/checkpoints/1/a", ".opencode/package.json",
       ".opencode/node_modules/plugin/index.js"]


def write(*paths):
    return "".join(f"mkdir -p $(dirname {path}); echo own >>{path};" for path in paths)


@pytest.fixture
def project(user_box):
    user_box.write("a", "a\n")
    make_repository(user_box)
    return user_box


def test_bookkeeping_stays_behind_with_a_count(project):
    result = project.run("sh", "-ec", write(*OWN) + ": >.codex; echo new >a; git commit -qam two")
    assert "8 of an agent's own" in result.stderr and "risky" not in result.stderr
    listing = json.loads(project.cordon("diff", "--json").stdout)
    assert [each["path"] for each in listing["changes"]] == ["a"]
    assert sum(each["count"] for each in listing["folded"] if each["kind"] == "bookkeeping") == 8
    said = succeeded(project.native(project.binary, "apply", "--include-ignored")).stderr
    assert "left out: 8 files of an agent's own bookkeeping" in said and sandboxes(project)
    assert host(project, "git log --format=%s; ls -A; grep -rlx own . || :") == (
        "two\nfirst\n.git\na\n")


def test_it_arrives_only_when_it_is_named_or_was_shown(project):
    guest(project, write(".claude/settings.json", ".claude/settings.local.json", ".git/opencode"))
    assert "risky: .claude/settings.json: " in stopped(project)
    apply(project, "--allow-risky", ".claude", "--allow-risky", "*.json")
    assert host(project, "ls .claude") == "settings.json\n"
    assert changes(project, "--include-ignored")[".claude/settings.local.json"]["risky"]
    assert "risky: .claude/settings.local" in stopped(project, ".claude/settings.local.json")
    apply(project, "--allow-risky", ".claude/settings.local.json")
    apply(project, "--allow-risky", ".git", "--include-ignored")
    assert host(project, "cat .claude/settings.local.json .git/opencode") == "own\nown\n"


@pytest.mark.parametrize("setup, script", [
    (write(".claude/settings.local.json") + "git add -A", write(".claude/settings.local.json")),
    ("true", write(".claude/settings.local.json") + "git add -A; git commit -qm own"),
    ("true", "mkdir .claude; mv a .claude/settings.local.json"),
    ("true", write(".claude/worktrees/no-worktree/run.sh")),
    ("true", write(".opencode/plugin/x.js")),
    ("true", "echo x >.codex"),
], ids=["tracked", "committed", "moved", "no worktree", "plugin", "not empty"])
def test_what_is_not_bookkeeping_still_stops_an_apply(project, setup, script):
    host(project, setup)
    guest(project, script)
    assert "risky: ." in stopped(project)


@pytest.mark.parametrize("place, how, ref", [
    (".claude/worktrees/one", "-b worktree-one", "worktree-one"),
    (".gemini/worktrees/one", "--detach", "refs/cordon/work")])
def test_a_worktrees_commits_arrive_and_its_other_work_waits(project, place, how, ref):
    guest(project, f"""git worktree add -q {how} {place}; echo main >a; cd {place}
                       echo 1 >b; git add b; git commit -qm side; echo unfinished >>b""")
    assert "#     side\n" in diff(project) and "risky:" not in diff(project)
    said = apply(project)
    assert host(project, f"git show {ref}:b; cat a; ls -A; git worktree list | wc -l") == (
        "1\nmain\n.git\na\n1\n")
    assert guest(project, f"cd {place}; git status --short") == " M b\n"
    command = shlex.split(re.search(r"take it with '(.*)'", said)[1])
    succeeded(project.native(project.binary, *command[1:]))
    assert host(project, f"cd {place}; git status --short; cat b") == " M b\n1\nunfinished\n"


def test_a_worktree_in_the_home_keeps_its_sandbox(project):
    project.sh("""git worktree add -q --detach ~/.codex/worktrees/one; cd ~/.codex/worktrees/one
                  git commit -qm side --allow-empty; echo unfinished >b""")
    name = sandboxes(project)[0].name
    apply(project, name=name)
    assert host(project, f"git log -1 --format=%s refs/cordon/{name}") == "side\n"
    assert guest(project, "cat ~/.codex/worktrees/one/b", name=name) == "unfinished\n"


def test_harmless_files_in_the_git_directory_arrive_or_are_dropped(project):
    guest(project, write(".git/description", ".git/hooks/pre-push.sample", ".git/gitk.cache",
                         ".git/rr-cache/0123/postimage"))
    assert "left out" not in apply(project)
    assert host(project, "grep -rlx own .git; test ! -e .git/rr-cache") == ".git/description\n"
