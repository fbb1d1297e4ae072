"""A detached sandbox for the length of a block."""

import contextlib

SERVER = ("python3 -u -m http.server 8000 --bind 127.0.0.1 & "
          "until curl -so /dev/null localhost:8000; do sleep 0.05; done")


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
