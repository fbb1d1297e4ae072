"""Review reads a guest's files only once it is confined. tests/unit has what that forbids."""

import re
from pathlib import Path

import pytest

from faults import traced
from harness import read_line
from reviewing import guest, host, make_repository, succeeded

CAP_DAC_READ_SEARCH = 1 << 2
COMMANDS = [["diff"], ["apply"], ["export", "a", "../out"], ["ls"], ["undo"]]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_nothing_of_the_guests_is_opened_before_the_filter(user_box, command):
    make_repository(user_box)
    user_box.write("../out/a", "2\n")  # so that export has to compare
    guest(user_box, "echo 1 > a; git add a; git commit -qm a")
    if command == ["undo"]:
        succeeded(user_box.native(user_box.binary, "apply"))
    result, lines = traced(user_box, "review", "openat,seccomp", command)
    succeeded(result)
    confined, readers = set(), set()
    for line in lines:
        process = line.split()[0]
        if re.search(r"SECCOMP_SET_MODE_FILTER.*len=", line):
            confined.add(process)
        elif re.search(r'"f\d+"|/f\d+"|/objects/', line):
            assert process in confined, line
            readers.add(process)
    assert readers


def status_of(pid):
    return dict(re.findall(r"(\w+):\s+(.*)", Path(f"/proc/{pid}/status").read_text()))


def test_the_planner_keeps_no_privilege(box):
    guest(box, "seq 100000 > long")
    with box.start("diff") as process:
        read_line(process.stdout)
        [child] = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        status, parents = status_of(child), status_of(process.pid)
    assert status["NoNewPrivs"] == "1" and int(status["CapPrm"], 16) & ~CAP_DAC_READ_SEARCH == 0
    assert int(status["Seccomp_filters"]) == int(parents["Seccomp_filters"]) + 1


def test_every_identity_can_review_apply_and_undo_a_packed_commit(box):
    """Without Landlock, the monitor makes each of the planner's files."""
    box.write("a", "old\n")
    make_repository(box)
    guest(box, "seq 300 | xargs touch; echo new > a; git add -A; git commit -qm new; git gc -q")
    assert "+new" in succeeded(box.cordon("diff")).stdout
    for command in ("apply", "undo", "apply"):
        succeeded(box.native(box.binary, command))
    assert host(box, "git log --format=%s; git status -s") == "new\nfirst\n"
    assert not list(box.state.glob("sandboxes/work/tmp.*"))


def test_the_writer_links_only_the_c_library(user_box):
    linked = succeeded(user_box.native("ldd", user_box.binary.parent / "libexec/cordon-write"))
    assert not re.search("git2|libz|crypto|jansson", linked.stdout)
