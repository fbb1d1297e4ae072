"""A real terminal emulator for the tests: tmux, on a socket of its own."""

import contextlib
import shlex
import subprocess
import time

from harness import HANG_GUARD

SETTINGS = "set -g status off\nset -g escape-time 0\nset -g default-terminal xterm-256color\n"
# It keeps the command's status on the screen.
WRAPPER = 'printf "\\033]2;at first\\007"; "$@"; echo "exit $?."; read -r line'


def until(probe):
    """Returns what `probe` gives, once that is true."""
    deadline = time.monotonic() + HANG_GUARD
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.02)
    return result


class Window:
    def __init__(self, tmux, name):
        self.tmux, self.name = tmux, name

    def _ask(self, command, *words):
        return self.tmux.command(command, "-t", self.name, *words)

    def text(self):
        """With what has scrolled away, and with wrapped lines joined."""
        return self._ask("capture-pane", "-pJ", "-S-")

    def title(self):
        return self._ask("display-message", "-p", "#{pane_title}").rstrip("\n")

    def picture(self):
        """Every cell with its attributes, and the state that decides where the next ones go."""
        state = ("#{cursor_x},#{cursor_y} #{cursor_flag} #{alternate_on} #{history_size} "
                 "#{scroll_region_upper}-#{scroll_region_lower} #{mouse_any_flag}")
        return self._ask("capture-pane", "-pe") + self._ask("display-message", "-p", state)

    def type(self, keys):
        self._ask("send-keys", "-l", keys)

    def expect(self, text):
        try:
            until(lambda: text in self.text())
        except AssertionError:
            raise AssertionError(f"no {text!r} in:\n{self.text()}") from None
        return self.text()

    def expect_picture(self, picture):
        with contextlib.suppress(AssertionError):
            until(lambda: self.picture() == picture)
        assert self.picture() == picture, f"{picture}became:\n{self.picture()}"


class Tmux:
    def __init__(self, box):
        self.box, self.windows = box, 0
        self.words = ["tmux", "-u", "-S", box.root / "tmux.socket"]

    def command(self, *words):
        result = self.box.native(*self.words, "-N", *words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def cordon(self, *arguments):
        """A new window, in which `cordon ARGUMENTS` runs."""
        words = ["sh", "-c", WRAPPER, "sh", self.box.binary, *arguments]
        return self.shell(shlex.join(map(str, words)))

    def shell(self, script):
        self.windows += 1
        name = f"window{self.windows}"
        self.command("new-session", "-d", "-s", name, "-x100", "-y30", script)
        return Window(self, name)


def session_is_alive(leader):
    listing = subprocess.run(["ps", "-o", "state=", "--sid", leader], stdout=subprocess.PIPE,
                             text=True, check=False)
    return bool(set(listing.stdout.split()) - {"Z"})


@contextlib.contextmanager
def tmux_server(box):
    """Yields a Tmux. The server's end hangs up on whatever still runs in it."""
    tmux = Tmux(box)
    settings = box.write("../tmux.conf", SETTINGS)
    with box.spawn(*tmux.words, "-f", settings, "-D", env={"SHELL": "/bin/sh"}):
        until(lambda: box.native(*tmux.words, "-N", "show", "-g", "status").returncode == 0)
        yield tmux
        panes = box.native(*tmux.words, "-N", "list-panes", "-aF", "#{pane_pid}").stdout.split()
    # A cordon that is hung up on still saves its sandbox, in a directory that is about to go.
    until(lambda: not any(map(session_is_alive, panes)))
