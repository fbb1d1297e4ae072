"""The end of a run: the closing line, what is kept, and --export."""

import json

import pytest

from harness import WAIT, one_line, read_line, sandboxes


def test_the_closing_line_has_the_counts_the_name_and_the_command(box):
    for name in ("edited", "removed", "moved"):
        box.write(name, name)
    script = "echo 1 | tee a b edited >/dev/null; rm removed; mv moved there; exit 3"
    line = one_line(box.run("sh", "-c", script), 3)
    [kept] = sandboxes(box)
    assert line == (f"cordon: 2 added, 1 modified, 1 deleted, 1 renamed, kept in sandbox "
                    f"{kept.name}; review with 'cordon diff {kept.name}'\n")


@pytest.mark.parametrize("script", [
    ": >>file", "touch file dir", "echo same >file", "flock file true", "sed -i s/x/y/ file",
    "mv file other; mv other file", "mv dir other; mv other dir", "touch new; rm new",
    "chmod 600 file; chmod 644 file", "chmod 700 dir; chmod 755 dir",
    "cp -a dir d; rm -r dir; mv d dir",
])
def test_a_run_that_changed_nothing_leaves_nothing(user_box, script):
    user_box.write("file", "same\n")
    user_box.write("dir/inner")
    report = user_box.root / "report"
    result = user_box.run("sh", "-ec", script, options=["--report", report])
    assert (result.returncode, result.stderr, sandboxes(user_box)) == (0, "", [])
    assert json.loads(report.read_text())["target_changed"] is False


@pytest.mark.parametrize("script", ["echo B=2 >>.env", "echo B=2 >new; mv new .env", "rm .env"])
def test_a_write_to_an_unsealed_file_is_a_change_of_the_target(user_box, script):
    user_box.write(".env", "A=1\n")
    options = ["--allow-read", user_box.project / ".env"]
    assert "kept in sandbox" in one_line(user_box.run("sh", "-c", script, options=options), 0)
    assert ".env" in user_box.cordon("diff", "--name-status").stdout


def test_a_killed_run_can_be_applied_at_once(box):
    with box.start("run", "sh", "-c", "echo done >new; " + WAIT) as process:
        read_line(process.stdout)
        process.kill()
    assert box.native(box.binary, "apply").returncode == 0
    assert (box.project / "new").read_text() == "done\n"
    assert sandboxes(box) == []


@pytest.mark.parametrize("options, ending, status", [
    (["--rm"], "true", 0), (["--rm"], "exit 3", 3), ([], "kill -KILL $$", 137),
    (["--rm", "--no-target"], "true", 0),
])
def test_export(box, options, ending, status):
    out = box.root / "out"
    exports = ["--export", f"dist/*.js:{out}", "--export", "log:../logs"]
    script = f"mkdir dist; echo 1 | tee dist/a.js dist/b.css log; {ending}"
    assert box.run("sh", "-c", script, options=[*options, *exports]).returncode == status
    assert [path.read_text() for path in out.rglob("*.*")] == ["1\n"]
    assert (box.root / "logs/log").read_text() == "1\n"
    assert len(sandboxes(box)) == ("--rm" not in options)


def test_a_failed_export_keeps_the_sandbox(user_box):
    blocker = user_box.write("../blocker")
    result = user_box.run("touch", "new", options=["--rm", "--export", f"new:{blocker}/out"])
    assert result.returncode == 125 and "the sandbox is kept" in result.stderr
    assert "new" in user_box.cordon("diff", "--name-status").stdout


@pytest.mark.parametrize("value", ["dist", "dist:", ":out"])
def test_an_export_needs_both_halves(user_box, value):
    assert "needs a pattern" in one_line(user_box.run("true", options=["--export", value]), 125)
