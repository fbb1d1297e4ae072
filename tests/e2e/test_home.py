"""--home: a private home that outlives sandboxes."""

import itertools
import json
import signal
import stat

import pytest

from harness import HANG_GUARD, WAIT, one_line, read_line, sandboxes, snapshot

HOME = ["--home", "login"]
SHOW = "cd; find . -mindepth 1 -printf '%p %y %m %l\\n' -type f -exec cat {} + | sort"


def stored(box):
    return box.state / "homes/login"


def finish(process):
    process.stdin.write("\n")
    process.stdin.close()
    assert process.wait(HANG_GUARD) == 0


def test_a_home_follows_its_changes_from_run_to_run(box):
    model = box.root / "model"
    model.mkdir()
    for script in (
        "mkdir -p a/b/c d e; echo 1 >a/b/c/f; echo 2 >d/g; echo 3 >h; ln -s a/b l; ln h h2",
        "mv a/b x; mv d x/c/d; echo 4 >>x/c/f; chmod 500 x/c/d/g; chmod 750 e; rm h; mkdir h",
        "mv x t; mv a x; mv t a; rm -r e; echo 5 >e; rm l; ln -s gone l; mv a/c/d keep; rm -r a/c",
        "mv keep/g .; rmdir keep; mkdir keep; mv h keep/; rm -r a; ln -s x a",
    ):
        box.sh("cd; " + script, options=HOME)
        natively = box.native("bash", "-ec", f"cd; {script}; {SHOW}", env={"HOME": model})
        assert box.sh(SHOW, options=HOME) == natively.stdout != ""
    assert box.sh("ls -A ~", options=["--home", "other"]) == box.sh("ls -A ~") == ""
    assert list(box.home.iterdir()) == list(box.state.glob("[st]*/*")) == []


# Each name with its type, mode and count of links, its content, and the first name of its file.
SHOW_LINKS = """cd; find . ! -type d | sort | while read -r name; do
    echo $(stat -c '%n %F %a %h' $name) $(test -f $name && cat $name) \\
         $(find . -inum $(stat -c %i $name) | sort | sed 1q)
done"""


def test_hard_links_and_fifos_last_from_run_to_run(user_box):
    model = user_box.root / "model"
    model.mkdir()
    for script in (
        "mkdir d e; echo 1 >a; ln a d/b; ln a e/c; mkfifo -m 640 p; ln p d/q; ln -s x s; ln -P s t",
        "echo 2 >>a; echo through >p & read -r word <d/q; wait; test $word = through",
        "chmod 600 e/c p; mv d moved",
        "ln a more; mv e/c renamed; mv s u",
        ": <>a; echo new >x; mv x more",
        "echo 3 >>a; rm a; rm p; echo file >p",
        "rm -r moved renamed; mkfifo renamed",
    ):
        result = user_box.run("bash", "-ec", "cd; " + script, options=HOME)
        assert (result.returncode, result.stderr) == (0, "")
        natively = user_box.native("bash", "-c", f"cd; {script}; {SHOW_LINKS}", env={"HOME": model})
        assert user_box.output("bash", "-c", SHOW_LINKS, options=HOME) == natively.stdout != ""


@pytest.mark.parametrize("options", [["--rm"], ["--no-target"], ["--read-only"]])
def test_it_is_saved_whatever_becomes_of_the_sandbox(user_box, options):
    user_box.run("sh", "-c", "echo secret >~/token; exit 3", options=[*HOME, *options])
    assert (stored(user_box) / "token").read_text() == "secret\n"


def test_a_program_in_the_home_is_mapped_under_its_own_path(user_box):
    user_box.sh("cp /bin/cat ~", options=HOME)
    maps = user_box.sh("~/cat /proc/self/maps", options=HOME)
    assert f" {user_box.home}/cat\n" in maps and str(user_box.state) not in maps


def test_a_named_sandbox_sees_what_others_have_written_since(user_box):
    named = [*HOME, "--name", "work"]
    user_box.sh("mkdir ~/d; echo old >~/d/token; echo kept >new", options=named)
    user_box.sh("echo fresh >~/d/token", options=HOME)
    assert user_box.sh("cat ~/d/token new", options=named) == "fresh\nkept\n"
    assert "with --home login" in one_line(user_box.run("true", options=["--name", "work"]), 125)


def test_two_runs_at_once_keep_each_others_changes(user_box):
    user_box.sh("cd; echo 0 | tee both token gone", options=HOME)
    slow = f"cd; : >>token; mkdir c; echo slow | tee both c/slow >&2; {WAIT}"
    with user_box.start("run", *HOME, "sh", "-c", slow) as process:
        read_line(process.stdout)
        user_box.sh("cd; mkdir c; echo quick | tee both token c/quick; rm gone", options=HOME)
        assert "in use" in one_line(user_box.cordon("discard", *HOME), 125)
        finish(process)
    assert user_box.sh("cd; grep -r . | sort", options=HOME).split() == [
        "both:slow", "c/quick:quick", "c/slow:slow", "token:quick"]


@pytest.mark.parametrize("options, then", [
    ([], ["run", *HOME, "true"]),
    (["--rm"], ["run", *HOME, "true"]),
    (["--rm"], ["run", "--rm", "true"]),
    ([], ["discard", "--all"]),
])
def test_a_killed_run_still_reaches_its_home(user_box, options, then):
    with user_box.start("run", *HOME, *options, "sh", "-c", "echo 1 >~/token; " + WAIT) as process:
        read_line(process.stdout)
        process.kill()
    for place in user_box.state.glob("transient/*"):
        user_box.native("flock", place, "true")
    assert user_box.cordon(*then).returncode == 0
    assert (stored(user_box) / "token").read_text() == "1\n"


