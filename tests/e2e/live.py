"""A detached sandbox for the length of a block."""

import contextlib
import fcntl
import os

from harness import read_line

SERVER = ("python3 -u -m http.server 8000 --bind 127.0.0.1 & "
          "until curl -so /dev/null localhost:8000; do sleep 0.05; done")


def await_removal(directory):
    """A run that ended by itself has no name left to stop by, while it removes its files."""
    with contextlib.suppress(FileNotFoundError):
        held = os.open(directory, os.O_RDONLY)
        fcntl.flock(held, fcntl.LOCK_SH)
        os.close(held)


@contextlib.contextmanager
def detached(box, *words):
    """Yields its name. The time-out ends one that a failed test leaves."""
    started = box.cordon("run", "-d", "--timeout", "30m", *words)
    assert (started.returncode, started.stderr) == (0, "")
    name = started.stdout.strip()
    try:
        yield name
    finally:
        box.cordon("stop", name)
        await_removal(box.state / "transient" / name)


def inside(box, script, name="work"):
    """The output of a script that runs in this detached sandbox, and must succeed."""
    result = box.cordon("exec", name, "--", "bash", "-e", "-o", "pipefail", "-c", script)
    assert result.returncode == 0, f"exit {result.returncode}\n{result.stdout}{result.stderr}"
    return result.stdout


@contextlib.contextmanager
def shell(box, name="work"):
    """One long-lived shell in a detached sandbox. Yields a function that runs a line in it."""
    def run(line):
        process.stdin.write(f"{{ {line}\n}} 2>&1; echo '<end>'\n")
        process.stdin.flush()
        return "".join(f"{each}\n" for each in iter(lambda: read_line(process.stdout), "<end>"))

    with box.spawn(box.binary, "exec", name, "--", "bash") as process:
        yield run
