"""`apply --patch`, compared with `git add --patch` where Git has an answer."""

import os
import random
import signal

import pytest

from harness import HANG_GUARD, read_line, sandboxes
from reviewing import (apply, copy_project, diff, guest, host, make_repository, names, succeeded,
                       tree)

NUMBERS = "".join(f"{number}\n" for number in range(1, 41))
# Three hunks, of which the first can be split.
EDIT = "sed -i 's/^2$/two/; s/^5$/five/; s/^20$/twenty/; s/^38$/last/' file"


def lines(answers):
    return "".join(f"{answer}\n" for answer in answers.split())


def choose(box, answers, *arguments, **popen):
    return box.native(box.binary, "apply", "work", "-p", *arguments, input=lines(answers), **popen)


def words(box):
    return [line for line in (box.project / "file").read_text().split() if not line.isdigit()]


def added_lines(box):
    return [line[1:] for line in diff(box).splitlines() if line[:1] == "+" and line[:3] != "+++"]


@pytest.fixture
def edited(user_box):
    user_box.write("file", NUMBERS)
    guest(user_box, EDIT)
    return user_box


def assert_as_git(box, script, answers, editor="false"):
    model = copy_project(box, "model")
    host(box, f"git init -q; git add -A; {script}; git add -N --ignore-removal .", cwd=model)
    succeeded(box.native("git", "add", "-p", input=lines(answers), cwd=model,
                         env={"EDITOR": editor}))
    host(box, "git checkout-index -a --prefix=../staged/; mkdir -p ../staged;"
              "git diff --name-only --diff-filter=A | (cd ../staged; xargs rm -f)", cwd=model)
    guest(box, script)
    succeeded(choose(box, answers, env={"EDITOR": editor}))
    assert tree(box.project) == tree(box.root / "staged")
    # The rest is no conflict, and brings the project to what the guest has.
    assert "conflict" not in diff(box)
    apply(box)
    host(box, "rm -rf .git", cwd=model)
    assert tree(box.project) == tree(model)


@pytest.mark.parametrize("answers", [
    "y n y", "n y q", "n a", "y d", "y", "s n y n y", "s y n d", "j y n y", "J J y y n",
    "J k y n n", "y K n n y", "g3 y n n", "g 2 y n n", "/twenty y n n", "/ last y n n",
    "? x g9 /( /none Y N y",
])
def test_the_keys_choose_what_they_choose_in_git(user_box, answers):
    user_box.write("file", NUMBERS)
    assert_as_git(user_box, EDIT, answers)


@pytest.mark.parametrize("answers", ["y n y n y", "n y n y n", "y y y y y"])
def test_other_kinds_of_change_as_in_git(user_box, answers):
    for name in ("deleted", "mode", "unended"):
        user_box.write(name, "old")
    script = "rm deleted; chmod +x mode; echo more >>mode; echo new >new; printf ' end' >>unended"
    assert_as_git(user_box, script, answers)


@pytest.mark.parametrize("seed", range(6))
def test_random_edits_as_in_git(user_box, seed):
    chance = random.Random(seed)
    user_box.write("file", NUMBERS[:-1] if seed % 2 else NUMBERS)
    places = sorted(chance.sample(range(1, 41), 9), reverse=True)
    commands = [f"-e '{place}{chance.choice(['d', f'a after{place}', f's/$/x/'])}'"
                for place in places]
    answers = " ".join(f"s {chance.choice('yn')}" for _ in places)
    assert_as_git(user_box, f"sed -i {' '.join(commands)} file", answers)


@pytest.mark.parametrize("editor, answers", [
    ("sed -i -e 's/^+two/+mine/' -e '/^+five/d' -e 's/^-5/ 5/'", "e n y"),
    ("sed -i '/^ 4$/d'", "s e y n n"),
    ("sed -i 's/^ 3$/ wrong/'", "e y n n y n"),
    ("sed -i '/^[^#]/d'", "e n y n"),
])
def test_an_edited_hunk_as_in_git(user_box, editor, answers):
    user_box.write("file", NUMBERS)
    assert_as_git(user_box, EDIT, answers, editor)


def test_the_prompts(edited):
    shown = succeeded(choose(edited, "s q")).stdout
    assert shown.startswith("diff --git a/file b/file\n@@ -1,8 +1,8 @@\n 1\n-2\n+two\n")
    assert "(1/3) Apply this hunk [y,n,q,a,d,k,K,j,J,g,/,s,e,p,?]? Split into 2 hunks.\n" in shown
    assert "@@ -1,4 +1,4 @@" in shown and "(1/4) Apply this hunk" in shown
    assert succeeded(choose(edited, "p")).stdout.count("+two") == 2
    assert words(edited) == []


def test_an_interrupt_applies_nothing(edited):
    with edited.start("apply", "work", "-p") as dialog:
        print("y", file=dialog.stdin, flush=True)
        while read_line(dialog.stdout) != "+twenty":
            pass
        os.killpg(dialog.pid, signal.SIGINT)
        assert dialog.wait(HANG_GUARD) == -signal.SIGINT


def test_a_sandbox_with_a_generated_name_stays_until_all_is_taken(user_box):
    user_box.write("file", NUMBERS)
    user_box.sh(EDIT)
    for answers, left in (("y n n", 1), ("y y", 0)):
        succeeded(user_box.native(user_box.binary, "apply", "--patch", input=lines(answers)))
        assert len(sandboxes(user_box)) == left
    assert words(user_box) == ["two", "five", "twenty", "last"]


