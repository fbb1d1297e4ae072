"""`cordon diff`: the patch, the other listings, what is folded, and what reaches a terminal."""

import contextlib
import json
import os
import pty
import subprocess

import pytest

from harness import WAIT, one_line, read_line
from reviewing import (changes, copy_project, diff, expected_after, guest, host, make_repository,
                       names, succeeded, tree)

PATCHES = {
    "edits": "echo more >> a; printf 'no newline' > b; : > src/one; touch empty",
    "additions and removals": "rm -r src; mkdir -p x/y; echo new > x/y/f",
    "renames": "mv a c; mv src moved; echo more >> moved/one",
    "swapped files": "mv a t; mv b a; mv t b",
    "modes": "chmod +x a; chmod +x b; echo more >> b; mv src/one one; chmod +x one",
    "links": "ln -sfn b link; ln -s nowhere new; rm a; ln -s b a",
    "a link becomes a file": "rm link; echo text > link",
    "types": "rm a; mkdir a; echo 1 > a/f; rm -r src; echo 1 > src",
    "binary files": r"printf '\0\1\2' >> binary; printf 'a\0b' > a; seq 9999 | gzip -n > new",
    "odd names": r"echo 1 | tee $'new\nline' $'\xff\e[1m' ' a b ' '\"' é; mv a $'t\tab'",
    "only the links": "cp -p a t; mv t a; ln a c; cp -P link t; mv t link; ln -P link twin",
    "line endings": r"printf 'one\r\ntwo\r\n' > a",
}


@pytest.fixture
def project(user_box):
    for path in ("a", "b", "src/one", "src/two"):
        user_box.write(path, f"content of {path}\n")
    user_box.write("binary", bytes(range(256)))
    (user_box.project / "link").symlink_to("a")
    return user_box


def on_terminal(box, *arguments, **env):
    master, slave = pty.openpty()
    shown = b""
    with open(master, "rb", 0) as screen:
        with box.start("diff", *arguments, stdout=slave, env={"TERM": "xterm", **env}) as process:
            os.close(slave)
            with contextlib.suppress(OSError):
                while chunk := screen.read(4096):
                    shown += chunk
            assert process.wait() == 0
    return shown


@pytest.mark.parametrize("script", PATCHES)
def test_git_applies_the_patch(project, script):
    expected = expected_after(project, PATCHES[script])
    guest(project, PATCHES[script])
    copy = copy_project(project, "patched")
    host(project, f"{project.binary} diff work | git -C {copy} apply --whitespace=nowarn")
    assert tree(copy) == expected


def test_what_was_opened_and_not_changed_does_not_appear(project):
    guest(project, ": >> a; touch b; cp src/one /tmp; cat /tmp/one > src/one; echo 1 > c")
    assert names(project) == ["A c"]


def test_what_a_patch_cannot_say_is_still_mentioned(project):
    guest(project, "mkdir hollow; chmod 600 a; chmod 700 src; mkfifo pipe")
    assert names(project) == ["M a", "A hollow/", "M src/"]
    patch = diff(project)
    assert all(word in patch for word in ("hollow", "0600", "0700", "1 FIFO"))


def test_the_listings(project):
    guest(project, "seq 3 > a; rm b; mv src/one one; echo 1 > c")
    assert names(project) == ["M a", "D b", "A c", "R src/one one"]
    assert names(project, "a", "c", "--exclude", "c") == ["M a"]
    stat = diff(project, "--stat").splitlines()
    assert stat[0].split() == ["a", "|", "4", "+++-"]
    assert stat[-1] == " 4 files changed, 4 insertions(+), 2 deletions(-)"
    assert changes(project)["one"] == {
        "path": "one", "status": "renamed", "from": "src/one", "risky": None, "conflict": None,
        "old": {"type": "file", "mode": "0644", "size": 19}, "refused": None, "ignored": False,
        "new": {"type": "file", "mode": "0644", "size": 19}, "git": False}
    assert "choose one" in one_line(project.cordon("diff", "--stat", "--json"), 125)


