"""Status 0 means that nothing was lost: exports, operands, and work outside the target."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import one_line, public_directory, remove_tree, sandboxes
from reviewing import guest, host, make_repository, succeeded, tree


def files(top):
    return {path: content for path, (_, content) in tree(top).items() if content is not None}


def follow_advice(box, said):
    """Runs the export command that a message names, and returns the files that it made."""
    words = shlex.split(re.search(r"'cordon (export [^']*)'", said)[1])
    destination = Path(words[-1])
    succeeded(box.native(box.binary, *words))
    found = files(destination)
    shutil.rmtree(destination)
    return found


@pytest.mark.parametrize("options", [["--rm"], []])
@pytest.mark.parametrize("script, pattern", [
    ("true", "dsit/*"),
    ("echo x > dist/.envrc", "dist"),
    ("ln -s /etc/passwd dist/link", "dist/*"),
])
def test_an_incomplete_export_fails_and_keeps_the_sandbox(user_box, options, script, pattern):
    result = user_box.run("sh", "-c", f"mkdir dist; echo 1 > dist/f; {script}",
                          options=[*options, "--export", f"{pattern}:../out"])
    assert result.returncode == 125 and "so the sandbox is kept" in result.stderr
    succeeded(user_box.cordon("export", "dist/f", "../again"))
    assert files(user_box.root / "again") == {"dist/f": b"1\n"}


def test_discard_checks_every_name_first(user_box):
    guest(user_box, "echo 1 > file.txt")
    assert "nothing was discarded" in one_line(user_box.cordon("discard", "work", "file.txt"), 125)
    assert len(sandboxes(user_box)) == 1
    succeeded(user_box.cordon("discard", "work", "work"))
    assert sandboxes(user_box) == []


def test_stop_checks_every_name_first(user_box):
    succeeded(user_box.cordon("run", "-d", "--name", "work"))
    try:
        assert "no sandbox 'typo'" in one_line(user_box.cordon("stop", "work", "typo"), 125)
        succeeded(user_box.cordon("exec", "work", "--", "true"))
    finally:
        user_box.cordon("stop", "work")


@pytest.mark.parametrize("project", ["project", "home/project", "home/code/project",
                                     "home/.local/src/project"])
def test_a_sibling_is_kept_and_every_command_says_how_to_take_it(box, project):
    box.project = box.root / project
    box.project.mkdir(parents=True, exist_ok=True)
    said = [succeeded(box.run("sh", "-c", "mkdir ../sibling; echo 1 > ../sibling/f")).stderr]
    assert "1 written outside the target, kept in sandbox" in said[0]
    said += [succeeded(box.cordon("diff")).stdout, succeeded(box.cordon("ls")).stderr,
             succeeded(box.cordon("apply")).stderr]
    for text in said:
        assert follow_advice(box, text) == {"sibling/f": b"1\n"}
    assert json.loads(box.cordon("diff", "--json").stdout)["outside"] == [
        f"{box.project.parent}/sibling/f"]
    assert json.loads(box.cordon("ls", "--json").stdout)[0]["changes"]["outside"] == 1
    succeeded(box.cordon("export", "../sibling", box.root / "out"))
    assert files(box.root / "out") == {"sibling/f": b"1\n"}


def test_a_project_directly_in_tmp(user_box):
    user_box.project = public_directory("/tmp")
    try:
        user_box.project.chmod(0o777)
        user_box.sh("echo 1 > /tmp/f; echo 1 > $(mktemp -d)/f; mkdir /tmp/v8-cache; cp /tmp/f $_")
        assert sandboxes(user_box) == []
        user_box.sh("mkdir ../sibling; echo 1 > ../sibling/f")
        succeeded(user_box.cordon("export", "--outside", user_box.root / "out"))
        assert files(user_box.root / "out") == {"sibling/f": b"1\n"}
    finally:
        remove_tree(user_box.project)


def test_a_worktree_outlasts_the_apply_of_its_commits(user_box):
    user_box.write("b.txt", "old\n")
    user_box.write(".github/workflows/ci.yml", "on: push\n")
    make_repository(user_box)
    user_box.sh("git worktree add -q ../x; echo new > ../x/b.txt")
    for options in ([], ["--exclude", ".git/worktrees"]):
        result = user_box.native(user_box.binary, "apply", *options)
        assert follow_advice(user_box, result.stderr) == {"x/b.txt": b"new\n"}
    succeeded(result)


def test_an_edit_in_a_shown_tree(user_box):
    for name in ("edited", "opened", "removed"):
        user_box.write(user_box.home / ".lib" / name, "old\n")
    options = ["--allow-read", user_box.home / ".lib"]
    user_box.sh("cd ~/.lib; : <> opened; mkdir __pycache__; echo 1 > __pycache__/m",
                options=options)
    assert sandboxes(user_box) == []
    user_box.sh("cd ~/.lib; : <> opened; echo new >> edited; rm removed; echo 1 > $OLDPWD/f",
                options=options)
    said = succeeded(user_box.native(user_box.binary, "apply")).stderr
    assert f"removed outside the target: {user_box.home}/.lib/removed" in said
    assert follow_advice(user_box, said) == {"home/.lib/edited": b"old\nnew\n"}


def test_a_directory_moved_out_of_the_project_outlasts_the_apply(user_box):
    user_box.write("src/deep/one", "1\n")
    user_box.write("src/two", "2\n")
    user_box.sh("mv src ../lib; echo more >> ../lib/two")
    said = succeeded(user_box.native(user_box.binary, "apply")).stderr
    assert host(user_box, "ls") == ""
    assert follow_advice(user_box, said) == {"lib/deep/one": b"1\n", "lib/two": b"2\nmore\n"}


@pytest.mark.parametrize("project", ["project", "code/project"])
def test_a_sibling_that_a_private_home_takes_is_pointed_out(user_box, project):
    user_box.project = user_box.write(user_box.home / project / "file").parent
    options = ["--home", "agent"]
    assert user_box.run("sh", "-c", "echo 1 > ~/.history", options=options).stderr == ""
    for _ in range(2):
        result = user_box.run("sh", "-c", "mkdir -p ../x; echo 1 >> ../x/f", options=options)
        place = re.search(r"see '(.*)'", one_line(result, 0))[1]
    assert files(Path(place)) == {"f": b"1\n1\n"}


def test_work_with_no_target(user_box):
    said = succeeded(user_box.run("sh", "-c", "echo 1 > f", options=["--no-target"])).stderr
    assert follow_advice(user_box, said) == {"f": b"1\n"}


def test_temporary_files_and_caches_are_not_work(box):
    box.write(box.root / "cargo/registry/index", "old\n")
    result = box.run("bash", "-ec", """
        mkdir -p /tmp/build ~/.cache/pip ~/.config/tool ~/go/pkg ../__pycache__ ../target
        for path in /tmp/f /tmp/build/f /var/tmp/f /dev/shm/f ~/.bash_history ~/.cache/pip/f \\
            ~/.config/tool/f ~/go/pkg/f ../__pycache__/f ../target/{CACHEDIR.TAG,f} \\
            ../cargo/registry/index ../cargo/.package-cache; do echo 1 > $path; done
        echo 1 > ../gone; rm ../gone
    """, options=["--with", "rust"], env={"CARGO_HOME": box.root / "cargo"})
    assert succeeded(result).stderr == "" and sandboxes(box) == []


def test_a_run_with_only_such_files_starts_no_helper(user_box):
    trace = user_box.root / "trace"
    succeeded(user_box.native("strace", "-o", trace, "-e", "trace=access", user_box.binary, "run",
                              "--", "sh", "-c", "echo 1 > /tmp/f; echo 1 > ~/.history"))
    assert "ld.so.preload" in trace.read_text() and "cordon-review" not in trace.read_text()
