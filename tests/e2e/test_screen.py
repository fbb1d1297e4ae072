"""A full-screen program keeps its screen, as tmux shows it; and `cordon watch`."""

import json

import pytest

from harness import HANG_GUARD, one_line, read_line
from lab import CONNECT, Server, greet
from live import detached
from mcp_client import connected
from screens import tmux_server, until

NINE = [f"host{number}.test" for number in range(9)]
RUN = ["run", "--name", "work", "--add-host", "a.test:127.0.0.1"]

# It draws as Claude Code, Gemini CLI and Codex do: in raw mode on the main screen, and each frame
# relative to where the last one left the cursor.
INLINE = r"""
import os, termios, tty
usual = termios.tcgetattr(0)
tty.setraw(0)
os.write(1, b"history\r\n" * 40 + b"\0337\033[3;30r\0338\033[?1000h\033[?25l\n\n")
typed = b""
while not typed.endswith(b"q"):
    os.write(1, b"\033[2A\r\033[J\033[31m+----+\r\n| box: %s\r\n+----+" % typed)
    os.write(1, b"\033]0;its own\a")
    typed += os.read(0, 1)
os.write(1, b"\033[0m\033[?25h\033[?1000l\r\n")
termios.tcsetattr(0, termios.TCSANOW, usual)
"""

# It has drawn more than cordon keeps, and draws again only when its size has changed.
BUSY = r"""
import os, signal, sys, tty
def draw(*_):
    global size
    if size != (size := os.get_terminal_size()):
        os.write(1, b"\033[H\033[2J%d box: %s" % (size.columns, typed))
tty.setraw(0)
size, typed = None, b""
sys.stdout.write("\033[?1049h" + "\033[1;1H" * 200000)
sys.stdout.flush()
signal.signal(signal.SIGWINCH, draw)
draw()
while key := os.read(0, 1):
    typed += key
    os.write(1, key)
"""

# The command, the keys that make it show "box: typed", and those that end it.
PROGRAMS = {
    "inline": (["python3", "-S", "inline.py"], "typed", "q"),
    "busy": (["python3", "-S", "busy.py"], "typed", None),
    "alternate": (["vim", "-n", "-u", "NONE", "-i", "NONE", "+set noshowmode shm+=F", "box"],
                  "Atyped", "\033:q!\r"),
}


@pytest.fixture
def tmux(user_box):
    user_box.write("connect.py", CONNECT)
    user_box.write("inline.py", INLINE)
    user_box.write("busy.py", BUSY)
    user_box.write("box", "box: \n")
    user_box.write(".env")
    with tmux_server(user_box) as server:
        yield server


def start_program(tmux, kind, *words):
    command, keys, _ = PROGRAMS[kind]
    window = tmux.cordon(*words, "--", *command)
    window.expect("box:")
    window.type(keys)
    window.expect("box: typed")
    return window


def connecting(box, *destinations):
    return box.spawn(box.binary, "exec", "work", "python3", "-uS", "connect.py", *destinations)


def refuse_nine(box):
    with connecting(box, *(f"{host}:443" for host in NINE)) as process:
        assert process.stdout.read().split() == ["unknown"] * 9


@pytest.mark.parametrize("kind", ["inline", "alternate"])
def test_nine_denials_leave_the_screen_whole_and_come_at_the_end(tmux, kind):
    window = start_program(tmux, kind, *RUN)
    before = window.picture()
    refuse_nine(tmux.box)
    until(lambda: window.title().startswith("[9] cordon: denied: "))
    assert NINE[-1] in window.title() and window.picture() == before
    window.type(PROGRAMS[kind][2])
    shown = window.expect("exit 0.")
    assert [shown.count(f"allow it with --allow-net {host}\n") for host in NINE] == [1] * 9
    assert "cordon" not in window.title()


def test_the_title_outlasts_the_programs_own_also_under_exec(tmux):
    with detached(tmux.box, "--name", "work"):
        window = start_program(tmux, "inline", "exec", "work")
        refuse_nine(tmux.box)
        until(lambda: window.title().startswith("[9]"))
        window.type("!")
        assert "denied" not in window.expect("box: typed!")
        until(lambda: window.title().startswith("[9]"))