def test_it_works_while_the_sandbox_runs(box):
    with box.start("run", "--name", "work", "sh", "-c", f"echo early > new; {WAIT}") as run:
        read_line(run.stdout)
        assert "+early\n" in diff(box)
        assert json.loads(diff(box, "--json"))["running"] is True


def test_ignored_files_and_gits_own_are_folded(project):
    project.write(".gitignore", "node_modules/\n")
    make_repository(project)
    guest(project, "mkdir node_modules; touch node_modules/{x,y}; echo 1 > a; git commit -qam new")
    patch = diff(project)
    assert "# 2 ignored files in node_modules/" in patch and "of Git's own files in .git/" in patch
    assert names(project) == ["M a"]
    assert names(project, "--include-ignored") == ["M a", "A node_modules/x", "A node_modules/y"]
    assert "M .git/refs/heads/main" in names(project, "--all")


def test_a_risky_path_is_never_folded(project):
    project.write(".gitignore", ".envrc\n")
    make_repository(project)
    guest(project, "echo evil | tee .envrc .git/hooks/pre-commit")
    assert diff(project).count("+evil\n") == diff(project).count("# risky: ") == 2


def test_the_guests_rules_hide_nothing_and_its_configuration_never_runs(project):
    make_repository(project)
    canary = project.root / "ran"
    guest(project, f"""
        echo '*' | tee .gitignore src/.gitignore .git/info/exclude; echo 1 | tee c src/c
        echo '* -diff filter=evil' > .gitattributes
        for key in core.fsmonitor core.pager diff.external filter.evil.clean; do
            git config $key 'touch {canary}'
        done""")
    assert {"A c", "A src/c"} <= set(names(project))
    assert b"+1" in on_terminal(project, "c", PAGER="")
    assert not canary.exists()


def test_a_terminal_gets_colour_a_pager_and_no_control_character(project):
    guest(project, r"printf 'x\e]0;title\a\r\xe2\x80\xae\n' > $'\e[2Jname'")
    shown = on_terminal(project, PAGER="sed s/^/paged:/")
    assert b"paged:\033[32m+x\\x1b]0;title\\x07\\r\\xe2\\x80\\xae\033[m" in shown
    for listing in ([], ["--stat"], ["--name-status"], ["--json"]):
        assert b"\033" not in on_terminal(project, *listing, PAGER="", NO_COLOR="1")


def test_a_full_output_is_an_error(project):
    guest(project, "echo 1 > a")
    with open("/dev/full", "w") as full:
        result = project.cordon("diff", stdout=full, stderr=subprocess.PIPE)
    assert "cannot write to standard output" in one_line(result, 125)


def exported(box, *arguments):
    result = box.cordon("export", "work", *arguments)
    out = box.root / "out"
    return result, sorted(str(path.relative_to(out)) for path in out.rglob("*") if path.is_file())


def test_export_copies_what_the_guest_sees(project):
    guest(project, "echo new > src/new; rm src/two; chmod 4755 src/new")
    result, files = exported(project, "src", "../out")
    assert succeeded(result) and files == ["src/new", "src/one"]
    assert tree(project.root / "out")["src/new"] == ("-rwxr-xr-x", b"new\n")
    assert "nothing in sandbox work matches" in one_line(exported(project, "x*", "../out")[0], 1)


def test_export_leaves_out_what_is_risky_and_follows_no_link(project):
    project.write(".env", "secret\n")
    outside = project.write("../outside/file").parent
    (project.root / "out").mkdir()
    (project.root / "out/src").symlink_to(outside)
    guest(project, "mv .env public; ln -s /etc/passwd passwd; touch .envrc")
    result, files = exported(project, "*", "../out")
    assert result.returncode == 1 and files == ["a", "b", "binary", "link"]
    assert os.listdir(outside) == ["file"]