def test_a_part_can_be_undone(edited):
    succeeded(choose(edited, "n y n"))
    succeeded(edited.native(edited.binary, "undo"))
    assert words(edited) == []
    apply(edited)
    assert words(edited) == ["two", "five", "twenty", "last"]


def test_what_git_does_not_offer(user_box):
    for name in ("binary", "kept", "typed"):
        user_box.write(name, b"\0old")
    script = """printf '\\0new' | tee binary >kept; chmod +x binary; mkdir empty; ln -s kept link
                rm typed; ln -s binary typed; touch void"""
    guest(user_box, script)
    shown = succeeded(choose(user_box, "n y y n y y y")).stdout
    assert "Binary file, 4 -> 4 bytes" in shown
    assert names(user_box) == ["M binary", "M kept"]
    assert tree(user_box.project)["binary"] == ("-rw-r--r--", b"\0new")


@pytest.mark.parametrize("answers, name, taken", [
    ("n", "file", []), ("J y K K n", "file", []), ("y d", "sub/moved", []),
    ("y n y n", "sub/moved", ["twenty"])])
def test_a_renamed_file(user_box, answers, name, taken):
    user_box.write("file", NUMBERS)
    guest(user_box, f"""text=$({EDIT.replace('-i ', '')}); mkdir sub; mv file sub/moved
                        echo "$text" >sub/moved""")
    assert "Apply rename" in succeeded(choose(user_box, answers)).stdout
    [path] = [path for path in user_box.project.rglob("*") if path.is_file()]
    assert path == user_box.project / name
    assert [word for word in path.read_text().split() if not word.isdigit()] == taken
    apply(user_box)
    assert (user_box.project / "sub/moved").read_text().split()[1] == "two"
    assert not (user_box.project / "file").exists()


def test_a_directory_is_not_replaced_unless_its_files_may_go(user_box):
    user_box.write("place/file", "mine\n")
    guest(user_box, "rm -r place; echo new >place")
    assert choose(user_box, "y n").returncode == 1
    assert (user_box.project / "place/file").exists()


def test_guest_text_is_escaped(user_box):
    user_box.write("file", NUMBERS)
    guest(user_box, r"sed -i 's/^[24]0$/\x1b[2J\r/' file; echo >$'name\e[2J'")
    shown = succeeded(choose(user_box, "g 1 d n")).stdout
    assert "\x1b" not in shown and "\r" not in shown and shown.count("[2J") >= 4


def test_risky_and_withheld_paths_are_not_offered(user_box):
    user_box.write(".env", "TOKEN=planted\n")
    guest(user_box, "mkdir .vscode; echo {} >.vscode/tasks.json; echo new >file; rm .env")
    result = succeeded(choose(user_box, "y y y"))
    assert "risky: .vscode/tasks.json" in result.stderr
    assert sorted(path.name for path in user_box.project.iterdir()) == [".env", "file"]
    assert choose(user_box, "y y").returncode == 1
    assert "planted" not in succeeded(choose(user_box, "n y", "--allow-risky", "*")).stdout
    assert names(user_box) == ["D .env"]


@pytest.mark.parametrize("answers, log", [("y y y", "second\nfirst\n"), ("y n y", "first\n")])
def test_commits_arrive_only_with_every_hunk(user_box, answers, log):
    user_box.write("file", NUMBERS)
    make_repository(user_box)
    guest(user_box, f"{EDIT}; git commit -qam second")
    succeeded(choose(user_box, answers))
    assert host(user_box, "git diff --cached; git log --format=%s") == log
    apply(user_box)
    assert host(user_box, "git status --short; git log --format=%s") == "second\nfirst\n"


def test_a_file_that_the_host_has_changed_too(edited):
    host(edited, "sed -i 's/^30$/host/' file")
    result = choose(edited, "n y n")
    assert result.returncode == 1 and "--merge" in result.stderr
    succeeded(choose(edited, "n y n", "--merge"))
    assert words(edited) == ["twenty", "host"]
    assert added_lines(edited) == ["two", "five", "last"]
    apply(edited)
    assert words(edited) == ["two", "five", "twenty", "host", "last"]


def test_only_the_chosen_hunks_have_to_merge(edited):
    host(edited, "sed -i 's/^20$/host/' file")
    assert choose(edited, "y y n", "--merge").returncode == 1
    succeeded(choose(edited, "y n n", "--merge"))
    assert words(edited) == ["two", "five", "host"]
    assert added_lines(edited) == ["twenty", "last"]
    assert edited.cordon("apply", "work").returncode == 1


def test_a_running_sandbox_goes_on_while_the_operator_thinks(user_box):
    box = user_box
    box.write("file", NUMBERS)
    script = f"""{EDIT}; echo shown >other; echo ready; read -r line; echo unseen >other
                 echo changed; read -r line; grep -c '[a-z]' file"""
    with box.spawn(box.binary, "run", "--name", "work", "sh", "-ec", script) as run:
        assert read_line(run.stdout) == "ready"
        with box.spawn(box.binary, "apply", "work", "-p") as dialog:
            print(lines("n y n"), end="", file=dialog.stdin, flush=True)
            while read_line(dialog.stdout) != "+shown":
                pass
            print(file=run.stdin, flush=True)
            assert read_line(run.stdout) == "changed"
            said = dialog.communicate("y\n", HANG_GUARD)[1]
        assert dialog.returncode == 0 and "'other', which has changed since it was shown" in said
        assert run.communicate("\n", HANG_GUARD)[0] == "4\n"
    assert words(box) == ["twenty"] and not (box.project / "other").exists()
    assert added_lines(box) == ["two", "five", "last", "unseen"]
