"""Named sandboxes, the closing line, `ls` and `discard`."""

import json
import os
import random
import signal
import time

import pytest

from harness import HANG_GUARD, WAIT, one_line, read_line, sandboxes, snapshot

WORK = ["--name", "work"]


def listed(box, *options):
    result = box.cordon("ls", "--json", *options)
    assert result.returncode == 0, result.stderr
    return {row["name"]: row for row in json.loads(result.stdout)}


def test_a_name_continues_the_project_the_home_and_the_caches(box):
    box.write("old", "host\n")
    box.sh("echo 1 >new; rm old; echo 2 >~/history; mkdir /tmp/c; echo 3 >/tmp/c/f", options=WORK)
    assert box.sh("ls; cat new ~/history /tmp/c/f", options=WORK) == "new\n1\n2\n3\n"
    assert box.sh("ls; ls -A ~") == "old\n"


def test_a_named_sandbox_stays_without_changes_but_says_nothing(user_box):
    assert user_box.run("touch", "/tmp/cache", options=WORK).stderr == ""
    user_box.output("test", "-e", "/tmp/cache", options=WORK)


@pytest.mark.parametrize("options", [[], ["--rm"]])
def test_a_name_in_use(user_box, options):
    with user_box.start("run", *WORK, *options, "sh", "-c", WAIT) as process:
        read_line(process.stdout)
        for second in ([], ["--rm"]):
            assert "in use" in one_line(user_box.run("true", options=[*WORK, *second]), 125)
        assert "running" in one_line(user_box.cordon("discard", "work"), 125)
        assert "stays" in one_line(user_box.cordon("discard", "--all"), 0)
        assert listed(user_box)["work"]["state"] == "running"
        process.stdin.write("\n")
        process.stdin.close()
        assert process.wait(HANG_GUARD) == 0
    assert list(listed(user_box)) == ([] if options else ["work"])


def test_of_runs_that_start_at_once_one_gets_the_name(user_box):
    script = 'for n in 1 2 3 4 5 6; do "$0" run --name work sh -c "$1" <&3 2>&1 & done 3<&0; wait'
    with user_box.spawn("bash", "-c", script, user_box.binary, WAIT) as process:
        lines = [read_line(process.stdout) for _ in range(6)]
        process.stdin.close()
        process.wait(HANG_GUARD)
    assert lines.count("ready") == 1 and sum("in use" in line for line in lines) == 5


def test_grants_are_not_remembered(user_box):
    user_box.write(".env", "KEY=1\n")
    data = user_box.write("../data/inner/file", "data\n").parents[1]
    grants = ["--allow-read", data, "--allow-read", ".env", "-e", "TOKEN=1"]
    user_box.sh(f"cat .env; touch {data}/new; mv {data}/inner moved", options=[*WORK, *grants])
    script = f"cat .env || :; ls -A moved; ls {data}; echo ${{TOKEN-unset}}"
    assert user_box.sh(script, options=WORK) == "new\nunset\n"


def test_a_new_grant_shows_through_a_directory_that_the_guest_made(user_box):
    tool = user_box.write("../home/.cargo/bin/tool", "host\n")
    user_box.sh("mkdir -p ~/.cargo/bin; cd ~/.cargo; echo 1 >cache; echo 2 >bin/own", options=WORK)
    script = "cd ~/.cargo; cat cache bin/own bin/tool"
    for _ in range(2):
        assert user_box.sh(script, options=[*WORK, "--allow-read", tool.parent]) == "1\n2\nhost\n"
    assert user_box.sh("cd ~/.cargo; ls . bin", options=WORK) == ".:\nbin\ncache\n\nbin:\nown\n"


@pytest.mark.parametrize("options, expected", [
    (["-C", "inner"], "different target; continue it with -C /"),
    (["--no-target"], "different target"),
    (["--home", "login"], "continue it without --home"),
    (["--rm"], "would throw away"),
])
def test_what_cannot_continue_a_sandbox_leaves_it_alone(user_box, options, expected):
    user_box.write("inner/file")
    user_box.sh("touch new", options=WORK)
    before = snapshot(user_box.state / "sandboxes")
    assert expected in one_line(user_box.run("true", options=[*WORK, *options]), 125)
    assert snapshot(user_box.state / "sandboxes") == before


@pytest.mark.parametrize("name", ["../x", "a/b", ".", "-x", "a b", "a..b", "x.lock", "é", "x" * 65])
def test_a_bad_name(user_box, name):
    for option in ("--name=", "--home="):
        assert "is not a name" in one_line(user_box.run("true", options=[option + name]), 125)
    assert "there is no sandbox" in one_line(user_box.cordon("discard", "--", name), 125)
    assert sandboxes(user_box) == []


# Each step makes a directory with a file under a temporary name, and then renames it.
STEPS = """
import os, sys
for step in range(int(sys.argv[1]), 100000):
    os.makedirs("part", exist_ok=True)
    with open("part/file", "w") as file:
        file.write(str(step))
    os.rename("part", f"done-{step}")
    print(step, flush=True)
"""