def test_the_project_and_shown_paths_inside_the_home_stay_apart(box):
    box.project = box.home / "src/project"
    box.write("file", "project\n")
    box.write("../../.tools/v1/tool", "tool\n")
    box.write("../../.npmrc", "token\n")
    (box.home / "current").symlink_to(".tools/v1")
    options = [*HOME, "--name", "work"]
    grants = ["--allow-read", box.home / "current", "--allow-read", box.home / ".npmrc"]
    script = "echo 1 | tee -a new ~/.npmrc ~/current/cache ~/src/note; cat file ~/current/tool"
    assert box.sh(script, options=[*options, *grants]) == "1\nproject\ntool\n"
    assert box.sh("cat new ~/src/note ~/.tools/v1/cache", options=options) == "1\n1\n1\n"
    assert sorted(snapshot(stored(box))) == [".", "src", "src/note"]
    assert "would hide" in one_line(box.run("true", options=[*HOME, "-C", box.home]), 125)


def test_only_what_the_guest_can_read_moves_into_a_home(user_box):
    user_box.write("dir/.env", "KEY=1\n")
    script = "ln dir/.env ~/link || echo refused; mv dir ~/dir || echo refused"
    assert user_box.sh(script, options=[*HOME, "--rm"]) == "refused\n" * 2
    assert not (stored(user_box) / "dir/.env").exists()


def test_links_in_a_home_are_never_followed(box):
    outside = box.write("../outside/file", "host\n").parent
    box.project = box.home / "src/project"
    box.write("file", "project\n")
    box.sh("true", options=HOME)
    before = snapshot(outside)
    with box.start("run", *HOME, "sh", "-c", "cd; mkdir d; echo 1 >d/file; " + WAIT) as process:
        read_line(process.stdout)
        box.sh(f"cd; ln -s {outside} d; ln -s {outside}/file link", options=HOME)
        finish(process)
    box.sh(f"ln -s {outside} ~/src", options=[*HOME, "--no-target"])
    script = "touch ~/src/new; cat file ~/d/file; ! cat ~/link"
    assert box.sh(script, options=HOME) == "project\n1\n"
    assert box.cordon("discard", *HOME).returncode == 0
    assert snapshot(outside) == before


def test_odd_content_is_tamed(box):
    deep = "import os\nfor _ in range(3000): os.mkdir('d'); os.chdir('d')"
    script = f'''cd; python3 -Sc "{deep}"; mkfifo fifo; echo 1 >setuid; chmod 6755 setuid
                 mkdir shut; echo 2 >shut/file; chmod 0 shut/file shut'''
    assert "levels deep" in one_line(box.run("sh", "-ec", script, options=HOME), 0)
    assert stat.S_IMODE((stored(box) / "setuid").stat().st_mode) == 0o755
    assert box.sh("cd; ls; cat shut/file", options=HOME) == "d\nfifo\nsetuid\nshut\n2\n"
    assert box.cordon("discard", *HOME).returncode == 0
    assert sandboxes(box) == []


def test_homes_are_listed_and_discarded_only_by_name(user_box):
    user_box.sh("touch ~/token", options=HOME)
    user_box.cordon("discard", "--all")
    assert json.loads(user_box.cordon("ls", "--homes", "--json").stdout) == [
        {"name": "login", "in_use": False, "path": str(stored(user_box))}]
    assert "no home" in one_line(user_box.cordon("discard", "--home", "other"), 125)
    assert user_box.cordon("discard", *HOME).returncode == 0
    assert user_box.sh("ls -A ~", options=HOME) == ""


@pytest.mark.parametrize("call", ["renameat", "renameat2", "unlinkat", "mkdirat", "linkat"])
def test_a_save_that_is_killed_at_any_step_is_completed(user_box, call):
    user_box.sh("cd; mkdir -p a/b c gone/d; echo 1 | tee a/b/f c/g gone/d/h i", options=HOME)
    script = """cd; mv a/b t; rm -r a gone; mv c a; mkdir c; mv t c/b; echo 2 >>c/b/f; ln -sf a i
                ln c/b/f a/h"""
    with user_box.start("run", *HOME, "sh", "-ec", f"{script}; {WAIT}") as process:
        read_line(process.stdout)
        process.kill()
    [killed] = sandboxes(user_box)
    user_box.native("flock", killed, "cp", "-a", user_box.state, "../original")
    for step in itertools.count(1):
        user_box.native("sh", "-ec", "rm -r ../state; cp -a ../original ../state")
        strace = ["strace", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL:when={step}"]
        result = user_box.native(*strace, user_box.binary, "discard")
        assert user_box.sh(SHOW, options=HOME).splitlines() == [
            "./a d 755 ", "./a/g f 644 ", "./a/h f 644 ", "./c d 755 ", "./c/b d 755 ",
            "./c/b/f f 644 ", "./i l 777 a", "1", "1", "1", "2", "2"]
        assert (stored(user_box) / "a/h").samefile(stored(user_box) / "c/b/f")
        if result.returncode == 0:
            break
        assert result.returncode == -signal.SIGKILL
    assert step > 1
