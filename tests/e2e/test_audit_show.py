"""`cordon audit show` makes sense of any log: an old one, a broken one, a hostile or a huge one."""

import json
import os
import pty
import re
import shutil
from pathlib import Path

import pytest

from forged import (EXIT, HOME, attempt, change, denial, execute, found, hostile_run, large_build,
                    shown, spawn, start, write_log)
from harness import REPOSITORY, one_line

KEY = f"{HOME}/.ssh/id_rsa"
THEFT = [start(), *spawn(2, None, "/usr/bin/make"), *spawn(3, 2, "/usr/bin/cat", "a key"),
         attempt(3, KEY), {"event": "repeated", "of": 6, "count": 7},
         change(2, "created", "/tmp/out"), {"event": "end", "pid": 3, "status": 1},
         {"event": "lookup", "pid": 3, "name": "late.test"}, EXIT]


@pytest.fixture
def log(user_box):
    return user_box.root / "log"


def chains(story):
    return [case["chain"] for finding in story["findings"] for case in finding["cases"]]


def test_findings_come_first_and_then_the_tree_and_the_timeline(box):
    result = box.cordon("audit", "show", write_log(box.root / "log", THEFT))
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == f"""\
The log is intact: 11 lines, 1 run.
Run: make, which ended with status 0 after 1.5 s.

1 FINDING
! Looked for SSH keys
    {KEY}
    by make > cat "a key"

PROCESSES
make [pid 2]
  - created /tmp/out
  cat "a key" [pid 3, status 1]
    ! tried to read {KEY}: ENOENT
    - looked up late.test

TIMELINE, without ordinary changes of files (! is part of a finding)
    seconds     pid
      0.000          the run of make started at 2030-01-01T00:00:00.001Z
      0.002       2  started make
      0.004       3  started cat "a key"
!     0.005       3  tried to read {KEY}: ENOENT (7 times)
      0.008       3  exited with status 1
      0.009       3  looked up late.test
      0.010          the run ended with status 0 (exited)
"""


def test_many_connections_to_one_host_leave_room_for_another(user_box, log):
    def visit(number, host):
        fields = {"pid": 2, "connection": number}
        return [{"event": "connect", "destination": host, **fields},
                {"event": "request", "verb": "GET", "host": host, "path": f"/{number}", **fields},
                {"event": "disconnect", "connection": number, "sent": number, "received": 1}]

    visits = [event for number in range(50) for event in visit(number, "a.test")]
    write_log(log, [start(), *spawn(2, None, "/bin/x"), *visits, *visit(50, "b.test"), EXIT])
    assert re.findall("- connected.*", user_box.cordon("audit", "show", log).stdout) == [
        "- connected to a.test (0 bytes sent, 1 received)",
        "- connected to b.test (50 bytes sent, 1 received)"]


def test_a_log_of_the_first_release_is_shown(user_box, log):
    shutil.copy(REPOSITORY / "tests/fixtures/audit-1.jsonl", log)
    story = shown(user_box, log)
    assert found(story) == {"withheld": ["/var/tmp/project/.env"]}
    assert chains(story) == [['sh -c "touch made; cat .env"', "cat .env"]]
    assert "An older cordon" in story["log"]["caveats"][0]


def test_an_event_with_no_pid_is_put_down_to_its_program(user_box, log):
    refused = {"event": "denial", "action": "connect", "program": "curl", "object": "a.test:80"}
    assert chains(shown(user_box, write_log(log, [start(), refused, EXIT]))) == [["curl"]]


def test_a_chain_is_that_of_the_moment_and_of_the_latest_fork(user_box, log):
    write_log(log, [start(), *spawn(2, None, "/bin/top"), *spawn(3, 2, "/bin/thief"),
                    {"event": "fork", "pid": 4, "parent": 3}, execute(3, 2, "/bin/true"),
                    attempt(4, KEY), attempt(3, KEY), *spawn(3, 2, "/bin/next"),
                    attempt(3, KEY), EXIT])
    assert chains(shown(user_box, log)) == [
        ["top", "thief"], ["top", "thief", "true"], ["top", "next"]]