def test_a_kill_at_any_moment_loses_no_completed_change(user_box):
    chance = random.Random(1)
    done = 0
    for attempt in range(24):
        with user_box.start("run", *WORK, "python3", "-Sc", STEPS, done) as process:
            # Half of the kills fall in cordon's own start, the others among the changes.
            first = [] if attempt % 2 else [read_line(process.stdout)]
            time.sleep(chance.uniform(0, 0.02))
            process.kill()
            reported = done + len(first + process.stdout.readlines())
        found = user_box.sh("grep -sH '' done-*/file || :", options=WORK)
        done = len(found.splitlines())
        assert done in (reported, reported + 1)
        assert set(found.splitlines()) == {f"done-{step}/file:{step}" for step in range(done)}


def test_the_name_of_a_killed_rm_run_is_free_again(user_box):
    with user_box.start("run", *WORK, "--rm", "sh", "-c", "touch new; " + WAIT) as process:
        read_line(process.stdout)
        process.send_signal(signal.SIGKILL)
        process.wait(HANG_GUARD)
    assert listed(user_box) == {}
    assert user_box.sh("ls", options=WORK) == ""
    assert sandboxes(user_box) == [user_box.state / "sandboxes/work"]


def test_ls(user_box):
    assert user_box.cordon("ls").stdout == "" and listed(user_box) == {}
    user_box.output("touch", "new", "\x1b[2J", options=WORK)
    user_box.output("true", options=["--name", "alone", "--no-target"])
    rows = listed(user_box)
    assert list(rows) == ["alone", "work"] and rows["alone"]["target"] is None
    work = rows["work"]
    assert (work["state"], work["target"], work["named"]) == ("kept", str(user_box.project), True)
    heading, _, line = user_box.cordon("ls").stdout.splitlines()
    assert line.index(str(user_box.project)) == heading.index("TARGET")
    assert r"\x1b[2J" in line
    assert "2 added" in line and work["changes"]["added"] == 2


def test_discard_by_name(user_box):
    for name in ("one", "two", "three"):
        user_box.sh("touch new", options=["--name", name])
    result = user_box.cordon("discard", "one", "tree", "two")
    assert result.returncode == 125 and "did you mean three?" in result.stderr
    assert user_box.cordon("discard", "one", "two").returncode == 0
    assert "contradict" in one_line(user_box.cordon("discard", "three", "--all"), 125)
    assert sandboxes(user_box) == [user_box.state / "sandboxes/three"]


def test_discard_by_age(user_box):
    for name, days in (("old", 8), ("recent", 6), ("reused", 30)):
        user_box.sh("touch new", options=["--name", name])
        for path in (user_box.state / "sandboxes" / name).iterdir():
            os.utime(path, (0, time.time() - days * 86400))
    user_box.sh("true", options=["--name", "reused"])
    assert len(listed(user_box)) == 3
    assert "not a duration" in one_line(user_box.cordon("discard", "--older-than", "-1d"), 125)
    assert "sandbox old" in one_line(user_box.cordon("discard", "--older-than", "7d"), 0)
    assert user_box.cordon("discard", "--all").returncode == 0
    assert sandboxes(user_box) == []


def test_the_name_may_be_left_out_for_the_only_sandbox_of_a_directory(user_box):
    inner = user_box.write("inner/deep/file").parents[1]
    assert "no sandbox" in one_line(user_box.cordon("discard"), 125)
    user_box.sh("touch new", options=["--name", "one"])
    user_box.sh("touch new", options=["--name", "two"])
    user_box.sh("touch new", options=["--name", "nested"], cwd=inner)
    assert "no sandbox" in one_line(user_box.cordon("discard", cwd=user_box.home), 125)
    assert "sandbox nested" in one_line(user_box.cordon("discard", cwd=inner / "deep"), 0)
    line = one_line(user_box.cordon("discard", cwd=inner), 125)
    assert "one" in line and "two" in line
    user_box.cordon("discard", "one")
    assert "sandbox two" in one_line(user_box.cordon("discard", cwd=inner), 0)


def test_a_removed_hard_link_stays_uncounted(user_box):
    os.link(user_box.write("one"), user_box.project / "two")
    user_box.sh("rm one", options=WORK)
    assert user_box.sh("stat -c %h two", options=WORK) == "1\n"


def test_a_state_directory_that_was_restored_with_wider_modes_is_closed_again(user_box):
    user_box.env["CORDON_TEST_FREEZE"] = "1"
    user_box.sh("echo new >file", options=["--name", "work", "--home", "agent"])
    assert user_box.native(user_box.binary, "apply", "work").returncode == 0
    assert {"frozen", "undo"} <= {path.name for path in user_box.state.iterdir()}
    user_box.state.chmod(0o755)
    assert "work" in user_box.cordon("ls").stdout
    assert user_box.state.stat().st_mode & 0o777 == 0o700
