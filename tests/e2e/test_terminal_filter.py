"""What a guest's output can do to the operator's terminal."""

import contextlib
from subprocess import PIPE

import pytest

from harness import read_line
from live import detached
from test_terminal import PROMPT, Terminal

COPY = "\033]52;c;QQ==\a"
REACHES = ["\033]52;c;?\a", COPY, "\033]1337;File=name=QQ==:QQ==\a", "\033]5113;ac=send\033\\",
           "\033_Gt=f;L2E=\033\\", "\033Ptmux;\033\033]52;c;?\a\033\\", "\033[21t", "\033[5i"]


@pytest.fixture
def terminal(user_box):
    with contextlib.closing(Terminal(user_box)) as made:
        yield made


@contextlib.contextmanager
def start(terminal, how, script, *options, **streams):
    """Runs a script on the terminal, by `run` or by `exec`, in a sandbox with these options."""
    with contextlib.ExitStack() as stack:
        words = ["run", "--rm", *options]
        if how == "exec":
            words = ["exec", stack.enter_context(detached(terminal.box, "--rm", *options))]
        yield stack.enter_context(
            terminal.box.start(*words, "--", "sh", "-c", script, **terminal.attached(streams)))


@pytest.mark.parametrize("how", ["run", "exec"])
@pytest.mark.parametrize("streams", [{}, {"stdin": PIPE}], ids=["keyboard", "none"])
def test_nothing_reaches_beyond_the_screen(terminal, how, streams):
    terminal.box.write("text", "".join(REACHES) + "end")
    with start(terminal, how, "dd bs=1 status=none <text", **streams) as process:
        assert terminal.expect("end") == ""
        assert terminal.finish(process) == 0


def test_a_second_terminal_is_filtered_too(terminal):
    terminal.box.write("text", "".join(REACHES) + "\033[8mend")
    with contextlib.closing(Terminal(terminal.box)) as second:
        with start(terminal, "run", "cat text", stdout=second.slave) as process:
            assert second.expect("end") == "\033[8m"
            assert second.expect("\033[0m") == ""
            assert terminal.finish(process) == 0


@pytest.mark.parametrize("how", ["run", "exec"])
def test_the_operator_can_allow_a_write_to_the_clipboard(terminal, how):
    terminal.box.write("text", "".join(REACHES) + "end")
    policy = terminal.box.write("../policy.yml", "allow-clipboard: true\n")
    with start(terminal, how, "cat text", "--policy", policy) as process:
        assert terminal.expect("end") == COPY
        assert terminal.finish(process) == 0


def test_an_answer_that_a_pipeline_provoked_does_not_reach_the_guest(terminal):
    with terminal.run('read -r line; echo "got $line."', stdout=PIPE) as process:
        terminal.type("typed\033]52;c;c2VjcmV0\a\r")
        assert read_line(process.stdout) == "got typed."


def test_the_summary_is_legible(terminal):
    script = r"touch new; printf '\033[?1049h\033[8m\033(0\033[?7lend\033]0;open'"
    with terminal.run(script, options=()) as process:
        terminal.expect("end")
        assert terminal.expect("cordon: ") == "\033[?1049l\033[?7h\033[0m\017\033(B"
        assert terminal.finish(process) == 0


def test_a_denial_is_legible_and_leaves_the_guests_attributes(terminal):
    terminal.box.write(".env")
    with terminal.run(r"printf '\033[8mset'; cat .env 2>/dev/null; read -r") as process:
        terminal.expect("set")
        assert terminal.expect("cordon: denied") == "\033[0m"
        terminal.expect("\n\033[8m")
        terminal.type("\r")
        assert terminal.finish(process) == 0


def test_modes_are_undone_while_the_command_is_stopped(terminal):
    terminal.box.write("job", r"printf '\033[?1000h\033[8m'; echo ready; read -r line")
    with terminal.shell():
        terminal.type("$run sh job\r")
        terminal.expect("ready")
        terminal.type("\x1a")
        assert "\033[?1000l\033[0m" in terminal.expect("Stopped")
        terminal.expect(PROMPT)
        terminal.type("fg\r")
        terminal.expect("\033[?1000h\033[8m")
        terminal.type("\r")
        terminal.expect(PROMPT)