@pytest.mark.parametrize("damage, heading, flaw", [
    (lambda text: text.replace("/tmp/out", "/tmp/own"), "BROKEN at line 8", "line 8 was edited"),
    (lambda text: text[:-9], "BROKEN at line 11", "line 11 is cut short"),
    (lambda text: text.replace("\n", "\n\0junk\n", 1), "BROKEN at line 2", "line 2 was edited"),
    (lambda text: text.replace("\n", "\n" + "x" * (65 << 20) + "\n", 1), "BROKEN at line 2",
     "line 2 is larger"),
    (lambda text: text.replace("\n", "\n[" + "{}," * 300_000 + "0]\n", 1), "BROKEN at line 2",
     "line 2 is larger"),
    (lambda text: "".join(text.splitlines(True)[:-1]), "UNFINISHED", "has no exit"),
], ids=["edited", "cut", "junk", "long", "wide", "unfinished"])
def test_damage_is_named_at_the_top_and_the_rest_is_shown(user_box, log, damage, heading, flaw):
    log.write_text(damage(write_log(log, THEFT).read_text()))
    result = user_box.cordon("audit", "show", log)
    first, *screen = result.stdout.splitlines()[:24]
    assert result.returncode == 1 and heading in first
    assert flaw in screen[4] and "! Looked for SSH keys" in screen


def test_the_last_hash_can_be_required(user_box, log):
    last = shown(user_box, write_log(log, THEFT))["log"]["hash"]
    assert user_box.cordon("audit", "show", log, "--hash", last).returncode == 0
    result = user_box.cordon("audit", "show", log, "--hash", "0" * 64)
    assert result.returncode == 1 and result.stdout.startswith("THE LOG IS NOT THE EXPECTED ONE")


@pytest.mark.parametrize("content, words", [
    (None, "No such file"), ("", "is empty"), ("hello\n", "no line of an audit log"),
    ('{"version":2}\n', "upgrade cordon"), ("[" * 100_000 + "\n", "no line of an audit log"),
    (Path("."), "Is a directory"), (Path("/dev/zero"), "larger than any line"),
], ids=["missing", "empty", "text", "newer", "nested", "directory", "endless"])
def test_what_is_no_log_is_an_error_and_leaves_no_page(user_box, log, content, words):
    if isinstance(content, Path):
        log.symlink_to(content)
    elif content is not None:
        log.write_text(content)
    page = user_box.root / "page.html"
    assert words in one_line(user_box.cordon("audit", "show", log, "--html", page), 125)
    assert not page.exists()


def test_a_page_replaces_a_file_but_never_the_log(user_box, log):
    page = user_box.write(user_box.root / "page.html", "old" * 100_000)
    assert user_box.cordon("audit", "show", log, "--html", page).returncode == 125
    assert page.read_text().startswith("old")
    assert user_box.cordon("audit", "show", write_log(log, THEFT), "--html", page).returncode == 0
    assert page.read_text().endswith("</html>\n")
    for options, words in [(["--html", log], "the log itself"),
                           (["--html", "/dev/full"], "No space"),
                           (["--html", page, "--json"], "not both")]:
        assert words in one_line(user_box.cordon("audit", "show", log, *options), 125)
    assert shown(user_box, log)["log"]["intact"]


def test_hostile_text_stays_text(user_box, log):
    write_log(log, hostile_run())
    text = user_box.cordon("audit", "show", log).stdout
    assert r"\x1b[2J" in text and re.fullmatch(r"[ -~\n]*", text)
    assert not [line for line in text.splitlines() if line.startswith(r"\xc2")]
    data = user_box.cordon("audit", "show", log, "--json").stdout
    assert "<" not in data and json.dumps(json.loads(data), ensure_ascii=False).isprintable()
    page = user_box.cordon("audit", "show", log, "--html", "/dev/stdout").stdout
    assert data in page and page.count("</script>") == 2


