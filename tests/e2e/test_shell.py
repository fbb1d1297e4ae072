"""`cordon run -- bash`, with the system's own start-up files, as a person uses it."""

import contextlib
import re

from live import detached
from test_terminal import Terminal

ENV = {"TERM": "dumb"}


@contextlib.contextmanager
def shell(box, *words):
    def enter(keys):
        """Returns what was shown before the next prompt."""
        terminal.type(keys)
        return terminal.expect(prompt)

    prompt = f"{box.project}{'#' if box.identity.uid == 0 else '$'} "
    with contextlib.closing(Terminal(box)) as terminal:
        terminal.resize(24, 200)
        with box.start(*words, "--", "bash", env=ENV, **terminal.attached({})) as process:
            assert re.fullmatch(r"[\w-]+@[\w.-]+:", enter("")), "not just a prompt"
            yield terminal, enter
            terminal.type("\x04")
            assert terminal.finish(process) == 0


def test_completion_history_and_jobs(box):
    box.write("a-long-name", "content\n")
    with shell(box, "run", "--rm") as (terminal, enter):
        assert "\ncontent" in enter("cat a-l\t\r")
        assert "\ncontent" in enter("\x1b[A\r")
        assert "  a-long-name" in enter("sha256s\ta-l\t\r")
        terminal.type("sh -c 'echo re''ady; read -r line; echo got $line'\r")
        terminal.expect("ready")
        assert "Stopped" in enter("\x1a")
        terminal.type("fg\r")
        terminal.expect("got $line")
        assert "got more" in enter("more\r")


def test_a_home_keeps_the_history(user_box):
    with shell(user_box, "run", "--rm", "--home", "me") as (_, enter):
        enter("echo $((6 * 7))nd\r")
    with shell(user_box, "run", "--rm", "--home", "me") as (_, enter):
        assert "42nd" in enter("\x1b[A\r")


def test_exec_gives_a_shell_too(user_box):
    with detached(user_box) as name, shell(user_box, "exec", name) as (terminal, enter):
        terminal.type("sh -c 'echo re''ady; exec sleep 1000'\r")
        terminal.expect("ready")
        enter("\x03")
        assert "status 130" in enter("echo status $?\r")
