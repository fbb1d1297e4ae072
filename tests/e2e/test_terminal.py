"""The private terminal. Each test is the operator's terminal emulator, on a real pty."""

import contextlib
import fcntl
import os
import re
import select
import signal
import struct
import termios
from subprocess import PIPE

import pytest

from harness import HANG_GUARD, growing_timeouts, read_line

PROMPT = "prompt> "
FOREVER = "while :; do sleep 0.05; done"
ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?6c", b"\x1b[18t": b"\x1b[8;24;80t"}
QUERY = re.compile(b"|".join(map(re.escape, ANSWERS)))


class Terminal:
    def __init__(self, box):
        self.box = box
        self.master, self.slave = os.openpty()
        self.unread = self.unanswered = b""
        self.answering = True
        self.resize(24, 80)
        self.original_modes = self.modes()

    def close(self):
        self.hang_up()
        os.close(self.slave)

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
        self.master = None

    def modes(self):
        return termios.tcgetattr(self.slave)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys.encode())

    def answer(self):
        """Answers the queries so far, and later ones as they are read."""
        self.answering = True
        while query := QUERY.search(self.unanswered):
            os.write(self.master, ANSWERS[query[0]])
            self.unanswered = self.unanswered[query.end():]
        self.unanswered = self.unanswered[-max(map(len, ANSWERS)):]

    def expect(self, text):
        """Returns what was shown before `text`."""
        while text.encode() not in self.unread:
            assert select.select([self.master], [], [], HANG_GUARD)[0], self.unread[-500:]
            shown = os.read(self.master, 65536)
            self.unread += shown
            self.unanswered += shown
            if self.answering:
                self.answer()
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def attached(self, streams):
        def control():
            fcntl.ioctl(self.slave, termios.TIOCSCTTY, 0)

        return {**dict.fromkeys(("stdin", "stdout", "stderr"), self.slave), **streams,
                "preexec_fn": control}

    def run(self, script, options=("--rm",), **streams):
        return self.box.start("run", *options, "bash", "-c", script, **self.attached(streams))

    @contextlib.contextmanager
    def shell(self):
        """An interactive shell on the host, in which `$run COMMAND` starts a sandbox."""
        env = {"PS1": PROMPT, "TERM": "dumb", "run": f"{self.box.binary} run --rm"}
        with self.box.spawn("bash", "--norc", "-ib", env=env, **self.attached({})) as process:
            self.expect(PROMPT)
            yield process

    def finish(self, process):
        status = process.wait(HANG_GUARD)
        assert self.modes() == self.original_modes
        return status


@pytest.fixture
def terminal(user_box):
    with contextlib.closing(Terminal(user_box)) as made:
        yield made


def test_the_guest_has_a_terminal_of_its_own_like_the_operators(box):
    with contextlib.closing(Terminal(box)) as terminal:
        modes = terminal.modes()
        modes[6][termios.VERASE] = b"\x08"
        termios.tcsetattr(terminal.slave, termios.TCSANOW, modes)
        terminal.original_modes = modes
        script = "stty -a </dev/tty; stty -echo intr x; echo ready; read -r"
        with terminal.run(script) as process:
            shown = terminal.expect("ready")
            assert "rows 24; columns 80" in shown and "erase = ^H" in shown
            assert terminal.modes()[6][termios.VINTR] == b"\x03"
            terminal.type("\r")
            assert terminal.finish(process) == 0


@pytest.mark.parametrize("key, status", [("\x03", 130), ("\x1c", 131)])
def test_signal_keys(terminal, key, status):
    # bash ignores SIGQUIT until it executes the next program, so that one gives the word.
    with terminal.run("exec sh -c 'echo ready; exec sleep 1000'") as process:
        terminal.expect("ready")
        terminal.type(key)
        assert terminal.finish(process) == status


def test_interrupt_reaches_the_group_when_no_stream_is_the_terminal(terminal):
    script = "trap : INT; sh -c 'echo ready; exec sleep 1000'; echo $?"
    with terminal.run(script, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        read_line(process.stdout)
        terminal.type("\x03")
        assert read_line(process.stdout) == "130"


def test_interrupt_ends_the_script_around_cordon(terminal):
    with terminal.shell():
        terminal.type("sh -c '$run sh -c \"echo re\"\"ady; exec sleep 1000\"; exit 5'\r")
        terminal.expect("ready")
        terminal.type("\x03")
        terminal.expect(PROMPT)
        terminal.type("echo status $?.\r")
        terminal.expect("status 130.")


def test_resizing(terminal):
    with terminal.run(f"trap 'stty size; exit' WINCH; echo ready; {FOREVER}") as process:
        terminal.expect("ready")
        terminal.resize(50, 132)
        terminal.expect("50 132")
        assert terminal.finish(process) == 0


def test_type_ahead_and_end_of_file(terminal):
    terminal.type("one\rtwo\x04\x04")
    terminal.expect("two")
    with terminal.run('echo "got $(tr "\\n" +)."') as process:
        terminal.expect("got one+two.")
        assert terminal.finish(process) == 0


def test_all_output_is_shown_before_cordons_line(terminal):
    with terminal.run("seq 50000; touch new", options=()) as process:
        assert terminal.expect("cordon: ") == "".join(f"{n}\r\n" for n in range(1, 50001))
        assert terminal.finish(process) == 0


def test_a_line_in_raw_mode_returns_the_cursor(terminal):
    terminal.box.write(".env")
    with terminal.run("cat .env 2>/dev/null; read -r") as process:
        terminal.expect("cordon: denied")
        assert terminal.expect("\n").endswith(".env\r")
        terminal.type("\r")
        assert terminal.finish(process) == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGALRM])
