"""`diff --tool`."""

import os

from harness import one_line
from reviewing import diff, guest, host, make_repository

# Prints each file of the two directories, with its type and content.
SHOW = """show() { cd "$1/.."; find "${1##*/}" "${2##*/}" ! -type d -printf '%p %y ' \\
                   -exec sh -c 'echo $(cat "$0")' {} \\; | LC_ALL=C sort; }; show"""


def shown(box, *arguments):
    return diff(box, "--tool", SHOW, *arguments).splitlines()


def test_the_tool_gets_the_bases_and_the_guests_files(user_box):
    for name in ("sub/edited", "removed", "renamed", "untouched"):
        user_box.write(name, "old\n")
    user_box.write(".gitignore", "*.o\n")
    make_repository(user_box)
    guest(user_box, "echo more >>sub/edited; rm removed; mv renamed moved; echo new | tee new x.o")
    host(user_box, "echo host >>sub/edited")
    assert shown(user_box) == [
        "after/moved f old", "after/new f new", "after/sub/edited f old more",
        "before/removed f old", "before/renamed f old", "before/sub/edited f old"]
    assert shown(user_box, "new", "sub", "--exclude", "edited") == ["after/new f new"]
    assert shown(user_box, "x.o", "--include-ignored") == ["after/x.o f new"]


def test_nothing_there_is_secret_or_leads_elsewhere(user_box):
    outside = user_box.write(user_box.root / "outside", "planted\n")
    user_box.write(".env", "planted\n")
    user_box.write(".npmrc", "_authToken=planted\n")
    user_box.write("id_rsa.tfvars", "planted\n")
    guest(user_box, f"mv .env moved; rm .npmrc id_rsa.tfvars; ln -s {outside} link; ln -s / top")
    assert shown(user_box) == [f"after/%link f {outside}", "after/%top f /"]


def test_nothing_there_is_a_setting_or_a_repository(user_box):
    guest(user_box, """git init -q --template= .; git init -q --bare --template= bare; mkdir .vscode
                       touch .vscode/tasks.json .exrc %.exrc Jenkinsfile""")
    listed = [line.split()[0] for line in shown(user_box, "--all")]
    assert {"after/%.vscode/%tasks.json", "after/%.exrc", "after/%%.exrc", "after/%Jenkinsfile",
            "after/%.git/%HEAD", "after/bare/%HEAD"} <= set(listed)
    probe = 'probe() { for d in "$2" "$2/bare"; do git -C "$d" rev-parse || echo no; done; }; probe'
    assert diff(user_box, "--all", "--tool", probe) == "no\nno\n"


def test_the_directories_are_removed_and_edits_there_are_lost(user_box):
    guest(user_box, "echo new >file")
    places = diff(user_box, "--tool", 'edit() { echo edited >"$2/file"; echo "$@"; }; edit').split()
    assert len(places) == 2 and not any(map(os.path.exists, places))
    assert guest(user_box, "cat file") == "new\n"


def test_the_status(user_box):
    guest(user_box, "true")
    assert diff(user_box, "--tool", "echo") == ""
    guest(user_box, "echo new >file")
    assert "+new" in diff(user_box, "--tool", "diff -ruN")
    result = user_box.cordon("diff", "work", "--tool", "no-such-tool")
    assert result.returncode == 125 and "failed with status 127" in result.stderr
    assert "needs a command" in one_line(user_box.cordon("diff", "--tool", " "), 125)
    assert "choose one" in one_line(user_box.cordon("diff", "--tool", "true", "--stat"), 125)