def test_fields_of_any_type_do_no_harm(user_box, log):
    odd = [None, True, -1, 2**63 - 1, 1e308, "", "é" * 2000, [[]], {}]
    events = [{**event, key: value} for event in [*THEFT, *hostile_run()]
              for key in event if key != "event" for value in odd]
    assert len(shown(user_box, write_log(log, events), status=1)["events"]) > 300
    assert "\nTIMELINE" in user_box.cordon("audit", "show", log).stdout


def test_parents_cannot_form_a_cycle(user_box, log):
    write_log(log, [start(), *spawn(2, 3, "/bin/a"), *spawn(3, 2, "/bin/b"), *spawn(2, 3, "/bin/c"),
                    *spawn(2, 2, "/bin/d"), attempt(2, KEY), EXIT])
    assert chains(shown(user_box, log)) == [["a", "b", "c", "d"]]


def test_every_finding_of_a_busy_thief_fits_the_first_screen(user_box, log):
    events = [start("x" * 300), *spawn(2, None, "/bin/sh", "-c", "y" * 300)]
    for pid in range(3, 150):
        events += [
            *spawn(pid, pid - 1, "/bin/thief", f"{pid}" * 50),
            attempt(pid, f"/{'z' * 200}/.ssh/{pid}"),
            attempt(pid, "/.aws/credentials", error=None), denial(pid, "trace", "a process"),
            denial(pid, "resolve", f"n{pid}.a.test"), denial(pid, "read", "/.env"),
            denial(pid, "execute", "/bin/x"), change(pid, "written", "/.bashrc")]
    write_log(log, [*events, attempt(3, "/.kube/config"), EXIT])
    screen = user_box.cordon("audit", "show", log).stdout.splitlines()[:24]
    assert "8 FINDINGS" in screen and max(map(len, screen[:20])) <= 100
    assert [sum(line.startswith(lead) for line in screen) for lead in ("! ", "    by ")] == [8, 8]
    assert "! Looked for SSH keys and Kubernetes credentials (148 cases)" in screen


def test_on_a_terminal_it_is_paged(user_box, log):
    ours, theirs = pty.openpty()
    with user_box.start("audit", "show", write_log(log, THEFT), stdout=theirs,
                        env={"PAGER": "sed -n '5s/^/paged: /p'"}) as process:
        assert process.wait() == 0
    assert os.read(ours, 100) == b"paged: ! Looked for SSH keys\r\n"
    os.close(ours)
    os.close(theirs)


def test_the_log_is_read_from_a_pipe_by_a_process_with_no_rights(box):
    text = write_log(box.root / "log", large_build(1000)).read_text()
    with box.start("audit", "show", "/dev/stdin", "--json") as process:
        # This is more than the pipe holds, so the reading has begun when it returns.
        process.stdin.write(text)
        process.stdin.flush()
        child = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().strip()
        status = Path(f"/proc/{child}/status").read_text()
        assert list(found(json.loads(process.communicate()[0]))) == ["credentials_sought"]
    assert "Seccomp:\t2" in status and "NoNewPrivs:\t1" in status
    assert "CapEff:\t" + "0" * 16 in status


@pytest.mark.slow
def test_a_chain_may_be_deeper_than_the_list_is_long(user_box, log):
    deep = (event for pid in range(3, 120_003)
            for event in [*spawn(pid, pid - 1, "/bin/link"), attempt(pid, KEY)])
    write_log(log, [start(), *spawn(2, None, "/bin/top"), *deep, attempt(120_002, "/.aws"), EXIT])
    assert chains(shown(user_box, log))[-1] == ["top", "(119990 more)", *["link"] * 10]
    assert "link [pid 100001, 99999 deep]" in user_box.cordon("audit", "show", log).stdout


@pytest.mark.slow
def test_a_million_events_take_bounded_memory_and_hide_no_finding(user_box, log):
    write_log(log, large_build(1_000_000))
    limit = f"--data={128 << 20}"
    result = user_box.native("prlimit", limit, user_box.binary, "audit", "show", log)
    assert result.returncode == 0, result.stderr
    screen = result.stdout.splitlines()[:24]
    assert re.match(r"Too large to list whole: \d+ processes and \d+ events", screen[2])
    assert "    by make > sh last.sh > cat key" in screen