def test_a_shell_gets_its_lines_at_once_and_those_of_a_program_when_that_ends(tmux):
    window = tmux.cordon(*RUN, "-e", "PS1=prompt>", "bash", "--norc")
    window.expect("prompt>")
    refuse_nine(tmux.box)
    window.expect(NINE[-1])
    window.type("python3 -S inline.py\r")
    window.expect("box:")
    tmux.box.cordon("exec", "work", "--", "cat", ".env")
    until(lambda: ".env" in window.title())
    assert ".env" not in window.text()
    window.type("q")
    assert "exit" not in window.expect("tried to read")


@pytest.mark.parametrize("kind, key, result", [("inline", "y\r", "hello"), ("busy", "y\r", "hello"),
                                               ("alternate", "\x03", "ENETUNREACH")])
def test_a_question_gives_the_screen_back(tmux, kind, key, result):
    with Server(greet) as server:
        window = start_program(tmux, kind, *RUN, "--ask")
        before = window.picture()
        with connecting(tmux.box, f"a.test:{server.port}") as process:
            window.expect(f"allow a.test:{server.port}? [y/N]")
            assert "box" not in window.picture()
            window.type(key)
            assert read_line(process.stdout) == result
        window.expect_picture(before)
        window.type("!")
        window.expect("box: typed!")


def test_questions_are_answered_from_another_terminal(tmux):
    with Server(greet) as first, Server(greet) as second:
        wanted = [f"a.test:{first.port}", f"a.test:{second.port}"]
        window = start_program(tmux, "inline", *RUN, "--ask")
        before = window.picture()
        tmux.box.cordon("exec", "work", "--", "cat", ".env")
        watcher = tmux.cordon("watch")
        watcher.expect("denied: cat tried to read")
        with connecting(tmux.box, *wanted) as process:
            watcher.expect(f"allow {wanted[0]}? [y/N]")
            watcher.type("y\r")
            assert read_line(process.stdout) == "hello"
            watcher.expect(f"allow {wanted[1]}?")
            tmux.box.cordon("allow", "--allow-net", "a.test:*").check_returncode()
            assert read_line(process.stdout) == "hello"
        watcher.expect("(answered elsewhere)")
        window.expect_picture(before)
        window.type("q")
        watcher.expect("exit 0.")


def test_a_run_in_the_background_is_asked_about_in_a_watcher(tmux):
    window = tmux.shell(f"set -m; {tmux.box.binary} {' '.join(RUN)} --ask --timeout 30m "
                        "sh -c 'echo ready; exec sleep 1000' & read -r line")
    window.expect("ready")
    with Server(greet) as first, Server(greet) as second:
        with connecting(tmux.box, f"a.test:{first.port}") as process:
            assert read_line(process.stdout) == "ENETUNREACH"
        window.expect("use 'cordon watch'")
        watcher = tmux.cordon("watch")
        watcher.expect("from the background")
        with connecting(tmux.box, f"a.test:{second.port}") as process:
            watcher.expect("[y/N]")
            watcher.type("yes\r")
            assert read_line(process.stdout) == "hello"
    tmux.box.cordon("stop", "work").check_returncode()


def test_an_mcp_server_is_asked_about_in_a_watcher(tmux):
    tmux.box.write("connect.py", CONNECT)
    with Server(greet) as first, Server(greet) as second, \
            connected(tmux.box, *RUN[1:], "--ask") as client:
        assert client.sh(f"python3 -S connect.py a.test:{first.port}") == "ENETUNREACH\n"
        watcher = tmux.cordon("watch")
        watcher.expect("use 'cordon watch'")
        with connecting(tmux.box, f"a.test:{second.port}") as process:
            watcher.expect("[y/N]")
            watcher.type("yes\r")
            assert read_line(process.stdout) == "hello"


def test_a_watcher_gets_every_line_however_late_it_reads(user_box):
    user_box.write("connect.py", CONNECT)
    hosts = [f"host{number}.test" for number in range(100)]
    with detached(user_box, "--name", "work"):
        with connecting(user_box, *(f"{host}:80" for host in hosts[:-1])) as process:
            process.communicate(timeout=HANG_GUARD)
        with user_box.spawn(user_box.binary, "watch", "--json") as watcher:
            events = [json.loads(read_line(watcher.stdout)) for _ in hosts[:-1]]
            with connecting(user_box, f"{hosts[-1]}:80"):
                events.append(json.loads(read_line(watcher.stdout)))
            user_box.cordon("stop", "work")
            assert watcher.wait(HANG_GUARD) == 0
    assert [(event["kind"], event["text"].split()[-1]) for event in events] == [
        ("line", host) for host in hosts]
    assert "is not running" in one_line(user_box.cordon("watch", "work"), 125)
