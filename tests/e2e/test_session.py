"""What docs/sessions.md promises to a client: `session`, `exec --report`, `read` and `write`."""

import contextlib
import json
import os

from harness import HANG_GUARD, one_line, read_line, sandboxes
from reviewing import succeeded


@contextlib.contextmanager
def session(box, *options):
    with box.start("session", "--name", "s", *options) as process:
        assert json.loads(read_line(process.stdout)) == {
            "version": 1, "event": "started", "sandbox": "s", "target": str(box.project)}
        yield process


def test_data_on_the_input_ends_it(box):
    with session(box) as process:
        succeeded(box.cordon("write", "made", input="text"))
        print(file=process.stdin, flush=True)
        assert json.loads(read_line(process.stdout)) == {
            "version": 1, "event": "ended", "exit_status": 0, "cause": "stopped", "error": None,
            "kept": True}
        assert process.wait(HANG_GUARD) == 0
    assert "+text" in box.cordon("diff", "s").stdout


def test_a_failed_start_is_told(user_box):
    result = user_box.cordon("session", "make")
    news = json.loads(result.stdout)
    assert (news["event"], news["cause"], news["kept"]) == ("ended", "cordon_failed", False)
    assert one_line(result, 125) == f"cordon: {news['error']}\n" and not sandboxes(user_box)


def test_a_stop_fails_if_the_export_does(user_box):
    succeeded(user_box.cordon("run", "-d", "--rm", "--name", "s", "--export", "missing:../out"))
    result = user_box.cordon("stop", "s")
    assert result.returncode == 125 and "so the sandbox is kept" in result.stderr


def test_the_report_and_the_log_of_exec(user_box):
    box, report, log = user_box, user_box.root / "report", user_box.root / "log"
    box.write(".env", "KEY=made-up\n")
    options = ("exec", "--report", report, "--log", log, "s", "--")
    with session(box):
        result = box.cordon(*options, "sh", "-c", "cat .env 2>/dev/null; echo own >&2; exit 3")
        fields = json.loads(report.read_text())
        assert (result.returncode, result.stderr) == (3, "own\n")
        assert (fields["exit_status"], fields["cause"], fields["sandbox_cause"]) == (3, "exited",
                                                                                     None)
        assert [denial["program"] for denial in fields["denials"]] == ["cat"]
        assert log.read_text() == f"cordon: {fields['messages'][0]}\n"
        succeeded(box.cordon("stop", "s"))
    assert box.cordon(*options, "true").returncode == 125
    assert "not running" in json.loads(report.read_text())["error"]


def test_a_link_of_the_project_leads_no_report_astray(user_box):
    box = user_box
    precious = box.write("../precious", "mine")
    (box.project / "report").symlink_to(precious)
    with session(box):
        for option in ("--report", "--log"):
            assert "link" in one_line(box.cordon("exec", option, "report", "s", "--", "true"), 125)
    assert precious.read_text() == "mine"


def test_the_statuses_of_read_and_write(box):
    box.write("file", "\033]52;c;?\a")
    outside = box.write("../outside", "host")
    (box.project / "link").symlink_to(outside)
    with session(box, "--read-only"):
        assert box.cordon("read", "s", "file").stdout == "\033]52;c;?\a"
        one_line(box.cordon("read", "link"), 2)
        one_line(box.cordon("read", "."), 1)
        one_line(box.cordon("write", "file"), 1)
        one_line(box.cordon("read"), 125)
        one_line(box.cordon("read", "unknown", "file"), 125)
        master, terminal = os.openpty()
        assert "terminal" in one_line(box.cordon("read", "file", stdout=terminal), 125)
        os.close(master)
        os.close(terminal)