def test_modes_are_restored_after_a_signal(terminal, number):
    with terminal.run("echo ready; exec sleep 1000") as process:
        terminal.expect("ready")
        assert terminal.modes() != terminal.original_modes
        process.send_signal(number)
        assert terminal.finish(process) == 128 + number


def test_a_hang_up_ends_a_command_that_ignores_it_and_keeps_the_changes(terminal):
    with terminal.run(f"trap '' HUP TERM; touch new; echo ready; {FOREVER}", options=()) as process:
        terminal.expect("ready")
        terminal.hang_up()
        assert process.wait(HANG_GUARD) == 129
    assert len(list(terminal.box.state.glob("sandboxes/*"))) == 1


@pytest.mark.parametrize("command", ["$run sh job", "sh -c '$run sh job; exit $?'"])
def test_suspend_and_resume(terminal, command):
    terminal.box.write("job", "echo ready; read -r line; echo got $line; exit 3")
    with terminal.shell():
        terminal.type(command + "\r")
        terminal.expect("ready")
        terminal.type("\x1a")
        terminal.expect("Stopped")
        terminal.expect(PROMPT)
        terminal.type("fg\r")
        terminal.expect("sh job")
        terminal.type("more\r")
        terminal.expect("got more")
        terminal.expect(PROMPT)
        terminal.type("echo status $?.\r")
        terminal.expect("status 3.")


def test_stopping_does_not_outlast_the_timeout(terminal):
    terminal.box.write("job", "echo ready; kill -STOP $$; sleep 1000")
    with terminal.shell():
        for limit in growing_timeouts():
            terminal.type(f"$run --timeout {limit} sh job\r")
            if "Stopped" in terminal.expect("cordon: timed out"):
                break
            terminal.expect(PROMPT)
        terminal.expect("Exit 124")


def test_a_background_job_leaves_the_terminal_alone_until_fg(terminal):
    terminal.box.write("job", "echo ready; read -r line; echo got $line")
    with terminal.shell():
        terminal.type("$run sh job &\r")
        terminal.expect("ready")
        terminal.type("echo $((6 * 7))nd\r")
        terminal.expect("42nd")
        terminal.type("fg\r")
        terminal.expect("sh job")
        terminal.type("more\r")
        terminal.expect("got more")
        terminal.expect(PROMPT)


def test_a_pipeline_keeps_its_modes_and_its_keys(terminal):
    with terminal.run("echo ready; read -r line; echo $line", stdout=PIPE) as process:
        read_line(process.stdout)
        assert terminal.modes() == terminal.original_modes
        pager = terminal.modes()
        pager[3] &= ~(termios.ICANON | termios.ECHO)
        termios.tcsetattr(terminal.slave, termios.TCSANOW, pager)
        terminal.type("q")
        assert os.read(terminal.slave, 10) == b"q"
        termios.tcsetattr(terminal.slave, termios.TCSANOW, terminal.original_modes)
        terminal.type("spare\r")
        assert read_line(process.stdout) == "spare"
        assert terminal.finish(process) == 0


def test_redirected_input_leaves_the_keyboard_until_the_command_asks(terminal):
    script = "echo ready; read -r; read -r line </dev/tty; echo got $line"
    with terminal.run(script, stdin=PIPE) as process:
        assert terminal.expect("\n") == "ready\r"
        assert terminal.modes() == terminal.original_modes
        process.stdin.close()
        terminal.type("asked\r")
        terminal.expect("got asked")
        assert terminal.finish(process) == 0


def test_the_guest_gets_answers_to_its_queries(terminal):
    with terminal.run(r"read -rs -d R -p $'\e[6n' at; echo at ${at:2}.") as process:
        terminal.expect("at 1;1.")
        assert terminal.finish(process) == 0


def test_a_late_answer_does_not_reach_the_shell(terminal):
    terminal.box.write("job", r"printf '\033[18t'")
    with terminal.shell():
        terminal.answering = False
        terminal.type("$run sh job; echo do''ne; read -r rest; echo re''st=$rest.\r")
        terminal.expect("\x1b[18t")
        # cordon's own first query shows that the guest is gone.
        terminal.expect("\x1b[6n")
        terminal.answer()
        terminal.expect("done")
        terminal.type("typed\r")
        terminal.expect("rest=")
        assert terminal.expect(".") == "typed"


def test_queries_are_dropped_when_cordon_does_not_have_the_keyboard(terminal):
    with terminal.run(r"printf '\033[1ma\033[18tb\n' >&2", stdout=PIPE) as process:
        assert terminal.expect("\n") == "\x1b[1mab\r"
        assert terminal.finish(process) == 0


def test_an_interactive_shell_has_job_control(terminal):
    with terminal.run(f"PS1='{PROMPT}' TERM=dumb exec bash --norc -i") as process:
        terminal.expect(PROMPT)
        terminal.type("sh -c 'echo re''ady; exec sleep 1000'\r")
        terminal.expect("ready")
        terminal.type("\x1a")
        terminal.expect("Stopped")
        terminal.type("kill -9 %1; wait; exit 4; exit 4\r")
        assert terminal.finish(process) == 4
